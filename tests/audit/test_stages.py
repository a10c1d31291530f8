import json
import shlex
import shutil

import pytest

from riido.core import files
from tests.audit.samples import SMALL
from tests.support import commit, git, riido, riido_json, write

OUT = "evidence/audits/sample"


@pytest.fixture
def repository(tmp_path):
    commit(tmp_path / "my répo", SMALL)
    return tmp_path / "my répo"


def test_all_commits_the_input_alone_and_finds_what_the_stages_find(repository, tmp_path):
    staged = shutil.copytree(repository, tmp_path / "staged")
    git(write(repository, {"notes.txt": "mine"}), "add", "notes.txt")
    done = riido_json("audit", "all", "audit.toml", "--out", OUT, cwd=repository, expect=0)
    assert done["input_commit"] == git(repository, "rev-parse", "HEAD")
    committed = git(repository, "show", "--format=", "--name-only").split()
    assert committed == [f"{OUT}/input/dataset.json", f"{OUT}/input/plan.json"]
    assert git(repository, "diff", "--cached", "--name-only") == "notes.txt"
    riido("audit", "prepare", "audit.toml", "--out", f"{OUT}/input", cwd=staged, expect=0)
    riido("freeze", f"{OUT}/input", cwd=staged, expect=0)
    riido("audit", "run", "--in", f"{OUT}/input", "--out", f"{OUT}/results", cwd=staged, expect=0)
    assert files.read_tree(repository / OUT / "input") == files.read_tree(staged / OUT / "input")
    ours, theirs = (
        json.loads((it / OUT / "results/results.json").read_text()) for it in (repository, staged)
    )
    assert [row["state"] for row in ours["source_results"]] == ["match"] * 3 + ["mismatch"]
    assert (ours["source_results"], ours["rows"]) == (theirs["source_results"], theirs["rows"])


@pytest.mark.parametrize(
    ("out", "source", "code"),
    [
        ("../outside", "package sample\n", "not_a_repository"),
        ("sample.go", "package sample\n", "output_exists"),
        (OUT, "package sample\n", "build_failed"),
        (OUT, 'package sample\n\nvar _ int = "no space left on device"\n', "build_failed"),
    ],
)
def test_a_refusal_before_the_commit_leaves_nothing(repository, out, source, code):
    head = commit(repository, {"sample.go": source})
    said = riido_json("audit", "all", "audit.toml", "--out", out, cwd=repository, expect=2)
    assert said["error"]["code"] == code
    assert (git(repository, "rev-parse", "HEAD"), git(repository, "status", "--porcelain")) == (head, "")
    assert [path.name for path in repository.parent.iterdir()] == [repository.name]
    assert not (repository / "evidence").exists()


def test_the_remedy_of_a_failed_commit_finishes_the_audit(repository):
    (repository / ".git/index.lock").touch()
    error = riido_json("audit", "all", "audit.toml", "--out", OUT, cwd=repository, expect=2)["error"]
    assert error["code"] == "repository_busy"
    assert not (repository / "evidence/audits/attempts").exists()
    (repository / ".git/index.lock").unlink()
    for command in error["remedy"].split("`")[1::2]:
        said = riido(*shlex.split(command)[1:], cwd=repository, expect=0).stdout
    assert "attempt 1\n  observations: 3 match, 1 mismatch" in said
