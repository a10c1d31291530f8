"""`[shape]`: one appended function, with its calls resolved by Go's type checker."""

import pytest

from riido.api import Verifier, lock_task
from tests.samples import CONTRACT, SOURCE, go, make_task, patch

# Not as gofmt would write it.
ORIGINAL = go(
    'var (\n\tcalls int\n\ttable = []byte("ab")\n)\n\nfunc add(a,b int) int { return a + b }\n\n'
    "func tick() { calls++ }\n\nvar _, _ = bytes.Equal, strconv.Itoa",
    "bytes",
    "strconv",
)
FORMATTED = ORIGINAL.replace("a,b", "a, b")
BASE = {"go.mod": SOURCE["go.mod"], "twice.go": ORIGINAL}
SHAPE = """
[shape]
imports = "unchanged"
append_function = "func Double(n int) int"
allowed_calls = ["add", "copy", "bytes.Equal", "Buffer.Len"]
"""


def appended(*statements, prefix=FORMATTED, head="func Double(n int) int"):
    lines = "".join(f"\t{line}\n" for line in statements)
    return {"twice.go": f"{prefix}\n{head} {{\n{lines}\treturn add(n, n)\n}}\n"}


@pytest.fixture(scope="module")
def verifier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shape") / "shaped"
    return Verifier(
        lock_task(make_task(folder, source=BASE, contract=CONTRACT, reference=appended(), settings=SHAPE))
    )


@pytest.mark.parametrize(
    "edits",
    [
        appended(head="func Double(n int) (twice int)"),
        appended("_ = int64(calls) + int64(table[0])", "_ = bytes.Equal(table, nil)"),
        appended("var mine [2]byte", "copy(mine[:], table)", "mine[0]++"),
        appended("var buffer bytes.Buffer", "_ = buffer.Len()"),
    ],
)
def test_natural_variations_are_accepted(verifier, edits):
    verdict = verifier.verify(patch(edits, BASE))
    assert verdict.status == "accepted", verdict.diagnostics


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        (appended("tick()"), "calls tick"),
        (appended("_ = strconv.Itoa(n)"), "calls strconv.Itoa"),
        (appended("copy := tick", "copy()"), "through a value"),
        (appended("_ = func() {}"), "function value"),
        (appended("_ = &n"), "pointer"),
        (appended("go add(1, 1)"), "goroutine"),
        (appended("calls = 1"), "package-level calls"),
        (appended("mine := [][]byte{table}", "mine[0][0] = 1"), "package-level table"),
        (appended('copy(table, "x")'), "package-level table"),
        (appended(head="func Double(n int, _ ...int) int"), "is not `func Double"),
        (appended(prefix=FORMATTED + "\nvar helper int\n"), "only one function"),
        (appended(prefix="// Mine.\n" + FORMATTED), "original text"),
        (appended(prefix=FORMATTED.replace('\t"strconv"', '\t_ "sort"\n\t"strconv"')), "imports sort"),
        (appended() | {"more.go": "package twice\n"}, "one file"),
    ],
)
def test_other_shapes_are_unknown(verifier, edits, message):
    verdict = verifier.verify(patch(edits, BASE))
    assert (verdict.status, verdict.reason, verdict.cause) == (
        "verifier_unknown",
        "unsupported_shape",
        "candidate",
    )
    assert any(message in each.message and each.line for each in verdict.diagnostics), verdict.diagnostics


def test_the_whole_file_must_be_formatted(verifier):
    assert verifier.verify(patch(appended(prefix=ORIGINAL), BASE)).reason == "not_formatted"
