"""`riido report` on the results of batches."""

import json
import shutil

import pytest

from riido.core.errors import Refusal
from riido.reports.batch import reading, report
from riido.reports.batch.reading import Selection
from tests.batch.rows import results, row, save
from tests.browser import opened
from tests.samples import RIGHT, double, patch
from tests.support import ROOT, riido_json

MARKUP = '<script>alert(1)</script><img src="x">'
OLD = ROOT / "tests/released/0.1.0/batch"


@pytest.fixture(scope="module")
def batch(twice, tmp_path_factory):
    """The folder that holds `out.jsonl`, and the summary. The predictions are gone."""
    folder = tmp_path_factory.mktemp("batch")
    wrong = patch({"twice.go": double(f"// {MARKUP}", result="3 * n")})
    rows = [row(patch(RIGHT), "a"), row(wrong, "a"), row(None, MARKUP), row(b"", "a", "absent")]
    rows.append(row(b"\n" * 2_000_001, MARKUP))
    args = (save(folder / "in", rows), "--tasks", twice.folder.parent, "--out", folder / "out.jsonl")
    summary = riido_json("batch", *args, expect=2)
    (folder / "in").unlink()
    return folder, summary


def cells(page, table):
    return [row.locator("td").all_inner_texts() for row in page.locator(f"#{table} tbody tr").all()]


def page_of(paths, out, **chosen):
    done = report.write(paths, out, Selection(**chosen), as_markdown=None, replace=True)
    return done, out.read_text()


def test_a_person_goes_from_the_scores_to_a_failing_test_and_its_patch(batch, tmp_path):
    folder, summary = batch
    args = (folder / "out.jsonl", "--markdown", "scores.md")
    assert riido_json("report", *args, cwd=tmp_path, expect=0)["models"] == summary["models"]
    assert "| twice | 0/2 | 1/2 |" in (tmp_path / "scores.md").read_text()
    assert MARKUP not in (tmp_path / "scores.md").read_text()
    with opened(tmp_path / "report.html") as page:
        assert [each[:4] for each in cells(page, "models")] == [
            [MARKUP, "0.0%", "0.0%", "0.0%"],
            ["a", "50.0%", "50.0%", "100.0%"],
        ]
        assert ["tests_failed", "rejected", "0", "1"] in cells(page, "reasons")
        assert "absent" in page.locator(".missing").text_content()
        assert "limit_exceeded" in page.locator("#bad-rows").text_content()
        page.locator("#tasks .mark[title=tests_failed]").click()
        verdict = page.locator("details[open]")
        assert "must fix 0/1 · must keep 1/1" in verdict.locator("summary").inner_text()
        assert verdict.locator(".test").inner_text() == "example.com/twice TestDouble must fix, failed"
        assert "Double(21) = 63" in verdict.locator(".test + pre").inner_text()
        assert MARKUP in verdict.locator(".patch .added").inner_text()
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_old_results_show_beside_new_ones(batch, tmp_path):
    old = shutil.copy(OLD / "results.jsonl", tmp_path)
    done, text = page_of([tmp_path / "results.jsonl", batch[0] / "out.jsonl"] * 2, tmp_path / "page")
    assert (done.verdicts, done.models["Zeta"].resolved_rate, done.models[old].samples) == (8, 1, 1)
    assert text.count("without their patches") == 5
    assert done.warnings == ["The verdicts of twice come from different locks of the task."]


def test_what_a_page_leaves_out_is_counted(batch, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MOST_VERDICTS", 2)
    large = results(batch[0] / "out.jsonl")[1] | {"patch": "+x\n" * 400_000}
    large["output"] = [{"package": "p", "test": f"Test{n}", "text": "no"} for n in range(150)]
    large.pop("tests", None)
    path = save(tmp_path / "r", [large | {"instance_id": name} for name in "abc"])
    path.write_text(path.read_text() + json.dumps(large, separators=(",", ":"))[:99])
    done, text = page_of([path], tmp_path / "page")
    assert done.models["a"].tasks == 3
    assert ["cut short" in done.warnings[0], "the first 2 are listed" in done.warnings[1]] == [True, True]
    assert f"200,000 more characters are in {path}, line 2." in text
    assert f"50 more failing tests are in {path}, line 2." in text
    assert f"{path}, line 3" not in text
    assert f"{path}, line 3" in page_of([path], tmp_path / "page", tasks=["c"])[1]


def test_a_wrong_file_or_name_is_refused(batch, tmp_path):
    out = batch[0] / "out.jsonl"
    with pytest.raises(Refusal, match="line 1, is not a batch's verdict"):
        page_of([OLD / "predictions.jsonl"], tmp_path / "page")
    with pytest.raises(Refusal, match="there is no verdict"):
        page_of([save(tmp_path / "empty", [])], tmp_path / "page")
    with pytest.raises(Refusal, match="is of nobody"):
        page_of([out], tmp_path / "page", models=["a", "nobody"])
    with pytest.raises(Refusal, match="already uses"):
        page_of([out], out)
