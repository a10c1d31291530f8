import re
import shlex

from tests import browser, support
from tests.adopt.scripted import answer, cite_first_match, search

HOSTILE = "<script>alert(1)</script><img src=x>\x1b[2J"


def test_the_example_in_the_docs(project):
    page = (support.ROOT / "docs/adopt.md").read_text()
    project.plan(re.search(r"```markdown\n(.*?)```", page, re.DOTALL)[1])
    for example in re.search(r"```console\n(.*?)```", page, re.DOTALL)[1].split("$ riido ")[1:]:
        command, *shown = example.splitlines()
        printed = support.riido(*shlex.split(command), cwd=project.folder, expect=0).stdout
        assert set(shown) <= set(printed.splitlines()), printed


def test_the_page_shows_cited_code_as_text_with_a_scripted_control(project, server, tmp_path):
    project.commit({"view.js": f"\n\nrender('{HOSTILE}')\n"})
    project.plan(f"- [ ] T1 {HOSTILE}\n- [ ] T2 Two\n  verify: echo '{HOSTILE}'; false\n")
    server.script = {
        "T1": [search("render"), cite_first_match],
        "T2": [answer("done", (HOSTILE, 1, 1, "none"))],
    }
    path = tmp_path / "page.html"
    assert "\x1b" not in project.text(*server.options(), "--html", path)
    project.text("--approve-drop", "T1", "--html", path)
    with browser.opened(path, width=400) as page:
        assert page.locator("#item-1 .code code").all_inner_texts() == ["3", f"render({HOSTILE!r})"]
        assert "--undo T1" in page.inner_text("#item-1")
        assert "refused" in page.inner_text("#item-2") and "--approve-drop" not in page.inner_text("#item-2")
        assert page.locator("script, img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
