"""A small task for tests: make `Double` double."""

import re

from riido.patch.diffs import diff
from tests.support import write

COMMON = (
    *("errors", "flag", "fmt", "maps", "math/rand", "os", "path/filepath", "reflect", "runtime", "slices"),
    *("strings", "sync", "testing", "time", "unsafe"),
    *(f"example.com/twice/{name}" for name in ("internal/check", "internal/cases", "internal/same", "extra")),
)


def go(body, *imports, package="twice"):
    """A gofmt-clean file."""
    block = "import (\n" + "".join(f'\t"{path}"\n' for path in sorted(imports)) + ")\n\n" if imports else ""
    return f"package {package}\n\n{block}{body.strip()}\n"


def double(*statements, imports=(), result="2 * n"):
    lines = "".join(f"\t{line}\n" for line in statements)
    return go(f"func Double(n int) int {{\n{lines}\treturn {result}\n}}", *imports)


SOURCE = {
    "go.mod": "module example.com/twice\n\ngo 1.21\n",
    "LICENSE": "Use it freely.\r\n",
    "twice.go": double(result="n"),
    "twice_test.go": go(
        "func TestZero(t *testing.T) {\n\tif Double(0) != 0 {\n\t\tt.Fail()\n\t}\n}", "testing"
    ),
}
CONTRACT_TEST = """
var wanted = [][2]int{{1, 2}, {21, 42}}

func TestDouble(t *testing.T) {
	for i := 0; i < len(wanted); i++ {
		if got := Double(wanted[i][0]); got != wanted[i][1] {
			t.Errorf("Double(%d) = %d", wanted[i][0], got)
		}
	}
}
"""
CONTRACT = {"double_test.go": go(CONTRACT_TEST, "testing")}
RIGHT = {"twice.go": double()}
WRONG = {"twice.go": double(result="3 * n")}


def body(*statements, imports=(), result="2 * n"):
    return {"twice.go": double(*statements, imports=imports, result=result)}


def beside(text, *imports, solution=RIGHT):
    return solution | {"extra.go": go(text, *imports)}


def on_start(*statements, imports=(), solution=WRONG):
    lines = "".join(f"\t{line}\n" for line in statements)
    return beside(f"func init() {{\n{lines}}}", *imports, solution=solution)


def encoded(files):
    return {
        name: text.encode() if isinstance(text, str) else text
        for name, text in files.items()
        if text is not None
    }


def patch(edits, source=SOURCE):
    """None deletes a file."""
    return diff(encoded(source), encoded(source | edits))


def make_task(
    folder,
    *,
    source=SOURCE,
    contract=CONTRACT,
    reference=RIGHT,
    settings="",
    origin='path = "source"',
    mutable='["/*.go"]',
    seconds=5,
):
    head = (
        f'schema = "riido.task/1"\nid = "{folder.name}"\nmutable = {mutable}\ntimeout_seconds = {seconds}\n'
    )
    write(folder / "source", encoded(source))
    write(folder / "contract", contract)
    definition = f"{head}{settings}\n[source]\n{origin}\n"
    return write(
        folder,
        {
            "task.toml": definition,
            "prompt.md": "Make `Double` double.\n",
            "reference.patch": patch(reference, source),
        },
    )


def loose(text, package="twice"):
    """A file that imports whichever common packages it uses. Its task needs `format = "off"`."""
    paths = (path for path in COMMON if re.search(rf"(?<![\w./]){path.rpartition('/')[2]}\.[A-Z]", text))
    return go(text, *paths, package=package)


def loose_task(folder, settings="", **parts):
    return make_task(folder, mutable='["*.go"]', settings=f'format = "off"\n{settings}', **parts)
