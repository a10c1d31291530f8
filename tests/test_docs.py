"""The manual's examples run, and its tables agree with the code."""

import re
import shlex
from importlib import import_module

import pytest

from riido.cli.commands.schema import FORMATS
from riido.core.limits import Limit
from tests.samples import go, make_task
from tests.support import ROOT, riido, write

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def test_the_task_written_by_hand(tmp_path):
    test = "func TestHalf(t *testing.T) {\n\tif got := Half(-3); got != -1 {\n"
    test += '\t\tt.Errorf("Half(-3) = %d", got)\n\t}\n}'
    source, contract = (
        {"go.mod": "module example.com/half\n"},
        {"half_test.go": go(test, "testing", package="half")},
    )
    solution = {"half.go": go("func Half(n int) int { return n / 2 }", package="half")}
    make_task(tmp_path / "half", source=source, contract=contract, reference=solution)
    write(tmp_path, {"half/task.toml": block("docs/tasks.md", "toml")})
    for line in block("docs/tasks.md", "sh").splitlines():
        riido(*shlex.split(line, comments=True)[1:], cwd=tmp_path, expect=0)
    write(tmp_path, {"my.patch": (tmp_path / "half/reference.patch").read_text().replace("/ 2", ">> 1")})
    command, _, shown = block("docs/verification.md", "console").partition("\n")
    assert riido(*command.split()[2:], cwd=tmp_path, expect=1).stdout == shown


def test_the_readmes_verdicts(tmp_path):
    examples = re.findall(r"(?m)^\$ riido (verify .*)\n((?:[^$`].*\n)+)", (ROOT / "README.md").read_text())
    assert examples
    for command, shown in examples:
        assert riido(*command.split(), cwd=ROOT).stdout == shown


def test_the_python_example():
    exec(block("docs/batches.md", "python"), names := {})
    assert names["statuses"] == ["rejected"]


def test_the_table_of_limits_is_the_codes():
    folders = (path.parent.relative_to(ROOT) for path in ROOT.glob("riido/**/limits.py"))
    modules = (import_module(".".join([*folder.parts, "limits"])) for folder in folders)
    limits = (value for module in modules for value in vars(module).values() if isinstance(value, Limit))
    rows = re.findall(r"(?m)^\| .*?\| (.+) \| (\d.*) \|$", (ROOT / "docs/limits.md").read_text())
    assert set(rows) == {(limit.what, limit.shown) for limit in limits}


def test_each_format_is_listed():
    page = (ROOT / "docs/formats.md").read_text()
    assert [name for name in FORMATS if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_architecture_names_files_that_exist():
    named = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / "docs/architecture.md").read_text())
    assert (
        named and [name for name in named if name != "riido/" and not (ROOT / "riido" / name).exists()] == []
    )
