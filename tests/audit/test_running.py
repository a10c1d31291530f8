import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from riido.audit.programs import compiling
from riido.audit.run import inputs, observing, running
from riido.audit.run.ledger import AuditLedger
from riido.core import digests, records
from riido.core.errors import Refusal, Unavailable
from riido.core.records import seals
from riido.replay import discovery, replaying
from tests.audit.samples import INPUT, RESULTS, SMALL, freeze, frozen
from tests.killing import kills
from tests.support import IDENTITY, ROOT, commit, git, riido, write


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return frozen(tmp_path_factory.mktemp("frozen"), SMALL)


@pytest.fixture
def repository(original, tmp_path):
    return shutil.copytree(original, tmp_path / "my répo")


def run(repository, out=RESULTS, **options):
    return running.run(repository / INPUT, repository / out, **options)


def logged(repository):
    return AuditLedger(repository, digests.sha256_file(repository / INPUT / "plan.json")).read()


def edit(repository, name, old, new):
    path = repository / INPUT / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def existing_output(repository):
    write(repository, {f"{RESULTS}/kept": ""})


def tampered_data(repository):
    edit(repository, "dataset.json", "[6]", "[9]")


def tampered_data_frozen_again(repository):
    tampered_data(repository)
    freeze(repository / INPUT)


def rewritten_with_its_plan(repository, old, new):
    digest = digests.sha256_file(repository / INPUT / "dataset.json")
    edit(repository, "dataset.json", old, new)
    edit(repository, "plan.json", digest, digests.sha256_file(repository / INPUT / "dataset.json"))
    freeze(repository / INPUT)


def changed_executable(repository):
    (planned,) = json.loads((repository / INPUT / "plan.json").read_text())["executables"]
    edit(repository, "plan.json", planned, digests.sha256(b"another"))
    freeze(repository / INPUT)


def changed_source(repository):
    first = git(repository, "rev-parse", "HEAD~")
    edit(repository, "plan.json", first, commit(repository, {"more.go": "package sample\n"}))
    freeze(repository / INPUT)


def flag_that_runs_a_program(repository):
    edit(repository, "plan.json", "-trimpath", "-toolexec=/bin/true")
    freeze(repository / INPUT)


def unrelated_commit(repository):
    return git(repository, "commit-tree", "HEAD^{tree}", "-m", "The same files, with no parent")


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (existing_output, "output_exists"),
        (tampered_data, "input_not_frozen"),
        (tampered_data_frozen_again, "dataset_changed"),
        (lambda it: rewritten_with_its_plan(it, "[6]", "[-0]"), "invalid_file"),
        (lambda it: rewritten_with_its_plan(it, "[6]", "[NaN]"), "invalid_file"),
        (changed_executable, "executable_changed"),
        (changed_source, "source_changed"),
        (flag_that_runs_a_program, "invalid_file"),
        (lambda _: "f" * 40, "unknown_commit"),
        (lambda _: "HEAD~", "not_in_commit"),
        (unrelated_commit, "not_descendant"),
    ],
)
def test_each_refusal_has_its_own_code_and_comes_before_anything_runs(repository, monkeypatch, spoil, code):
    monkeypatch.delattr(observing, "observe")
    with pytest.raises(Refusal) as caught:
        run(repository, input_commit=spoil(repository))
    assert caught.value.code == code
    assert not (repository / RESULTS / "results.json").exists()
    assert logged(repository) == []


@pytest.mark.parametrize(("expected", "matches"), [("[ 4 ]", 3), ("[4.0]", 1), ("[true]", 1)])
def test_a_cell_is_compared_as_its_bytes_without_white_space(repository, expected, matches):
    rewritten_with_its_plan(repository, "[4]", expected)
    assert run(repository).counts["match"] == matches
    stored = (repository / RESULTS / "results.json").read_text()
    assert f'"expected":{{"returns":{expected.replace(" ", "")}}}' in stored


def test_results_that_respell_a_value_do_not_replay(repository):
    run(repository)
    stored = (repository / RESULTS / "results.json").read_bytes()
    shutil.rmtree(repository / RESULTS)
    seals.write_sealed(repository / RESULTS, {"results.json": stored.replace(b'"case":0', b'"case":-0')})
    (piece,) = replaying.replay(discovery.find_evidence(repository / RESULTS)).pieces
    assert (piece.status, piece.problem.code) == ("mismatch", "evidence_changed")


def test_a_kept_executable_is_built_again_if_changed_or_gone(tmp_path):
    frozen(tmp_path, SMALL | {"unique.txt": os.urandom(8).hex()})
    plan = inputs.from_folder(tmp_path / INPUT, None).plan
    kept = compiling.kept(plan, pytest.fail).path
    (kept / "0").write_bytes((kept / "0").read_bytes() + b"\0")
    assert run(tmp_path, "after a change").counts["match"] == 3
    assert compiling.digests(plan.build, kept) == plan.executables
    shutil.rmtree(kept)
    assert run(tmp_path).counts["match"] == 3


def test_a_failure_is_logged_and_the_next_attempt_is_a_repeat(repository, monkeypatch):
    def fail(*_):
        assert [entry.end for entry in logged(repository)] == [None]
        raise Unavailable("no_sandbox", "none")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(observing, "observe", fail)
        run(repository)
    attempt = run(repository).attempt
    assert (attempt.number, attempt.repeat) == (2, True)
    assert [entry.end.error for entry in logged(repository)] == ["no_sandbox", None]
    summary = replaying.replay(discovery.find_evidence(repository / "evidence"))
    notes = [note for piece in summary.pieces for note in piece.notes]
    assert notes == ["a repeat: attempt 2 on its plan", "attempt 1 failed (no_sandbox)"]
    assert (summary.status, len(logged(repository))) == ("reproduced", 2)


def test_no_cleaning_copy_worktree_or_clone_makes_a_repeat_look_first(repository, tmp_path, monkeypatch):
    assert not run(repository).attempt.repeat
    git(repository, "clean", "-fdxq")
    monkeypatch.chdir(repository)
    assert (
        running.run(shutil.copytree(repository / INPUT, tmp_path / "copy"), tmp_path / "a").attempt.number
        == 2
    )
    git(repository, "worktree", "add", "-q", tmp_path / "linked")
    assert run(tmp_path / "linked").attempt.number == 3
    freeze(repository / "evidence")
    git(tmp_path, "clone", "-q", repository, "clone")
    shutil.rmtree(tmp_path / "clone/evidence/audits/attempts")
    assert run(tmp_path / "clone").attempt.number == 3


def test_attempts_at_the_same_time_get_different_numbers(repository):
    argv = [sys.executable, "-m", "riido", "audit", "run", "--json", "--in", repository / INPUT, "--out"]
    runs = [subprocess.Popen([*argv, repository / name], cwd=ROOT, stdout=subprocess.PIPE) for name in "abc"]
    assert sorted(json.loads(it.communicate()[0])["attempt"]["number"] for it in runs) == [1, 2, 3]


def test_a_kill_at_any_step_leaves_whole_results_or_none_and_loses_no_attempt(original, repository):
    complete = []
    for _ in kills(lambda: run(repository), repository):
        attempts = logged(repository)
        if (repository / RESULTS).exists():
            complete.append(json.loads(seals.read_sealed(repository / RESULTS, "results.json")))
            assert (len(attempts), complete[-1]["counts"]["observations"]) == (1, 4)
        else:
            assert [entry.end for entry in attempts] in ([], [None])
        if any((repository / "evidence/audits/sample").glob(".*")):
            assert attempts
        shutil.rmtree(repository)
        shutil.copytree(original, repository)
    assert complete


@pytest.mark.parametrize("in_stages", [False, True])
def test_the_documented_commands_work_as_written(tmp_path, in_stages):
    blocks = re.findall(r"(?s)```(\w+)\n(.*?)```", (ROOT / "docs/audits.md").read_text())
    whole, stages = (text.splitlines() for kind, text in blocks if kind == "sh")
    block = dict(blocks)
    lines = stages + whole[1:] if in_stages else whole
    commit(tmp_path, {"go.mod": SMALL["go.mod"], "half.go": block["go"], "audit.toml": block["toml"]})
    said = [riido(*line.split()[1:], cwd=tmp_path, expect=0).stdout for line in lines]
    assert "observations: 4 match, 2 mismatch, 0 unknown" in "".join(said)
    assert "3 reproduced, 0 mismatch, 0 unknown" in "".join(said)


def test_the_tokenizer_audit_by_riido_propertyaudit(tmp_path):
    def propertyaudit(*args):
        argv = [sys.executable, "-m", "riido.cli.propertyaudit", *map(str, args)]
        environment = os.environ | IDENTITY | {"PYTHONPATH": str(ROOT)}
        return subprocess.run(argv, cwd=repository, env=environment, capture_output=True, text=True)

    repository, prepared = tmp_path / "repository", tmp_path / "private"
    shutil.copytree(ROOT / "recipes/audits/tokenizer", repository / "recipes/audits/tokenizer")
    git(repository, "init", "-q", "--object-format=sha256")
    assert "needs --source-commit" in propertyaudit("--stage", "prepare", "--out", prepared).stderr
    propertyaudit("--stage", "prepare", "--source-commit", commit(repository, {}), "--out", prepared)
    shutil.copytree(prepared, repository / "frozen")
    propertyaudit(
        "--stage", "audit", "--input-commit", commit(repository, {}), "--in", prepared, "--out", "out"
    )
    results = json.loads((repository / "out/results.json").read_text())
    listed = records.read_toml(ROOT / "recipes/audits/tokenizer/audit.toml", dict)["rows"]
    assert (len(results["source_results"]), len(results["rows"])) == (36, 12)
    assert [row["state"] for row in results["rows"]] == ["finite_answerable"] * 11 + ["finite_no_answer"]
    right = {"quoted-comma": "strict quoted-escapes partial", "escaped-comma": "strict partial"}
    for row, asked in zip(results["rows"], listed, strict=True):
        assert [candidate["source"] for candidate in row["candidates"]] == asked["candidates"]
        for candidate in row["candidates"]:
            is_right = candidate["source"] in right.get(row["property"], "strict").split()
            label = "matches_finite_literals" if is_right else "mismatches_finite_literals"
            assert candidate["label"] == label
            seen = [results["source_results"][index] for index in candidate["evidence_indices"]]
            assert {(it["source"], it["property"]) for it in seen} == {(candidate["source"], row["property"])}
            assert all(it["got"] == it["expected"] for it in seen) == is_right
    scope = results["scope"]
    assert [scope[name] for name in ("training_eligible", "models", "fits", "rankings")] == [False, 0, 0, 0]


def test_an_output_that_cannot_be_written_costs_no_attempt(repository):
    # Not even root can make a file in /proc.
    said = riido("audit", "run", "--in", INPUT, "--out", "/proc/results", cwd=repository, expect=2).stderr
    assert "error: /proc: " in said
    assert not run(repository).attempt.repeat
