"""What differs between releases of Git. `nox -s oldgit` runs these with an old one."""

import os

from riido.core import git
from tests import support


def test_a_name_may_hold_line_ends(tmp_path):
    contents = {"a": b"1", "a\nb": b"2", "a\r": b"3", "b": b"4", " c ": b"5"}
    commit = support.commit(tmp_path, contents)
    names = ["no\nsuch", *contents, "a\n"]
    blobs = git.read_blobs(tmp_path, [f"{commit}:{name}" for name in names])
    assert blobs == [None, *contents.values(), None]


def test_a_repository_of_another_owner_is_read(tmp_path):
    commit = support.commit(tmp_path, {"a": "1"})
    # Git's own switch for tests, since only root could give the folder away.
    as_stranger = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    assert git.git(tmp_path, "rev-parse", "HEAD", env=as_stranger).stdout.decode().strip() == commit


def test_no_program_is_run_as_a_monitor_of_files(tmp_path, monkeypatch):
    repository = tmp_path / "repository"
    support.commit(repository, {"a": "1"})
    for name in "monitor", "false":
        support.write(tmp_path, {f"bin/{name}": f"#!/bin/sh\necho >'{tmp_path}/ran'\n"})
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin", prepend=os.pathsep)
    support.git(repository, "config", "core.fsmonitor", "monitor")
    support.write(repository, {"b": "2"})
    assert git.uncommitted(repository, ["."]) == [("b", True)]
    assert not (tmp_path / "ran").exists()


def test_the_callers_own_settings_are_not_read(tmp_path, monkeypatch):
    settings = "[user]\nname = Caller\n"
    support.write(tmp_path, {".gitconfig": settings, "git/config": settings})
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert git.git(tmp_path, "config", "user.name", check=False).stdout == b""
