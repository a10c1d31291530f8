import pytest

from riido.core.errors import Refusal
from riido.core.git import freezing, resolve_commit
from riido.core.records import seals
from tests.killing import kills
from tests.support import IDENTITY, commit, git, riido, riido_json, write

PREPARED = {"my plan/café.json": b'{"a": 1}\r\n', "my plan/-dash": b"\xff\0", "my plan/new\nline": b""}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    for name, value in IDENTITY.items():
        monkeypatch.setenv(name, value)
    commit(tmp_path / "repository", {"staged": "1", "unstaged": "1"})
    return write(tmp_path / "repository", PREPARED)


def refused(call, *args):
    with pytest.raises(Refusal) as caught:
        call(*args)
    return caught.value


def other_work(repository):
    write(repository, {"staged": "2", "added": "1"})
    git(repository, "add", "staged", "added")
    write(repository, {"staged": "3", "unstaged": "2", "untracked": "1"})
    names = ("staged", "added", "unstaged", "untracked")
    views = (["status", "--porcelain"], ["diff"], ["diff", "--cached"])
    return lambda: [git(repository, *view, "--", *names) for view in views]


def test_the_commit_holds_the_prepared_files_alone_and_other_work_stays(repository):
    look = other_work(repository)
    before = look()
    frozen = riido_json("freeze", "my plan", "-m", "Freeze it", cwd=repository, expect=0)
    changed = git(repository, "diff", "--name-only", "-z", "HEAD~", "HEAD").split("\0")[:-1]
    assert changed == frozen["files"] == sorted(PREPARED)
    assert frozen["commit"] == git(repository, "rev-parse", "HEAD")
    assert git(repository, "log", "-1", "--format=%s") == "Freeze it"
    assert look() == before
    assert git(repository, "status", "--porcelain", "my plan") == ""


def test_freezing_again_names_the_first_commit(repository):
    first = freezing.freeze([repository / "my plan/café.json"])
    commit(repository, {"later": "1"})
    again = freezing.freeze([repository / "my plan/café.json"])
    assert (again.commit, again.created) == (first.commit, False)


def test_line_ends_filters_ignores_and_replace_refs_change_nothing(repository):
    write(repository, {".gitattributes": "* text filter=upper\n", ".gitignore": "my plan\n"})
    git(repository, "config", "core.autocrlf", "true")
    git(repository, "config", "filter.upper.clean", "tr a-z A-Z")
    frozen = freezing.freeze([repository / "my plan"]).commit
    blob = git(repository, "rev-parse", "HEAD:my plan/café.json")
    git(repository, "replace", blob, git(repository, "rev-parse", "HEAD:staged"))
    freezing.require_frozen(repository, frozen, PREPARED)
    assert refused(freezing.require_frozen, repository, frozen, {"my plan/café.json": b"1"})
    converted = refused(freezing.require_frozen, repository, frozen, {"my plan/café.json": b'{"a": 1}\n'})
    assert "line ends" in converted.remedy


def test_a_sha256_repository_with_no_commit_yet(repository, tmp_path):
    git(write(tmp_path / "new", PREPARED), "init", "-q", "--object-format=sha256")
    frozen = freezing.freeze([tmp_path / "new/my plan"]).commit
    assert len(frozen) == 64
    assert freezing.holding_commit(tmp_path / "new", PREPARED) == frozen


def test_a_linked_worktree_moves_its_own_branch(repository, tmp_path):
    before = git(repository, "rev-parse", "main")
    git(repository, "worktree", "add", "-qb", "side", tmp_path / "linked")
    frozen = freezing.freeze([write(tmp_path / "linked", PREPARED) / "my plan"]).commit
    assert git(repository, "rev-parse", "main", "side").split() == [before, frozen]


def test_a_shallow_clone_is_told_what_to_fetch(repository, tmp_path):
    first = git(repository, "rev-parse", "HEAD")
    commit(repository, {})
    git(tmp_path, "clone", "-q", "--depth=1", repository.as_uri(), "shallow")
    error = refused(resolve_commit, tmp_path / "shallow", first)
    assert (error.code, error.remedy) == ("shallow_clone", "Run `git fetch --unshallow`.")


def test_a_commit_must_descend_from_the_source(repository):
    first, second = git(repository, "rev-parse", "HEAD"), commit(repository, {})
    freezing.require_ancestor(repository, first, second)
    assert refused(freezing.require_ancestor, repository, second, first).code == "not_descendant"


def test_among_many_files_a_changed_and_a_missing_one_are_named(repository):
    many = {f"many/{number} é": str(number).encode() for number in range(50)}
    frozen = freezing.freeze([write(repository, many) / "many"]).commit
    freezing.require_frozen(repository, frozen, many | {"staged": b"1"})
    for name, words in ("many/7 é", "differs from its blob"), ("many/new", "is not in commit"):
        assert (
            f"{name} {words}"
            in refused(freezing.require_frozen, repository, frozen, many | {name: b""}).message
        )


@pytest.mark.parametrize(
    ("path", "files", "code"),
    [
        (".", {}, "not_prepared"),
        ("absent", {}, "unreadable"),
        ("drafts", {"drafts/.plan.0a.partial/plan.json": "{"}, "not_prepared"),
        ("my plan", {".git/MERGE_HEAD": "0"}, "repository_busy"),
        ("my plan", {".git/index.lock": ""}, "repository_busy"),
        ("..", {}, "not_a_repository"),
    ],
)
def test_a_refusal_commits_nothing(repository, path, files, code):
    before = git(write(repository, files), "rev-parse", "HEAD")
    assert f"({code})" in riido("freeze", path, cwd=repository, expect=2).stderr
    assert git(repository, "rev-parse", "HEAD") == before


def test_a_kill_at_any_step_commits_nothing_and_loses_nothing(repository):
    look = other_work(repository)
    before = look(), git(repository, "rev-parse", "HEAD")
    for _ in kills(lambda: freezing.freeze([repository / "my plan"]), repository, programs=True):
        assert (look(), git(repository, "rev-parse", "HEAD")) == before
    freezing.require_frozen(repository, "HEAD", PREPARED)
    assert look() == before[0]


def test_a_seal_survives_a_clone_that_converts_line_ends(repository, tmp_path):
    seals.write_sealed(repository / "sealed", {"record.json": b"{}\n"})
    freezing.freeze([repository / "sealed"])
    git(tmp_path, "clone", "-q", "-c", "core.autocrlf=true", repository, "converted")
    assert seals.read_sealed(tmp_path / "converted/sealed", "record.json") == b"{}\n"


def test_a_file_name_that_is_not_utf8_is_frozen_and_spelled_out(repository):
    write(repository, {"odd/caf\udce9": "bytes"})
    frozen = riido_json("freeze", "odd", cwd=repository, expect=0)
    assert frozen["files"] == [r"odd/caf\udce9"]
    assert freezing.blobs_at(repository, frozen["commit"], ["odd/caf\udce9"]) == [b"bytes"]
