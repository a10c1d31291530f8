import itertools
import json
from contextlib import contextmanager

import pytest

from riido.adopt import rungs
from riido.adopt.proposal import Assessment, Check, Citation, Evidence, IssueMention
from riido.experiments.ledger import chain, storage
from riido.models.budgets import Spending
from tests import support
from tests.experiments import synthetic


def test_no_evidence_of_any_kind_breaks_the_order_of_the_rungs():
    statuses = [(), ("passed",), ("vacuous",), ("failed",), ("could_not_run",), ("passed", "failed")]
    states = [(), ("open",), ("not_planned",), ("completed",), ("completed", "completed")]
    answers = [None, "done", "todo", "unsure"]
    for ticked, issues, checks, answer, refused in itertools.product(
        (False, True), states, statuses, answers, (None, "invented")
    ):
        evidence = Evidence(
            ticked=ticked,
            issues=[
                IssueMention(number=number, title="T1", state=state) for number, state in enumerate(issues)
            ],
            checks=[Check(command="c", status=status, reason="") for status in checks],
            assessment=Assessment(
                answer=answer,
                reason="",
                citations=[Citation(path="a", start_line=1, end_line=1, quote="q", refused=refused)],
                steps=[],
                spending=Spending(),
            ),
        )
        claimed, cited = ticked or "completed" in issues, answer == "done" and not refused
        if len(issues) > 1 or (claimed and "failed" in checks):
            expected = "ambiguous"
        elif "failed" in checks:
            expected = "todo"
        elif claimed or (cited and "could_not_run" not in checks):
            expected = "done"
        else:
            expected = "unconfirmed" if cited or {"passed", "vacuous"} & {*checks} else "todo"
        assert rungs.rule(evidence).proposal == expected, evidence


def issue(number, title, body="", state="CLOSED", reason="COMPLETED"):
    return {
        "number": number,
        "title": title,
        "body": body,
        "state": state,
        "stateReason": reason,
        "labels": [],
    }


def test_issues_name_items(project, tmp_path):
    project.plan("".join(f"- [ ] T{number} Part\n" for number in range(1, 11)))
    listed = [
        issue(1, "T10, T1.2, XT1, T1_x and T1-2", "t1 := now()"),
        issue(2, "T2: parser", reason="NOT_PLANNED"),
        issue(3, "[T3] one"),
        issue(4, "Finish t3."),
        issue(5, "T4", state="OPEN", reason=""),
        issue(6, "Cache", "Implements T5.\r\nT6 is left for later."),
        issue(7, "T7", reason="DUPLICATE"),
        issue(8, "(T7)"),
        issue(8, "(T7)"),
        issue(9, "T8"),
        issue(10, "T8 is broken again", state="OPEN", reason="REOPENED"),
    ]
    support.write(tmp_path, {"issues.json": "\ufeff" + json.dumps(listed)})
    assert project.column("proposal", "--issues", tmp_path / "issues.json") == {
        "T1": "todo", "T2": "todo", "T3": "ambiguous", "T4": "todo", "T5": "done",
        "T6": "unconfirmed", "T7": "done", "T8": "ambiguous", "T9": "todo", "T10": "done",
    }  # fmt: skip


@pytest.mark.parametrize(
    "text",
    ["", "12\tCLOSED\tT1", '[{"title": "T1"}]', '[{"title": "T1", "state": "done"}]', "{}", "[" * 100_000],
    ids=len,
)
def test_a_bad_file_of_issues_is_refused_with_the_command_that_writes_one(project, tmp_path, text):
    project.plan("- [ ] T1\n")
    support.write(tmp_path, {"issues.json": text})
    assert "gh issue list" in project.json("--issues", tmp_path / "issues.json", expect=2)["error"]["remedy"]


def test_duplicate_ids_are_reported_and_cannot_be_dropped(project):
    project.plan("- [x] T1 One\n- [ ] t1: Another\n")
    reasons = [(item["proposal"], item["reason"]) for item in project.json()["items"]]
    assert reasons == [("ambiguous", f"duplicate id: line {line} has it too") for line in (2, 1)]
    assert project.refusal("--approve-drop", "T1") == "not_droppable"


def test_without_a_model_symbols_are_located_and_nothing_is_done(project):
    project.commit({"a.py": "parse_config_later = 1\n", "caf\udce9": "parse_config"})
    project.plan("- [ ] T1 Add settings.parse_config() to `config.py`, and `absent_name`\n")
    item = project.items()["T1"]
    places = [(place["path"], place["line"]) for place in item["evidence"]["occurrences"]]
    assert places == [("caf\\udce9", 1), ("src/config.py", 1), ("src/config.py", None)]
    assert item["proposal"] == "todo"


@contextmanager
def running_experiment(folder):
    """Its ledger has accepted `task-0` and rejected `task-1`."""
    plan = synthetic.make_plan(3, "a")
    with storage.ExperimentLedger(folder / "ledger", plan, folder / "claim").controlled() as ledger:
        ledger.append(synthetic.GATES)
        synthetic.spend(ledger, plan, "+")
        synthetic.spend(ledger, plan, "-")
        yield ledger


def reasons_of_attempts(item):
    return [attempt["reason"] for attempt in item["evidence"]["attempts"]]


def test_earlier_failures_are_reported_and_decide_nothing(project, tmp_path):
    project.plan("- [x] T1 One\n- [ ] T2 Two\n- [ ] TASK-1 Three\n")
    rows = [
        {"instance_id": "T1", "status": "rejected", "reason": "tests_failed"},
        {"id": "T2", "status": "accepted"},
    ]
    lines = "\r\n\r\n".join(map(json.dumps, rows))
    support.write(tmp_path, {"lines": lines, "array": json.dumps(rows)})
    with running_experiment(tmp_path) as ledger:
        with (ledger.folder / chain.JOURNAL).open("ab") as journal:
            journal.write(b'{"chain')
        for name in "lines", "array":
            items = project.items("--attempts", tmp_path / name, "--attempts", ledger.folder).values()
            found = [(item["proposal"], reasons_of_attempts(item)) for item in items]
            assert found == [("done", ["tests_failed"]), ("todo", []), ("todo", ["tests_failed"])]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        (chain.JOURNAL, lambda data: data.replace(b'"rejected"', b'"accepted"')),
        (chain.JOURNAL, lambda data: data.partition(b"\n")[2]),
        (chain.JOURNAL, lambda data: b"".join(data.splitlines(keepends=True)[:-1])),
        (f"attempts/2/{storage.CANDIDATE}", lambda data: data + b"more"),
    ],
    ids=["a verdict edited", "the first line removed", "the last line removed", "a candidate edited"],
)
def test_a_changed_ledger_is_refused(project, tmp_path, name, change):
    project.plan("- [ ] TASK-0 One\n- [ ] TASK-1 Two\n")
    with running_experiment(tmp_path) as ledger:
        path = ledger.folder / name
    items = project.items("--attempts", ledger.folder).values()
    assert [len(item["evidence"]["attempts"]) for item in items] == [0, 1]
    path.write_bytes(change(path.read_bytes()))
    assert project.refusal("--attempts", ledger.folder) == "ledger_damaged"


def test_a_plan_without_items_is_refused(project):
    project.plan("# Notes\n\n- nothing to tick\n")
    assert project.refusal() == "no_items"
