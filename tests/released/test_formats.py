"""What earlier versions wrote still opens, and is written again byte for byte. See README.md."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from riido.adopt.plan.attempts import AttemptRow
from riido.adopt.plan.issues import Issue
from riido.adopt.proposal import Assessment, Decision, Proposal
from riido.audit.formats.attempts import AttemptEnd, AttemptStart
from riido.audit.formats.dataset import Dataset
from riido.audit.formats.plan import AuditPlan
from riido.audit.formats.recipe import AuditRecipe, ListedCase
from riido.audit.formats.results import AuditResults
from riido.audit.prepare.preparing import PreparedAudit
from riido.audit.run.running import Audited
from riido.authoring.outcomes import ItemOutcome, OutcomeSummary
from riido.authoring.review.reviewer import Review
from riido.batch.predictions import Prediction
from riido.batch.results import BatchResult
from riido.batch.run_reports import RunReport
from riido.batch.summary import BatchSummary
from riido.builds.builder import BuildResult
from riido.builds.differences import BuildMismatch
from riido.builds.recipe import BuildRecipe
from riido.builds.record import BuildRecord
from riido.core import records
from riido.core.git.freezing import Frozen
from riido.core.records.circumstance import Circumstance
from riido.experiments.agents.command import AgentReport
from riido.experiments.analysis.summary import ExperimentSummary as ExperimentReport
from riido.experiments.counts.history import History
from riido.experiments.counts.tally import Counts
from riido.experiments.ledger.chain import ChainHead as Head
from riido.experiments.ledger.results import ExperimentResults as Results
from riido.experiments.ledger.results import LedgerStatus as Status
from riido.experiments.ledger.rules import LedgerEntry as Entry
from riido.experiments.plan.experiment_file import Experiment
from riido.experiments.plan.manifest import ChildPlan, Manifest
from riido.experiments.plan.requests import TaskRequest as Request
from riido.experiments.run.router import RouterAnswer
from riido.replay.replaying import ReplaySummary
from riido.replay.verdicts import RecordedVerdicts, Recording
from riido.reports.evidence import EvidencePage
from riido.task.definition import Definition
from riido.task.lock import Lock
from riido.task.spec import Spec
from riido.verify.verdict import Verdict
from tests.support import git, riido, riido_json, write

HERE = Path(__file__).parent
FIRST = HERE / "0.1.0"

# Files in each version's folder, their record type, and their name in `riido schema` if they have one.
TABLE = [
    ("**/task.toml", Definition, "task"),
    ("toml/task-*.toml", Definition, "task"),
    ("**/task.lock.json", Lock, "lock"),
    ("tasks/spec.json", Spec, "spec"),
    ("verdicts/*.json", Verdict, "verdict"),
    ("**/verdict.json", Verdict, "verdict"),
    ("batch/predictions.jsonl", Prediction, "prediction"),
    ("*/results.jsonl", BatchResult, "batch-result"),
    ("batch/summary.json", BatchSummary, "batch-summary"),
    ("batch/swebench-report.json", RunReport, None),
    ("authoring/**/*.jsonl", ItemOutcome, "authoring-outcome"),
    ("authoring/summary.json", OutcomeSummary, None),
    ("authoring/review.json", Review, "review"),
    ("toml/build*.toml", BuildRecipe, "build"),
    ("build/build.json", BuildRecord, "build-record"),
    ("build/provenance.json", object, None),
    ("toml/audit*.toml", AuditRecipe, "audit"),
    ("*/cases.jsonl", ListedCase, "audit-case"),
    ("audit/input/dataset.json", Dataset, "audit-dataset"),
    ("audit/input/plan.json", AuditPlan, "audit-plan"),
    ("audit/results/results.json", AuditResults, "audit-results"),
    ("audit/attempts/*-start/entry.json", AttemptStart, "audit-start"),
    ("audit/attempts/*-end/entry.json", AttemptEnd, "audit-end"),
    ("replay/recorded/verdicts.json", RecordedVerdicts, "recorded-verdicts"),
    ("replay/summary.json", ReplaySummary, "replay"),
    ("toml/experiment*.toml", Experiment, "experiment"),
    ("toml/past.toml", History, "history"),
    ("experiment/**/*manifest.json", Manifest, "manifest"),
    ("experiment/*/plans/*.json", ChildPlan, "child-plan"),
    ("*/ledger/journal.jsonl", dict[str, Entry | str], None),
    ("**/head.json", Head, None),
    ("experiment/claim/requests.json", list[Request], None),
    ("experiment/published/results.json", Results, "results"),
    ("experiment/status.json", Status, None),
    ("experiment/report.json", ExperimentReport, "experiment-report"),
    ("experiment/agent-report.jsonl", AgentReport, "agent-report"),
    ("experiment/router-answer.jsonl", RouterAnswer, "router-answer"),
    ("experiment/counts.json", Counts, "counts"),
    ("adopt/issues.json", list[Issue], "adopt-issue"),
    ("adopt/attempts.jsonl", AttemptRow, "adopt-attempt"),
    ("adopt/store/proposals/*.json", Proposal, "adopt-proposal"),
    ("adopt/store/decided/*.json", Proposal, "adopt-proposal"),
    ("adopt/shown.json", Proposal, "adopt-proposal"),
    ("adopt/store/decisions.jsonl", Decision, "adopt-decision"),
    ("adopt/store/assessments/*.json", Assessment, None),
    ("adopt/agreement.json", object, None),
    ("adopt/citations.json", object, None),
    ("printed/audit-prepare.json", PreparedAudit, None),
    ("printed/audit-run.json", Audited, None),
    ("printed/build.json", BuildResult, None),
    ("printed/error.json", object, None),
    ("printed/experiment-plan.json", object, None),
    ("printed/freeze.json", Frozen, None),
    ("printed/replay-record.json", dict[str, list[Recording]], None),
    ("printed/report.json", EvidencePage, None),
    ("printed/task-spec.json", object, None),
    ("values/failed-end.json", AttemptEnd, "audit-end"),
    ("values/mismatch.json", BuildMismatch, None),
    ("values/seconds.jsonl", Circumstance, None),
    ("values/untyped.json*", object, None),
    ("toml/*.json", object, None),
    ("digests.json", dict[str, str], None),
]
KINDS = {path: kind for pattern, kind, _ in TABLE for path in sorted(HERE.glob(f"[0-9]*/{pattern}"))}

# A review is only printed, so it may gain a key. This is the one line that a file here gains.
GAINED = {FIRST / "authoring/review.json": b'  "tampering": null,\n'}


def each_file(suffix):
    paths = [path for path in KINDS if path.suffix == suffix]
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(HERE)))


def sha256(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def lines(path):
    return path.read_bytes().splitlines(keepends=True)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_format_of_riido_schema_has_a_file():
    covered = {name for pattern, _, name in TABLE if any(HERE.glob(f"[0-9]*/{pattern}"))}
    assert set(riido_json("schema", expect=0)["formats"]) - covered == set()


def test_every_file_has_a_row_and_every_row_a_file():
    found = {path for path in HERE.glob("[0-9]*/**/*") if path.suffix in (".json", ".jsonl", ".toml")}
    assert found == set(KINDS)
    assert [pattern for pattern, _, _ in TABLE if not any(HERE.glob(f"[0-9]*/{pattern}"))] == []


@each_file(".json")
def test_json_is_written_again_with_the_same_bytes(path):
    kind, stored = KINDS[path], path.read_bytes()
    value = records.read(path, kind)
    if kind in (Dataset, AuditResults):
        # An audit's tables have one case a line.
        assert value.stored() == stored
    elif kind is Head:
        assert records.compact(value) == stored
    elif kind is ExperimentReport:
        # It is only printed, and spells an interval's end as 1, which is read as 1.0.
        assert json.loads(records.canonical(value)) == json.loads(stored)
    elif path in GAINED:
        assert records.canonical(value).replace(GAINED[path], b"") == stored
    else:
        assert records.canonical(value) == stored
        assert records.digest(value) == sha256(stored)


@each_file(".jsonl")
def test_lines_are_written_again_with_the_same_bytes(path):
    assert lines(path)
    for line in lines(path):
        assert records.compact(records.decode(line, KINDS[path], path)) + b"\n" == line


@each_file(".toml")
def test_toml_has_the_recorded_digest(path):
    value = records.read_toml(path, KINDS[path])
    if path.parent.name == "toml":
        # The same fact as the digest, but a failure shows which key differs.
        assert records.canonical(value).decode() == path.with_suffix(".json").read_bytes().decode()
    version, *inner = path.relative_to(HERE).parts
    digests = json.loads((HERE / version / "digests.json").read_bytes())
    assert records.digest(value) == digests["/".join(inner)]


def test_entries_written_again_give_the_journals_hash_chain():
    path, chain = FIRST / "experiment/ledger/journal.jsonl", ""
    for line in lines(path):
        link = json.loads(line)
        entry = records.decode(json.dumps(link["entry"]), Entry, path)
        chain = sha256(chain.encode() + records.compact(entry))
        assert chain == link["chain"]
    assert chain == records.read(path.with_name("head.json"), Head).chain


def assert_prints(name, *args, **options):
    """The command prints what the release printed."""
    assert riido(*args, "--json", expect=0, **options).stdout == (FIRST / name).read_bytes().decode()


@pytest.fixture
def repository(tmp_path):
    """The repository that the release mined and adopted, with the same commits."""
    folder = tmp_path / "stats"
    git(tmp_path, "init", "-qb", "main", folder)
    stream = (FIRST / "repository.fast-export").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream, check=True)
    git(folder, "reset", "-q", "--hard")
    return folder


def test_a_locked_task_opens(tmp_path):
    task = shutil.copytree(FIRST / "tasks/twice", tmp_path / "twice")
    assert_prints("printed/task-spec.json", "task", "spec", task)


def test_a_ledger_opens(repository):
    shutil.copytree(FIRST / "experiment", repository, dirs_exist_ok=True)
    manifest = hashlib.sha256((repository / "plan/manifest.json").read_bytes()).hexdigest()
    shutil.copytree(repository / "claim", repository / ".git/riido/experiments" / manifest)
    on_ledger = ("plan", "--ledger", "ledger")
    assert_prints("experiment/status.json", "experiment", "status", *on_ledger, cwd=repository)
    assert_prints("experiment/report.json", "experiment", "report", *on_ledger, cwd=repository)

    shutil.copytree(FIRST / "tasks", repository / "tasks")
    riido("experiment", "publish", *on_ledger, "--out", "again", cwd=repository, expect=0)
    assert contents(repository / "again") == contents(FIRST / "experiment/published")


def test_published_results_and_a_history_open(tmp_path):
    shutil.copytree(FIRST / "experiment/published", tmp_path / "published")
    shutil.copy(FIRST / "toml/past.toml", tmp_path / "history.toml")
    assert_prints("experiment/report.json", "experiment", "report", "published", cwd=tmp_path)
    assert_prints("experiment/counts.json", "counts", "history.toml", "published", cwd=tmp_path)


def test_an_adopt_store_opens_and_takes_another_decision(repository, tmp_path):
    adopt = ("adopt", "PLAN.md")
    options = {"cwd": repository, "env": {"XDG_STATE_HOME": str(tmp_path / "state")}}
    # The store's folder is named after the repository's path.
    log = Path(riido_json(*adopt, "--agreement", expect=0, **options)["log"])
    shutil.copytree(FIRST / "adopt/store", log.parent, dirs_exist_ok=True)
    assert_prints("adopt/shown.json", *adopt, "--show", **options)
    assert_prints("adopt/citations.json", *adopt, "--check-citations", **options)
    agreement = json.loads((FIRST / "adopt/agreement.json").read_bytes())["agreement"]
    assert riido_json(*adopt, "--agreement", expect=0, **options)["agreement"] == agreement

    riido(*adopt, "--keep", "T3", "--remaining", tmp_path / "remaining.md", expect=0, **options)
    assert lines(log)[:-1] == lines(FIRST / "adopt/store/decisions.jsonl")


def test_an_assessment_is_reused_and_a_decision_still_holds(repository, tmp_path):
    adopt = ("adopt", "PLAN.md")
    options = {"cwd": repository, "env": {"XDG_STATE_HOME": str(tmp_path / "state"), "OPENAI_API_KEY": ""}}
    log = Path(riido_json(*adopt, "--agreement", expect=0, **options)["log"])
    shutil.copytree(FIRST / "adopt/store", log.parent, dirs_exist_ok=True)
    # The address is part of each key. Nothing is sent to it, whatever happens: one token buys no call.
    assessor = ("--assessor", "openai:scripted-control", "--assessor-url", "http://127.0.0.1:33751/v1")
    proposal = riido_json(*adopt, *assessor, "--project-tokens", 1, expect=0, **options)

    _, *assessed = json.loads((FIRST / "adopt/shown.json").read_bytes())["items"]
    for item, released in zip(proposal["items"][1:], assessed, strict=True):
        assert item["evidence"]["assessment"] == released["evidence"]["assessment"] | {"reused": True}
    assert [item["decision"] for item in proposal["items"]] == ["keep", "drop", None, None, None]


def test_adopt_reads_attempts_from_a_ledger_and_a_batch(repository, tmp_path):
    ledger = shutil.copytree(FIRST / "adopt/ledger", tmp_path / "ledger")
    results = shutil.copy(FIRST / "adopt/results.jsonl", tmp_path)
    write(repository, {"PLAN.md": "- [ ] T5 Double a number\n"})
    attempts = ("--attempts", ledger, "--attempts", results)
    env = {"XDG_STATE_HOME": str(tmp_path / "state")}
    [item] = riido_json("adopt", "PLAN.md", *attempts, cwd=repository, env=env, expect=0)["items"]
    reasons = [attempt["reason"] for attempt in item["evidence"]["attempts"]]
    assert reasons == ["no_change", "tests_failed"]


def test_a_batch_reads_every_old_result_and_sets_it_aside(tmp_path):
    """A verdict is bound to the verifier's code, so a later riido keeps an old one but never reuses it."""
    shutil.copy(FIRST / "batch/results.jsonl", tmp_path)
    # A row with no task, so that nothing is built.
    write(tmp_path, {"rows.jsonl": '{"instance_id": "absent", "model_patch": null}\n'})
    summary = riido_json("batch", "rows.jsonl", "--tasks", ".", "--out", "results.jsonl", cwd=tmp_path)
    assert [row["code"] for row in summary["bad_rows"]] == ["unknown_task"]
    assert lines(tmp_path / "results.jsonl.superseded") == lines(FIRST / "batch/results.jsonl")


def test_mining_resumes_with_the_same_tasks_and_only_adds_lines(repository, tmp_path):
    """That release's reasons for a failed build or test were not always true, so those are tried again."""
    stored = FIRST / "authoring/mined"
    mined = shutil.copytree(stored, tmp_path / "mined")
    summary = riido_json("task", "mine", repository, "--out", mined, expect=0)
    released = json.loads((FIRST / "authoring/summary.json").read_bytes())
    for outcome, old in zip(summary["outcomes"], released["outcomes"], strict=True):
        assert {name: outcome[name] for name in old} == old
        assert ("releases" in outcome) == (old["reason"] in ("reference_fails", "source_passes"))
    log = Path("outcomes.jsonl")
    before, after = contents(stored), contents(mined)
    assert after.pop(log).startswith(before.pop(log))
    assert after == before
