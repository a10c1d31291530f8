"""A failure of the go command is the input's or the machine's, whatever the command prints."""

import os

import pytest

from riido import sandbox
from riido.core import cache, files
from riido.core.errors import Unavailable
from riido.golang import command, gocache
from riido.golang.command import GoCommand
from riido.golang.gocache import BuildCache
from riido.sandbox import Job, Limits, Mount

GO_MOD = b"module m\n\ngo 1.21\n"
LAMENTS = "no space left on device, signal: killed, cannot allocate memory"


@pytest.fixture
def broken(toolchain, tmp_path):
    """The go command on a package whose compile error reads like a machine's trouble."""
    files.write_tree(
        tmp_path / "m", {"go.mod": GO_MOD, "m.go": f'package m\nvar _ int = "{LAMENTS}"'.encode()}
    )
    return GoCommand(toolchain, tmp_path / "m", gocache.shared(toolchain))


def test_source_cannot_pass_its_failure_off_as_the_machines(broken):
    outcome = command.run(broken.job(["build", "."]))
    assert outcome.exit_code == command.BAD_SOURCE
    assert LAMENTS.encode() in outcome.stderr


def test_a_failure_on_a_full_disk_is_the_machines(broken, monkeypatch):
    monkeypatch.setattr(os, "statvfs", lambda _: os.statvfs_result((4096, 4096, 1000, 0, 0, 0, 0, 0, 0, 255)))
    assert command.run(broken.job(["list", "."])).succeeded
    with pytest.raises(Unavailable, match="disk_full"):
        command.run(broken.job(["build", "."]))


def test_a_compiler_that_is_killed_once_is_not_the_sources_fault(toolchain):
    killer = b'#!/bin/sh\n[ "$2" = -V=full ] || ! /bin/mkdir /state/killed || kill -KILL $$\nexec "$@"\n'
    with cache.scratch() as folder:
        # A new text each time, so that Go's cache does not spare the compiler.
        files.write_tree(folder / "m", {"go.mod": GO_MOD, "m.go": f"package m // {folder.name}".encode()})
        state = files.make_folder(folder / "state")
        state.chmod(0o777)
        files.write_new(state / "killer", killer, 0o755)
        go = GoCommand(toolchain, folder / "m", gocache.shared(toolchain), host_programs=True)
        job = go.job(["build", "-toolexec=/state/killer", "."], Mount(state, "/state", "rw"))
        assert command.run(job).succeeded
        assert (state / "killed").exists()


def test_a_bad_argument_is_a_refusal_only_where_the_input_chooses_arguments(broken):
    job = broken.job(["build", "-p=many", "."])
    assert command.run(job, refusals=[command.BAD_ARGUMENT]).exit_code == command.BAD_ARGUMENT
    with pytest.raises(Unavailable, match=r"(?s)ended early: invalid value.*tool_failed"):
        command.run(job)


@pytest.mark.parametrize(
    ("script", "code"),
    [("kill -KILL $$", "tool_killed"), ("exit 7", "tool_failed"), ("sleep 60", "tool_failed")],
)
def test_a_command_that_gives_no_answer_is_the_machines(script, code):
    job = Job(["/bin/sh", "-c", script], limits=Limits(wall_seconds=0.3), host_programs=True)
    with pytest.raises(Unavailable, match=code):
        command.run(job)


def test_a_lent_build_cache_spares_the_work_and_leaves_the_lender_alone(toolchain):
    source = {"go.mod": GO_MOD, "m.go": b"package m\n", "m_test.go": b"package m\n"}
    with cache.scratch() as folder:
        files.write_tree(folder / "m", source)
        lender = files.make_folder(folder / "lender")
        owner = GoCommand(toolchain, folder / "m", BuildCache(lender))
        # This one writes its action again each time, and stops if it cannot.
        list_tests = ["list", "-test", "."]
        assert b"/compile " in command.must_run(owner.job(["build", "-x", "."]), "build").stderr
        command.must_run(owner.job(list_tests), "list")
        before = files.read_tree(lender)

        gocache.lend(lender, "/lender", folder / "lent")
        borrower = owner._replace(build_cache=BuildCache(folder / "lent"), mounts=[Mount(lender, "/lender")])
        assert b"/compile " not in command.must_run(borrower.job(["build", "-x", "."]), "build").stderr
        assert sandbox.run(borrower.job(list_tests)).succeeded
        assert sandbox.run(borrower.job(["build", "-a", "."])).succeeded
        assert files.read_tree(lender) == before
