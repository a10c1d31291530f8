"""`riido batch` on one machine, and the API for training loops."""

import json
import shutil
import signal
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.api import Verifier, lock_task, verify_all
from riido.batch.predictions import read_predictions
from riido.batch.results import BatchResult
from riido.core import records
from riido.core.errors import Refusal
from tests.batch.rows import distinct, results, row, save, start_batch
from tests.samples import RIGHT, WRONG, go, patch
from tests.support import riido, riido_json, write

GUARDED = patch(RIGHT | {"extra.go": go("var _ unsafe.Pointer", "unsafe")})
TWO = [row(b"one \xe2\x80\xa8 line", instance_id="a"), row(None, instance_id="b")]
LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in TWO)


@pytest.fixture
def batch(twice, tmp_path):
    def run(rows, tasks=twice.folder.parent, *more, **options):
        path = save(tmp_path / "in.jsonl", rows)
        return riido_json("batch", path, "--tasks", tasks, "--out", tmp_path / "out.jsonl", *more, **options)

    return run


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n").rstrip(),
        json.dumps(TWO),
        json.dumps(
            [TWO[0] | {"cost": float("inf"), "log": "\ud83d"}, TWO[1] | {"model_patch": float("nan")}]
        ),
        json.dumps(TWO, indent=2),
        json.dumps({each["instance_id"]: each for each in TWO}, indent=2),
        json.dumps(
            {
                each["instance_id"]: {
                    "model_name_or_path": "m",
                    "model_patch": each["model_patch"],
                    "cost": 1,
                }
                for each in TWO
            }
        ),
    ],
)
def test_each_form_of_predictions_gives_the_same_rows(tmp_path, text):
    rows, bad = read_predictions(write(tmp_path, {"p": text}) / "p")
    assert ([each[1:] for each in rows], bad) == ([("a", "m", b"one \xe2\x80\xa8 line"), ("b", "m", b"")], [])


def test_a_bad_row_of_an_array_is_named_by_line(tmp_path):
    _, [bad] = read_predictions(
        write(tmp_path, {"p": json.dumps([*TWO, {"model_patch": 1}], indent=1)}) / "p"
    )
    assert bad.line == 12


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (TWO[0] | {"instance_id": 7}, "at `instance_id`, it should be a valid string"),
        (TWO[0] | {"instance_id": float("nan")}, "instance_id is missing"),
        (TWO[0] | {"instance_id": "a\udcff"}, "instance_id is missing, or is not a task's id"),
        (TWO[0] | {"model_name_or_path": True}, "at `model_name_or_path`, it should be a valid string"),
        (TWO[0] | {"model_patch": float("inf")}, "at `model_patch`, it should be a valid string"),
        (TWO[0] | {"model_patch": "\ud83d"}, "at `model_patch`, 'utf-8' codec can't encode"),
        ({"instance_id": "a"}, "`model_patch` is missing"),
        (None, "it should be a table of keys and values"),
        ([TWO[0]], "it should be a table of keys and values"),
    ],
)
def test_a_bad_row_is_told_its_fault(tmp_path, value, words):
    rows, [bad] = read_predictions(save(tmp_path / "p", [*TWO, value]))
    assert (len(rows), bad.line, bad.code) == (2, 3, "invalid_row")
    assert words in bad.message


def test_a_surrogate_is_a_byte_in_a_patch_and_a_question_mark_in_a_name(tmp_path):
    value = {"instance_id": "a", "model_name_or_path": "m\ud83d", "model_patch": "\udcff"}
    assert read_predictions(save(tmp_path / "p", [value])) == ([(1, "a", "m?", b"\xff")], [])


@given(
    st.integers(0, len(LINES)), st.integers(0, 9), st.sampled_from(["", "\n", '"', "[", "{", "\\ud800", "\0"])
)
def test_damaged_predictions_give_rows_or_a_refusal(tmp_path_factory, at, size, new):
    path = (
        write(tmp_path_factory.getbasetemp(), {"damaged": LINES[:at] + new + LINES[at + size :]}) / "damaged"
    )
    with suppress(Refusal):
        assert 1 <= sum(map(len, read_predictions(path))) <= 3


def test_a_batch_gives_the_single_verdicts_in_the_rows_order(batch, twice, tmp_path):
    patches = [patch(RIGHT), patch(WRONG), None, GUARDED, patch(RIGHT), GUARDED]
    summary = batch(
        [row(text, f"org/m{n}") for n, text in enumerate(patches)],
        twice.folder.parent,
        "--report",
        tmp_path / "r",
        expect=0,
    )
    singles = verify_all(Verifier(twice), [text or b"" for text in patches])
    for result, single in zip(results(tmp_path / "out.jsonl"), singles, strict=True):
        assert records.compact({name: result[name] for name in single.observation()}) == records.compact(
            single.observation()
        )
    # The identical accepted row ran once, but the identical unknown twice.
    expected = {"accepted": 2, "rejected": 2, "verifier_unknown": 2, "verified": 5, "reused": 1}
    assert {name: summary[name] for name in expected} == expected
    reports = [json.loads((tmp_path / f"r/org__m{n}.json").read_text()) for n in range(4)]
    kinds = ("resolved", "unresolved", "empty_patch", "error")
    assert [[report[f"{kind}_ids"] for kind in kinds].index(["twice"]) for report in reports] == [0, 1, 2, 3]


def test_a_bad_row_costs_only_itself(twice, tmp_path):
    rows = [
        row(b"", instance_id="absent"),
        row(b"", instance_id="../twice"),
        {"instance_id": "twice"},
        row(patch(RIGHT)),
    ]
    path = save(tmp_path / "in.jsonl", rows)
    path.write_text("{broken\n" + path.read_text())
    done = riido("batch", path, "--tasks", twice.folder.parent, "--out", tmp_path / "out.jsonl", expect=2)
    assert [f"line {n}:" in done.stderr for n in range(1, 6)] == [True, True, True, True, False]
    assert [(each["line"], each["status"]) for each in results(tmp_path / "out.jsonl")] == [(5, "accepted")]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_batch_resumes_with_nothing_lost_or_doubled(batch, twice, tmp_path, stop):
    rows, out = distinct(8), tmp_path / "out.jsonl"
    with start_batch(
        save(tmp_path / "in.jsonl", rows), "--tasks", twice.folder.parent, "--out", out
    ) as process:
        process.send_signal(stop)
    before = results(out)
    out.write_bytes(out.read_bytes() + b'{"cause":null,"chan')
    summary = batch(rows, expect=0)
    assert 0 < len(before) == summary["resumed"] == 8 - summary["verified"] < 8
    assert [(each["model_name_or_path"], each["status"]) for each in results(out)] == [
        (f"m{n}", ["accepted", "rejected"][n % 2]) for n in range(8)
    ]
    assert all(each in results(out) for each in before)


def test_reuse_goes_by_content_and_never_takes_an_unknown(batch, twice, tmp_path):
    tasks = shutil.copytree(twice.folder, tmp_path / "tasks/twice").parent
    batch([row(patch(RIGHT), "a"), row(patch(RIGHT), "b"), row(GUARDED)], tasks)
    rows = [row(patch(WRONG), "a"), row(patch(RIGHT), "b"), row(GUARDED)]
    summary = batch(rows, tasks)
    assert (summary["resumed"], summary["verified"], summary["rejected"]) == (1, 2, 1)
    assert len(results(tmp_path / "out.jsonl.superseded")) == 2
    lock_task(write(tasks / "twice", {"prompt.md": "Reworded.\n"}))
    assert batch(rows, tasks)["resumed"] == 0


def test_a_partial_verdict_never_answers_a_full_batch(batch, twice, tmp_path):
    rows, tasks, out = [row(patch(WRONG))], twice.folder.parent, tmp_path / "out.jsonl"
    assert batch(rows, tasks, "--fail-fast")["rejected"] == 1
    assert results(out)[0]["fail_fast"]
    assert batch(rows, tasks, "--fail-fast")["resumed"] == 1
    summary = batch([row(patch(WRONG), "copy"), *rows])
    assert (summary["resumed"], summary["verified"], summary["reused"]) == (0, 1, 1)
    assert not any("fail_fast" in each for each in results(out))
    assert batch(rows, tasks, "--fail-fast")["resumed"] == 1
    # The row has moved, and its line is still as riido writes every record.
    [result] = map(BatchResult.model_validate, results(out))
    assert (result.line, result.patch) == (1, rows[0]["model_patch"])
    assert out.read_bytes() == records.compact(result) + b"\n"


def test_another_file_is_never_overwritten(batch, tmp_path):
    write(tmp_path, {"out.jsonl": "my notes"})
    assert batch([row(b"")], expect=2)["error"]["code"] == "output_exists"
    assert (tmp_path / "out.jsonl").read_text() == "my notes"


def test_without_a_sandbox_the_batch_is_unknown(batch):
    assert batch([row(patch(RIGHT))], env={"PATH": "/none"}, expect=3)["unknown_by_environment"] == 1
