from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from riido.adopt import decisions
from riido.adopt.store import ProposalStore
from tests import support
from tests.adopt.scripted import MODEL, cite_first_match, search

PLAN = "- [x] T1 One\n- [ ] T2 Two\n- [x] T3 Three\n- [x] T4 Four\n"


def dropped(project, *args):
    return [name for name, state in project.column("state", *args).items() if state == "dropped"]


@pytest.fixture
def inspected(project):
    project.plan(PLAN)
    assert dropped(project) == []
    return project


def test_a_drop_writes_the_remaining_work_and_can_be_undone(inspected):
    remaining = inspected.folder / "PLAN.remaining.md"
    assert not remaining.exists()
    assert dropped(inspected, "--approve-drop", "T1", "--approve-drop", "t4") == ["T1", "T4"]
    assert remaining.read_text() == "- [ ] T2 Two\n- [x] T3 Three\n"
    assert (inspected.folder / "PLAN.md").read_text() == PLAN
    inspected.commit({"other": ""})
    assert dropped(inspected, "--undo", "T1") == dropped(inspected, "--show") == ["T4"]
    assert remaining.read_text() == PLAN.replace("- [x] T4 Four\n", "")
    assert inspected.refusal("--undo", "T1") == "no_decision"


def test_nothing_is_dropped_before_there_is_a_proposal(project):
    project.plan(PLAN)
    assert project.refusal("--approve-drop", "T1") == "no_proposal"


def test_one_bad_name_refuses_them_all(inspected):
    for name in "*", "all", "T*", "T1,T3", "T10":
        assert inspected.refusal("--approve-drop", "T3", "--approve-drop", name) == "unknown_item"
    assert inspected.refusal("--approve-drop", "T3", "--approve-drop", "") == "empty_argument"
    assert inspected.refusal("--approve-drop", "T3", "--approve-drop", "T2") == "not_droppable"
    assert inspected.refusal("--approve-drop", "T3", "--keep", "T3") == "conflicting_decisions"
    assert inspected.refusal("--approve-drop", "T3", "--proposal", "0" * 12) == "other_proposal"
    assert inspected.refusal("--approve-drop", "T3", "--assessor", "openai:other") == "other_proposal"
    assert dropped(inspected, "--show") == []


@pytest.mark.parametrize(
    ("name", "change", "code"),
    [
        ("PLAN.md", support.write, "plan_changed"),
        ("src/config.py", support.write, "repository_changed"),
        ("new.py", support.commit, "repository_changed"),
    ],
)
def test_a_stale_proposal_is_refused(inspected, name, change, code):
    change(inspected.folder, {name: PLAN + "\n"})
    assert inspected.refusal("--approve-drop", "T1") == code
    inspected.json()
    assert dropped(inspected, "--approve-drop", "T1") == ["T1"]


def test_an_edited_proposal_is_refused(inspected):
    saved = ProposalStore(Path("PLAN.md"), inspected.folder).latest
    saved.write_text(saved.read_text().replace('"proposal": "todo"', '"proposal": "done"'))
    assert inspected.refusal("--approve-drop", "T2") == "proposal_edited"


def test_no_file_of_the_users_is_replaced(inspected):
    assert inspected.refusal("--keep", "T1", "--remaining", "PLAN.md") == "output_exists"
    assert inspected.refusal("--html", "src/config.py") == "output_exists"
    dropped(inspected, "--approve-drop", "T1")
    support.write(inspected.folder, {"PLAN.remaining.md": "my notes"})
    assert inspected.refusal("--approve-drop", "T3") == "output_exists"
    assert dropped(inspected, "--approve-drop", "T4", "--remaining", "next.md") == ["T1", "T4"]
    assert (inspected.folder / "PLAN.remaining.md").read_text() == "my notes"


def test_a_drop_lasts_only_while_its_item_and_its_evidence_do(project):
    plan = "- [x] T1 One\n- [x] T2 Two\n- [x] T3 Three\n  verify: test ! -e broken\n"
    project.plan(plan)
    project.json()
    dropped(project, *(f"--approve-drop=T{number}" for number in (1, 2, 3)))
    project.commit({"PLAN.md": plan.replace("Two", "Two, and more"), "broken": ""})
    items = project.items()
    assert [item["state"] for item in items.values()] == ["dropped", "todo", "todo"]
    assert "now ambiguous" in items["T3"]["notes"][-1]


def test_decisions_at_the_same_time_are_all_logged(project):
    names = [f"T{number}" for number in range(8)]
    project.plan("".join(f"- [x] {name}\n" for name in names))
    project.json()
    store = ProposalStore(Path("PLAN.md"), project.folder)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: decisions.decide(store, {"drop": [name]}, expected={}), names))
    assert dropped(project, "--show") == names


def test_agreement_is_counted_by_rung_and_model_with_a_scripted_control(project, server):
    project.plan(PLAN + "- [ ] T5 Five\n")
    server.script = {"T2": [search("def parse_config"), cite_first_match]}
    project.json(*server.options())
    project.json("--approve-drop=T1", "--approve-drop=T4", "--keep=T2", "--keep=T3", "--keep=T5")
    project.json("--undo=T4", "--approve-drop=T1")
    keys = ("rung", "model", "proposal", "dropped", "kept", "undone", "share")
    assert [tuple(map(row.get, keys)) for row in project.json("--agreement")["agreement"]] == [
        ("assessor", f"openai:{MODEL}", "done", 0, 1, 0, 0.0),
        ("assessor", f"openai:{MODEL}", "todo", 0, 1, 0, None),
        ("box", None, "done", 1, 1, 1, 1 / 3),
    ]
    assert "33%" in project.text("--agreement")
