import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.core import files
from riido.core.errors import Refusal
from riido.core.shipped import RECIPES
from riido.experiments.counts import census, identity, tally
from riido.experiments.plan import requests
from riido.experiments.plan.requests import TaskRequest
from riido.task import loading as tasks
from tests import support
from tests.experiments.synthetic import make_plan

HISTORY = Path(__file__).with_name("earlier_attempts.toml")
ORDINAL = tasks.read("go55-humanize-ordinal64-v2")


def test_the_history_has_7_requests_20_records_5_families_and_3_repositories(tmp_path):
    (tmp_path / "Copy-History.TOML").write_bytes(
        b"\xef\xbb\xbf" + HISTORY.read_bytes().replace(b"\n", b"\r\n")
    )
    found = support.riido_json("counts", HISTORY, tmp_path, expect=0)
    assert found["model_attempts"] == {
        "requests": 7,
        "versions": 7,
        "records": 20,
        "families": 5,
        "repositories": 3,
    }
    assert (found["defined"]["requests"], found["defined"]["versions"]) == (7, 9)
    assert (found["controls"]["records"], found["source_candidates"], found["training_eligible_records"]) == (
        1,
        3,
        0,
    )
    assert found["final_requests"]["model_routing"] == {"protected": 0, "missing": 2400}


def test_shipped_tasks_are_distinct_but_for_their_versions():
    drafts = [tasks.read(name) for name in tasks.shipped_ids()]
    found = census.count([RECIPES / "tasks"]).defined
    assert (found.requests, found.versions) == (len({draft.logical_id for draft in drafts}), len(drafts))


def test_the_manuals_command_gives_the_manuals_figures():
    manual = (support.ROOT / "docs/experiments.md").read_text()
    pattern = r"`riido (counts [^`]+)` gives (\d+) requests in (\d+) versions,\s+and (\d+) records"
    command, *figures = re.search(pattern, manual).groups()
    found = support.riido_json(*command.split(), cwd=support.ROOT, expect=0)
    assert figures == [str(found["defined"][name]) for name in ("requests", "versions", "records")]
    assert found["model_attempts"]["records"] == 0


def disguised(code):
    return (
        re.sub(rb"//.*", b"// Other words.", code).replace(b"Ordinal64", b"Rank").replace(b"lastTwo", b"rest")
    )


@pytest.mark.parametrize(
    "kept",
    [
        {"prompt": ORDINAL.prompt.upper().replace(b"\n", b"\r\n\r\n")},
        {"contract": {f"other_{name}": disguised(code) for name, code in ORDINAL.contract.items()}},
        {"reference": disguised(ORDINAL.reference)},
        {"reference": disguised(ORDINAL.reference) + b"+var _ = 0\n"},
        {},
    ],
    ids=["prompt", "contract", "reference", "nearly the reference", "nothing"],
)
def test_a_copy_under_another_name_is_recognised_by_any_one_part(kept):
    other = tasks.read("shlex-join")
    copy = requests.of_task(
        replace(other, definition=other.definition.model_copy(update={"partition": "final"}), **kept)
    )
    found = tally.count([requests.of_task(ORDINAL), copy], [])
    assert (found.defined.requests, found.final_requests["model_routing"].protected) == (
        (1, 0) if kept else (2, 1)
    )
    assert [problem.code for problem in found.problems] == (["final_not_protected"] if kept else [])


def request(name, partition, **more):
    return TaskRequest(task=name, logical_id=name, partition=partition, **more)


def test_siblings_stay_in_one_partition_and_domains_do_not_fill_each_other():
    siblings = [request("a", "training", group="g"), request("b", "selection", group="g")]
    finals = [
        request("c", "final"),
        request("d", "final", domain="retrieval"),
        request("e", "final", domain="retrieval"),
    ]
    found = tally.count([*siblings, *finals], [])
    assert [(problem.code, problem.task) for problem in found.problems] == [
        ("group_split", "a"),
        ("group_split", "b"),
    ]
    assert found.defined.requests == 5
    assert [found.final_requests[name].missing for name in ("model_routing", "retrieval")] == [2399, 2398]


def test_relabelling_a_task_that_was_once_committed_protects_nothing(tmp_path, locked_task):
    shutil.copytree(locked_task.folder, tmp_path / "old")
    support.commit(tmp_path, {})
    (tmp_path / "old").rename(tmp_path / "new")
    definition = (
        (tmp_path / "new/task.toml").read_text().replace('id = "twice"', 'id = "unseen"\npartition = "final"')
    )
    support.commit(tmp_path, {"new/task.toml": definition})
    assert "one group with twice in development" in support.riido("counts", tmp_path, expect=1).stdout
    request = requests.of_task(tasks.read(tmp_path / "new"))
    child = make_plan(1).children["task-0"].model_copy(update={"request": request, "location": "./../new"})
    with pytest.raises(Refusal, match="final_not_protected"):
        census.require_partitions([child], "model_routing", tmp_path / "plan")
    files.remove_tree(tmp_path / ".git")
    assert census.count([tmp_path]).final_requests["model_routing"].protected == 1


@given(st.binary(), st.binary(), st.binary())
def test_any_bytes_describe_a_request_that_equals_itself(prompt, contract, reference):
    described = requests.describe(ORDINAL.definition, prompt, {"a_test.go": contract}, reference)
    assert identity.identify([described, request("x", "final"), described]) == [0, 1, 0]
