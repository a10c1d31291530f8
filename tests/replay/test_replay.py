import json
import os
import re
import shutil

import pytest

from riido.audit.programs.module_copy import build_failed
from riido.audit.run import inputs, observing
from riido.core import files, records
from riido.core.errors import Refusal, RiidoError
from riido.core.system import process
from riido.golang.toolchain import releases
from riido.replay import discovery, integrity, replaying, verdicts
from riido.task.loading import load
from tests.audit.samples import INPUT, RESULTS
from tests.replay.samples import VERDICTS, each_field_changed, make_evidence, seal_again
from tests.support import ROOT, commit, git, riido, riido_json, write


@pytest.fixture(scope="module")
def original(tmp_path_factory, twice):
    return make_evidence(tmp_path_factory.mktemp("evidence"), twice)


@pytest.fixture
def repository(original, tmp_path):
    git(tmp_path, "clone", "-q", original, "a clöne")
    return tmp_path / "a clöne"


@pytest.fixture(scope="module")
def real_work(original):
    """One real build, one real set of answers and one of verdicts, for tests that replay many times."""
    built = original / ".git/built"
    frozen = inputs.from_folder(original / INPUT, None)
    frozen.build(releases.find(), files.make_folder(built))
    verified = verdicts.verify_controls(load(original / "recipes/tasks/twice"), None, None)
    return built, observing.observe(frozen.plan, frozen.dataset, built), verified


@pytest.fixture
def quick(real_work, monkeypatch):
    built, answers, verified = real_work
    monkeypatch.setattr(inputs.AuditInputs, "build", lambda *args: (args[2] / "0").hardlink_to(built / "0"))
    monkeypatch.setattr(observing, "observe", lambda *_: answers)
    monkeypatch.setattr(verdicts, "verify_controls", lambda *_: verified)


def problems(folder, **options):
    summary = replaying.replay(discovery.find_evidence(folder), **options)
    return {item.path: item.problem for item in summary.pieces if item.problem}


def test_a_clone_replays_every_piece_and_is_left_as_it_was(repository):
    before = files.read_tree(repository)
    table = riido("replay", cwd=repository / "recipes", expect=0).stdout
    assert re.findall(r"(?m)^reproduced +(\w+)", table) == ["verdicts", "audits", "audits", "audits"]
    assert files.read_tree(repository) == before
    assert not (repository / ".git/riido-attempts").exists()


@pytest.mark.slow
def test_another_release_compares_observations_and_says_so(repository):
    asked = process.run(["go", "env", "GOROOT", "GOVERSION"], env=os.environ | {"GOTOOLCHAIN": "local"})
    root, release = asked.stdout.decode().splitlines()
    summary = riido_json("replay", "--go", release, cwd=repository, env={"RIIDO_GOROOTS": root}, expect=0)
    notes = " ".join(note for item in summary["pieces"] for note in item["notes"])
    is_other = release != releases.find().release
    assert ("binary hashes not compared" in notes, "verified with" in notes) == (is_other, is_other)


def test_a_copy_outside_git_replays_from_a_clone(repository, tmp_path, monkeypatch, quick):
    monkeypatch.chdir(repository)
    assert problems(shutil.copytree(repository / "evidence", tmp_path / "copy")) == {}


def test_finding_nothing_is_no_success(tmp_path):
    for folder in tmp_path, tmp_path / "absent":
        assert "(no_evidence)" in riido("replay", folder, expect=2).stderr


def test_what_cannot_be_run_is_unknown(repository, original, tmp_path):
    (files.make_folder(tmp_path / "bin") / "git").symlink_to(shutil.which("git"))
    summary = riido_json("replay", cwd=repository, env={"PATH": str(tmp_path / "bin")}, expect=3)
    assert summary["counts"] == {"reproduced": 1, "mismatch": 0, "unknown": 3}
    git(tmp_path, "clone", "-q", "--depth=1", original.as_uri(), "shallow")
    assert "git fetch --unshallow" in riido("replay", cwd=tmp_path / "shallow", expect=3).stdout


def test_a_slow_machine_is_no_mismatch(repository, quick, monkeypatch):
    monkeypatch.setattr(observing, "observe", lambda *_: [[observing.Stop("wall_limit")] * 2] * 2)
    assert replaying.replay(discovery.find_evidence(repository / RESULTS)).status == "unknown"


def test_a_mismatch_shows_the_first_differing_field(repository):
    results = json.loads((repository / RESULTS / "results.json").read_text())
    results["source_results"][3] |= {"got": {"returns": [6]}, "state": "match"}
    seal_again(write(repository / RESULTS, {"results.json": records.canonical(results)}))
    commit(repository, {})
    said = riido("replay", RESULTS, cwd=repository, expect=1).stdout
    assert "source_results[3].got.returns[0] was 6, and is now 9" in said


def test_stray_files_fail(repository, quick):
    strays = ["notes.txt", "audits/sample/results/more.json", "audits/.input.0a.partial/plan.json"]
    write(repository / "evidence", dict.fromkeys(strays, (repository / INPUT / "plan.json").read_bytes()))
    (repository / "evidence/audits/sample/results/more.json").write_text("[" * 100_000)
    (repository / "evidence/link").symlink_to(repository / VERDICTS)
    found = problems(repository / "evidence")
    assert {path: problem.code for path, problem in found.items()} == dict.fromkeys(
        [*strays, "link"], "stray_file"
    )


def test_a_stray_file_takes_a_whole_number_of_seconds(tmp_path):
    printed = riido("replay", write(tmp_path, {"notes.txt": ""}), "--json", expect=1).stdout
    assert '"seconds": 0,' in printed


def test_each_missing_file_fails_even_if_its_removal_is_committed(repository, quick):
    for name, data in files.read_tree(repository / "evidence").items():
        (repository / "evidence" / name).unlink()
        git(repository, "commit", "-qam", "Remove a file")
        assert problems(repository / "evidence"), name
        commit(repository, {f"evidence/{name}": data})
    for folder in INPUT, RESULTS, "evidence/audits/attempts":
        git(repository, "rm", "-qr", folder)
        git(repository, "commit", "-qm", "Remove a piece")
        assert problems(repository / "evidence"), folder
        git(repository, "revert", "--no-edit", "HEAD")
    shutil.rmtree(repository / VERDICTS)
    assert {problem.code for problem in problems(repository / "evidence").values()} == {"missing_file"}


def test_an_edit_of_any_field_of_any_kind_is_caught(repository):
    """Of the shipped evidence too: one file of each schema."""
    shutil.copytree(ROOT / "evidence", repository / "evidence/shipped")
    commit(repository, {})
    schemas, kinds = set(), set()
    for kind, found in discovery.find_evidence(repository / "evidence").pieces:
        integrity.require_intact(found)
        for path in (path for path in found.files if path.suffix == ".json"):
            if (schema := json.loads(path.read_bytes()).get("schema", path.name)) not in schemas:
                schemas.add(schema)
                kinds.add(kind)
                for field in each_field_changed(path):
                    with pytest.raises(RiidoError, match=re.escape(field.removesuffix("[last]"))):
                        integrity.require_intact(found)
    assert kinds == set(discovery.KINDS)


@pytest.mark.parametrize(
    "pattern",
    [
        "**/dataset.json",
        "**/plan.json",
        "**/1-start/*.json",
        "**/1-end/*.json",
        "**/verdicts.json",
    ],
)
def test_an_edit_is_caught_even_if_it_is_sealed_again_and_committed(repository, quick, pattern):
    (path,) = repository.glob(f"evidence/{pattern}")
    folder, missed = repository / "evidence" / path.relative_to(repository).parts[1], []
    for field in each_field_changed(path):
        seal_again(path.parent)
        git(repository, "commit", "-qam", "Forge")
        found = discovery.find_evidence(folder)
        # The cheapest piece first, since one that fails is enough.
        replays = (replaying.replay(found._replace(pieces=[it])) for it in reversed(found.pieces))
        if not found.faults and all(summary.status == "reproduced" for summary in replays):
            missed.append(field)
    assert [field for field in missed if not re.match(r"verdicts\..*\.(output|circumstance)", field)] == []


def test_a_replay_itself_finds_each_forged_field_of_the_results(repository, quick):
    """The ledger's digest would catch them all, but whoever forges the results can forge that too."""
    for field in each_field_changed(repository / RESULTS / "results.json"):
        seal_again(repository / RESULTS)
        git(repository, "commit", "-qam", "Forge")
        codes = {problem.code for problem in problems(repository / RESULTS).values()}
        assert codes, field
        assert ("evidence_changed" in codes) == field.startswith("circumstance"), field


def test_recording_needs_a_committed_task_and_never_rewrites(repository):
    recorded = verdicts.read(repository / VERDICTS).verdicts
    assert {name: verdict.status for name, verdict in recorded.items()} == {
        "controls/triples": "rejected",
        "reference": "accepted",
        "untouched": "rejected",
    }
    assert "already recorded" in riido("replay", "--record", cwd=repository, expect=0).stdout
    task = write(repository / "recipes/tasks/twice", {"controls/empty.patch": ""})
    with pytest.raises(Refusal, match="input_not_frozen"):
        verdicts.record(str(task))
    commit(repository, {})
    with pytest.raises(Refusal, match="output_exists"):
        verdicts.record(str(task))
    assert "controls/empty.patch" in problems(repository / VERDICTS)["twice"].message


@pytest.mark.parametrize(("version", "is_blamed"), [("0.1.0", True), ("0.2.0", False)])
def test_a_verdict_that_differs_may_be_the_first_releases_fault(repository, quick, version, is_blamed):
    (path,) = repository.glob("evidence/**/verdicts.json")
    recorded = json.loads(path.read_text())
    for verdict in recorded["verdicts"].values():
        verdict["circumstance"]["riido"] = version
    recorded["verdicts"]["reference"] |= {"status": "rejected", "reason": "build_failed"}
    seal_again(write(path.parent, {path.name: records.canonical(recorded)}))
    commit(repository, {})
    [piece] = replaying.replay(discovery.find_evidence(path.parent)).pieces
    assert (piece.status, "0.1.0" in piece.problem.remedy) == ("mismatch", is_blamed)


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("sample: /goroot/pkg/tool/linux_amd64/compile: signal: killed", "unknown"),
        ('# sample\n./sample.go:3:13: cannot use "signal: killed" as int', "mismatch"),
    ],
)
def test_a_failed_build_is_a_mismatch_only_if_go_names_a_line(repository, monkeypatch, said, status):
    def fail(*_):
        raise build_failed(said)

    monkeypatch.setattr(inputs.AuditInputs, "build", fail)
    assert replaying.replay(discovery.find_evidence(repository / "evidence/audits")).status == status
