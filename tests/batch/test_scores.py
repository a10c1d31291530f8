"""A batch's scores, SWE-bench's classes, and rows that have no task."""

import json
import shutil
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.authoring.outcomes import OUTCOMES_FILE, ItemOutcome
from riido.batch.predictions import BadRow, PredictionRow, read_predictions
from riido.batch.results import KeptResult
from riido.batch.scores import pass_at_each_k
from riido.batch.summary import summarise
from riido.core import records
from riido.reports.batch import tables
from riido.verify.rules import RULES
from tests.batch.rows import row, save
from tests.samples import RIGHT, patch
from tests.support import riido, riido_json, write


def answered(task, reason, text=b"a patch", model="m"):
    rule = next(rule for rule in RULES if rule.reason == reason)
    kept = KeptResult(0, 0, task, model, 1, "", rule.status, reason, rule.cause, False)
    return PredictionRow(1, task, model, text), kept


def bad(task, code, cause=None):
    return BadRow(line=1, code=code, message="", instance_id=task, model_name_or_path="m", cause=cause)


def summary_of(results, bad_rows=(), tasks=()):
    return summarise(results, bad_rows, tasks, verified=len(results), resumed=0, seconds=0.0)


@given(st.lists(st.booleans(), min_size=1, max_size=9))
def test_pass_at_k_is_the_share_of_draws_that_hold_a_pass(samples):
    draws = [list(combinations(samples, k)) for k in range(1, len(samples) + 1)]
    expected = [sum(map(any, each)) / len(each) for each in draws]
    assert pass_at_each_k(len(samples), sum(samples)) == pytest.approx(expected)


def test_only_a_patchs_own_fault_counts_against_its_model():
    reasons = {
        "a": ["tests_passed", "tests_failed", "guarded_construct", "disk_full"],
        "b": ["tests_passed", "no_sandbox"],
        "c": ["no_sandbox"],
    }
    results = [answered(task, reason) for task in reasons for reason in reasons[task]]
    bad_rows = [bad("a", "limit_exceeded", "candidate"), bad("d", "task_changed"), bad("e", "unknown_task")]
    models = summary_of([*results, answered("c", "disk_full", model=None)], bad_rows).models
    score = models["m"]
    assert (score.tasks, score.samples, score.accepted, score.unjudged, score.without_task) == (2, 5, 2, 4, 1)
    assert score.pass_at_k == {"1": (0.25 + 1) / 2, "2": 0.5, "3": 0.75, "4": 1}
    assert score.tasks_at_k == {"1": 2, "2": 1, "3": 1, "4": 1}
    assert (score.resolved_rate, models["unnamed"].resolved_rate) == (0.625, None)
    header, rows = tables.scores(models)
    assert header[:5] == ["model", "resolved", "pass@1", "pass@2", "pass@4"]
    assert [cells[2:4] for cells in rows] == [["62.5%", "50.0% (1 of 2 tasks)"], ["-", "-"]]


def test_the_run_report_has_swe_benchs_classes():
    results = [
        answered("right", "tests_passed"),
        answered("wrong", "build_failed"),
        answered("only-tests", "no_change"),
        answered("empty", "no_change", b""),
        answered("blank", "no_change", b"\n"),
        answered("misfit", "patch_does_not_apply"),
        answered("slow", "wall_limit"),
        answered("machine", "disk_full"),
    ]
    tasks = [row.instance_id for row, _ in results] + ["unsent"]
    assert summary_of(results, [bad("rust", "unknown_task")], tasks).swebench["m"] == {
        "schema_version": 2,
        "total_instances": 9,
        "submitted_instances": 9,
        "submitted_ids": sorted({*tasks, "rust"} - {"unsent"}),
        "completed_instances": 3,
        "completed_ids": ["only-tests", "right", "wrong"],
        "incomplete_ids": ["unsent"],
        "resolved_instances": 1,
        "resolved_ids": ["right"],
        "unresolved_instances": 2,
        "unresolved_ids": ["only-tests", "wrong"],
        "empty_patch_instances": 1,
        "empty_patch_ids": ["empty"],
        "error_instances": 4,
        "error_ids": ["blank", "machine", "misfit", "slow"],
        "infra_failure_instances": 1,
        "infra_failure_ids": ["machine"],
        "ambiguous_failure_instances": 1,
        "ambiguous_failure_ids": ["slow"],
        "failure_reasons": {"machine": "disk_full", "slow": "tests_timed_out"},
    }


MULTI = {"org": "acme", "repo": "tool", "number": 7, "fix_patch": "p"}


@pytest.mark.parametrize("value", [MULTI, [MULTI | {"number": "7"}], {"acme/tool:pr-7": MULTI}])
def test_a_multi_swe_bench_row_names_its_task(tmp_path, value):
    assert read_predictions(save(tmp_path / "p", [value])) == ([(1, "acme__tool-7", None, b"p")], [])


def test_a_bad_multi_swe_bench_row_is_told_its_fault(tmp_path):
    values = [MULTI | {"fix_patch": None}, MULTI | {"number": None}, MULTI | {"fix_patch": 1}]
    [empty], [no_number, no_text] = read_predictions(save(tmp_path / "p", values))
    assert empty.patch == b""
    assert "org, repo or number is missing" in no_number.message
    assert "at `fix_patch`" in no_text.message


def test_predictions_for_a_whole_benchmark_give_a_short_answer(twice, tmp_path):
    shutil.copytree(twice.folder, tmp_path / "tasks/twice")
    others = [f"other-{number:03}" for number in range(262)]
    outcomes = [
        ItemOutcome(item=name, status="dropped", reason="not_go", partition="development")
        for name in others[1:]
    ]
    write(tmp_path / "tasks", {OUTCOMES_FILE: b"".join(records.compact(each) + b"\n" for each in outcomes)})
    save(tmp_path / "in", [row(patch(RIGHT)), *(row(b"x", instance_id=name) for name in others)])
    args = ("batch", "in", "--tasks", "tasks", "--out", "out")
    done = riido(*args, cwd=tmp_path, expect=2)
    assert len((done.stdout + done.stderr).splitlines()) < 20
    assert "263 rows: 1 accepted, 0 rejected, 0 unknown, 0 bad, 262 with no task" in done.stdout
    assert "not_go 261: other-001, other-002" in done.stdout
    assert done.stdout.splitlines()[-1].split() == ["m", "100.0%", "1", "1", "1", "0", "262"]
    summary = riido_json(*args, "--allow-missing-tasks", cwd=tmp_path, expect=0)
    assert summary["without_task"] == {"not_go": others[1:], "not_in_folder": others[:1]}
    assert list(map(json.loads, (tmp_path / "out.bad-rows").read_text().splitlines())) == summary["bad_rows"]
