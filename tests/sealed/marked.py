"""A task with a marker in each part that a sealed task must keep to itself."""

import re
from pathlib import Path

from riido.verify.locking.locker import lock
from tests.samples import SOURCE, double, go, make_task, patch
from tests.support import write

_MARKER = re.compile(rb"(?i)zq([a-z]+?)qz")
_TESTS = """
// zqcontractqz
func TestZqnameqz(t *testing.T) {
	t.Run("zqsubtestqz", func(t *testing.T) {
		if got := Double(21) + len("zqexpressionqz")*0; got != 42 {
			t.Errorf("zqfailureqz %d", got)
		}
	})
}

func TestZqnameqzOfOne(t *testing.T) {
	if Double(1) != 2 {
		t.Fail()
	}
}
"""
_ASIDE = go('func TestZqasideqz(t *testing.T) {\n\tt.Error("zqasideqz")\n}', "testing")
# The compiler quotes the contract's expression, which no longer has a type.
_OTHER_TYPE = go('// zqcandidateqz\nfunc Double(n int) string {\n\treturn ""\n}')
_NEW_FILE = {"zqfileqz.go": go("// zqcandidateqz\nconst two = 2")}

ACCEPTED = {"twice.go": double("// zqcandidateqz", result="two * n"), **_NEW_FILE}
# By the status and the reason that each gets.
CANDIDATES = {
    ("accepted", "tests_passed"): patch(ACCEPTED),
    ("rejected", "tests_failed"): patch({"twice.go": double('println("zqcandidateqz")', result="n + 1")}),
    ("rejected", "build_failed"): patch({"twice.go": _OTHER_TYPE}),
    ("rejected", "syntax_error"): patch({"zqfileqz.go": "package twice\n\nzqcandidateqz\n"}),
}
FAILING = CANDIDATES["rejected", "tests_failed"]


def make_marked(folder, partition):
    make_task(
        folder,
        source=SOURCE | {"aside_test.go": _ASIDE},
        contract={"double_test.go": go(_TESTS, "testing")},
        reference={"twice.go": double("// zqreferenceqz")},
        settings=f'partition = "{partition}"',
    )
    write(folder, {"prompt.md": "Make `Double` double. zqpromptqz\n", "wrong/zqwrongqz.patch": FAILING})
    return lock(folder, runs=1, compare_paths=False)


def _bytes_of(thing):
    if isinstance(thing, Path):
        paths = [thing] if thing.is_file() else sorted(thing.rglob("*"))
        assert paths, thing
        return b"\n".join(path.name.encode() + path.read_bytes() for path in paths if path.is_file())
    return thing if isinstance(thing, bytes) else repr(thing).encode()


def markers(*things):
    """Which parts of the task are in these files, folders, bytes, finished commands or values."""
    return {name.lower().decode() for thing in things for name in _MARKER.findall(_bytes_of(thing))}
