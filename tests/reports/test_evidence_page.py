import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.reports.spelling import spell
from tests.audit.samples import GO_MOD, RESULTS, case, recipe
from tests.browser import opened
from tests.replay.samples import make_evidence
from tests.support import ROOT, commit, riido, write

MARKUP = '<script>alert(1)</script><img src="x">'
SOURCE = f"""package sample

func Same(text string) string {{ return text }}

func Marked(text string) string {{
	if text == "299" {{
		return markup()
	}}
	return text
}}

func markup() string {{ return `{MARKUP}` }}
"""
AUDIT = {
    "go.mod": GO_MOD,
    "sample.go": SOURCE,
    "audit.toml": recipe(
        {"same": "Same", "marked": "Marked"},
        {"unchanged": [case([str(number)], str(number)) for number in range(300)]},
        [{"request": f"Keep {MARKUP}\u202e", "property": "unchanged", "candidates": ["marked", "same"]}],
    ),
}


@pytest.fixture(scope="module")
def repository(tmp_path_factory, twice):
    folder = make_evidence(tmp_path_factory.mktemp("report"), twice, AUDIT)
    for kind in "builds", "experiments":
        shutil.copytree(ROOT / "evidence" / kind, folder / "evidence" / kind)
    commit(folder, {})
    return folder


def test_a_person_follows_a_request_to_its_observations(repository, tmp_path):
    riido("report", "--out", tmp_path / "a page.html", cwd=repository, expect=0)
    with opened(tmp_path / "a page.html") as page:
        assert page.locator(".request strong").inner_text() == f"Keep {MARKUP}\\u202e"
        assert page.locator(".request a").all_inner_texts() == ["marked", "same"]
        page.locator(".request a").first.click()
        source = page.locator(".source", has=page.locator(":target"))
        assert source.locator("pre").first.inner_text().startswith("func Marked(text string) string {")
        source.locator("summary").click()
        assert MARKUP in source.locator("details pre").inner_text()
        assert "299 of 300 match. 200 are shown" in source.locator("caption").inner_text()
        cells = source.locator("tr", has=page.locator(".bad")).locator("td").all_inner_texts()
        assert cells == ["299", '"299"', '"299"', json.dumps(MARKUP), "mismatch"]

        build = json.loads(min(repository.glob("evidence/builds/*/build.json")).read_text())
        assert build["executables"][0]["sha256"] in page.locator(".build").first.inner_text()
        assert page.locator(".task .badge").all_inner_texts() == ["rejected", "accepted", "rejected"]
        assert "control" in page.locator(".experiment").first.inner_text()
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_file_is_not_overwritten_and_edited_evidence_is_not_shown(repository, tmp_path):
    copy = write(
        shutil.copytree(repository, tmp_path / "copy"), {"report.html": "mine", "evidence/stray": ""}
    )
    assert "pass --replace" in riido("report", cwd=copy, expect=2).stderr
    record = f"{RESULTS}/results.json"
    assert "part of the evidence" in riido("report", "--out", record, "--replace", cwd=copy, expect=2).stderr
    assert "experiments: 1)" in riido("report", "--replace", cwd=copy, expect=0).stdout
    assert "<code>stray</code>" in (copy / "report.html").read_text()
    results = copy / RESULTS / "results.json"
    results.write_text(results.read_text().replace('"mismatch": 1', '"mismatch": 0'))
    said = riido("report", "--out", "new.html", cwd=copy, expect=1).stderr
    assert "audits/sample/results: results.json differs" in said
    assert not (copy / "new.html").exists()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"returns": [None, [], "", {"error": "no"}]}, 'nil, [], "", error("no")'),
        ({"returns": [{"any": True}, {"error": True}]}, "anything, any error"),
        ({"returns": [{"float": "nan"}, {"hex": "ff"}, -(2**63)]}, "NaN, hex(ff), -9223372036854775808"),
        (
            {"panics": {"pointer": {"struct": {"any": True, "m": {"map": [[1, 2]]}}}}},
            "panic(&{any: true, m: map{1: 2}})",
        ),
        ({"stopped": "crashed", "exit_code": 2, "message": "panic: x"}, "stopped: crashed; exit 2; panic: x"),
    ],
)
def test_values_are_spelled_apart(value, text):
    assert spell(json.dumps(value).encode()) == text


TAGS = st.sampled_from(
    ["returns", "stopped", "message", "any", "error", "map", "struct", "type", "value", "float"]
)


@given(
    st.recursive(
        st.booleans() | st.just(7), lambda it: st.lists(it) | st.dictionaries(TAGS, it), max_leaves=6
    )
)
def test_any_value_can_be_shown(value):
    assert spell(json.dumps(value).encode())
