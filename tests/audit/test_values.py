"""Values go to the real driver and back."""

import json
import random
import struct
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.audit.formats import cells, limits
from riido.audit.formats.results import AuditResults
from riido.audit.prepare.fitting import Fitter, Unfit
from riido.audit.programs.signatures import GoType
from riido.audit.run.judging import judge_one
from riido.core import records
from tests.audit.samples import GO_MOD, audited, by_source, case, one_each
from tests.support import ROOT

SOURCE = """package sample

import (
	"errors"
	"time"
)

type Node struct {
	Name string
	next *Node
}

type fault struct{}

func (*fault) Error() string { panic("no message") }
func (n *Node) Depth() int {
	if n == nil {
		return 0
	}
	return 1 + n.next.Depth()
}

type Tree map[int]Tree

func Nest(levels int) Tree {
	if levels == 1 {
		return Tree{}
	}
	return Tree{0: Nest(levels - 1)}
}

var late func() string

func init() { late = func() string { return "set by init" } }

func Echo[T any](value T) T          { return value }
func Day(t time.Time) time.Time      { return t.AddDate(0, 0, 1) }
func Count(rest ...string) int       { return len(rest) }
func Fail(text string) error         { return errors.New(text) }
func TypedNil() error                { return (*fault)(nil) }
func Throw(value any)                { panic(value) }
func Index(i int) int                { return []int{}[i] }
func Widen(n int) any                { return int64(n) }
func Loop() *Node                    { n := &Node{}; n.next = n; return n }
"""
NIL, ANY, NAN = {"nil": True}, {"any": True}, float("nan")
# Each value as it is written, and as it is recorded.
ECHOES = {
    "int64": [(-(2**63), -(2**63)), (2**63 - 1, 2**63 - 1)],
    "uint64": [(2**64 - 1, 2**64 - 1)],
    "string": [
        ({"hex": "ff00"}, {"hex": "ff00"}),
        ({"hex": "c3a9"}, "é"),
        ('\0"\\\n\u2028', '\0"\\\n\u2028'),
    ],
    "[]byte": [(NIL, None), ("", ""), ([255, 0], {"hex": "ff00"})],
    "float64": [(NAN, {"float": "nan"}), (-0.0, {"float": "-0.0"}), (float("-inf"), {"float": "-inf"})],
    "float32": [(0.1, {"float": "0.10000000149011612"})],
    "complex128": [([1, 2.5], [{"float": "1.0"}, {"float": "2.5"}])],
    "[]string": [(NIL, None), ([], []), ([""], [""])],
    "[2]bool": [([True, False], [True, False])],
    "map[int]string": [(NIL, None), ([], {"map": []}), ([[2, "b"], [1, "a"]], {"map": [[1, "a"], [2, "b"]]})],
    "*int": [(NIL, None), (0, {"pointer": 0})],
    "Node": [
        ({"next": {}}, {"struct": {"Name": "", "next": {"pointer": {"struct": {"Name": "", "next": None}}}}})
    ],
    "any": [(1, 1), (1.0, {"float": "1.0"}), ([{"a": NIL}], [{"map": [["a", None]]}])],
    "error": [(NIL, None), ({"error": "no"}, {"error": "no"})],
}
AGREE = {
    "time": ("Day", [case(["2024-02-28T00:00:00Z"], "2024-02-29T00:00:00Z")]),
    "variadic": ("Count", [case([["a", "b"]], 2)]),
    "method": ("(*Node).Depth", [case([{"next": {}}], 2), case([NIL], 0)]),
    "variable": ("late", [case([], "set by init")]),
    "wildcards": ("Fail", [case(["x"], {"error": True}), case(["x"], ANY)]),
    "panic": ("Throw", [{"input": ["boom"], "panics": "boom"}, {"input": [NIL], "panics": {"error": True}}]),
    "typed": ("Widen", [case([1], {"type": "int64", "value": 1})]),
    "random-floats": ("Echo[float64]", "floats.jsonl"),
    "random-bytes": ("Echo[string]", "strings.jsonl"),
}
DIFFER = {
    "nil-empty": ("Echo[[]int]", [case([NIL], []), case([[]], NIL)]),
    "zeros": ("Echo[float64]", [case([0.0], -0.0), case([NAN], 0.0)]),
    "beyond-floats": ("Echo[int64]", [case([2**63 - 1], 2**63 - 2)]),
    "replaced-byte": ("Echo[string]", [case([{"hex": "ff"}], "\ufffd")]),
    "dynamic": ("Echo[any]", [case([1], True), case([1], 1.0), case([[1]], [ANY, ANY])]),
    "width": ("Widen", [case([1], 1)]),
    "message": ("Fail", [case(["x"], {"error": "y"}), case([""], NIL)]),
    "no-error": ("Echo[error]", [case([NIL], {"error": True})]),
    "typed-nil": ("TypedNil", [case([], NIL)]),
    "unexpected-panic": ("Index", [case([3], ANY)]),
    "nested": ("Nest", [case([64], NIL), case([65], NIL)]),
    "cycle": ("Loop", [case([], {})]),
}


def lines(values):
    return "".join(json.dumps(case([value], value)) + "\n" for value in values)


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    chance = random.Random(1)
    floats = [struct.unpack("d", chance.randbytes(8))[0] for _ in range(1000)]
    floats += [chance.choice([1, 1.5, 9.999]) * 10.0**power for power in range(-20, 25)]
    strings = [chance.randbytes(chance.randrange(4)) for _ in range(1000)] + [bytes(range(128))]
    echoes = {
        f"echo{number}": (f"Echo[{name}]", [case([written], written) for written, _ in pairs])
        for number, (name, pairs) in enumerate(ECHOES.items())
    }
    files = {
        "floats.jsonl": lines({"float": repr(number)} for number in floats),
        "strings.jsonl": lines({"hex": string.hex()} for string in strings),
        "audit.toml": one_each(echoes | AGREE | DIFFER),
    }
    return by_source(audited(tmp_path_factory.mktemp("values"), files | {"go.mod": GO_MOD, "a.go": SOURCE}))


def test_each_value_survives_exactly(seen):
    for number, (name, pairs) in enumerate(ECHOES.items()):
        found = [(it["input"], it["got"], it["state"]) for it in seen[f"echo{number}"]]
        assert found == [([recorded], {"returns": [recorded]}, "match") for _, recorded in pairs], name


def test_equal_values_match_and_near_ones_do_not(seen):
    for table, state in (AGREE, "match"), (DIFFER, "mismatch"):
        for name in table:
            assert [it for it in seen[name] if it["state"] != state] == []


def test_odd_results_are_recorded_as_what_they_are(seen):
    assert seen["typed-nil"][0]["got"] == {"returns": [{"error": None}]}
    assert seen["cycle"][0]["got"] == {"stopped": "result_too_large"}
    message = "runtime error: index out of range [3] with length 0"
    assert seen["unexpected-panic"][0]["got"] == {"panics": {"error": message}}


KINDS = (
    "bool",
    "int8",
    "uint8",
    "string",
    "float32",
    "complex64",
    "any",
    "error",
    "interface",
    "text",
    "func",
)
TYPES = [GoType(name=kind, kind=kind) for kind in KINDS]
TYPES += [
    GoType(name=kind, kind=kind, length=2, parts=[part])
    for kind in ("slice", "array", "pointer")
    for part in (2, 6)
]
TYPES += [
    GoType(name="map", kind="map", parts=[3, 6]),
    GoType(name="struct", kind="struct", fields={"a": 1, "any": 13, "hex": 6}),
]
TAGS = st.sampled_from(["a", "nil", "any", "hex", "float", "error", "pointer", "type", "value"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TAGS, inner, max_size=2),
    max_leaves=6,
)


@given(VALUES, st.booleans())
def test_any_value_is_fitted_or_refused(value, expecting):
    for place in range(len(TYPES)):
        with suppress(Unfit):
            assert json.loads(cells.encode([Fitter(TYPES, expecting=expecting).fit(value, place)]))


@given(st.binary(max_size=20) | VALUES.map(lambda value: cells.encode({"returns": value})))
def test_no_answer_can_break_the_record_or_become_unknown(line):
    got, state = judge_one(b'{"returns":[{"error":true},"unlikely"]}', line)
    assert state == "mismatch"
    assert json.loads(got).keys() <= {"returns", "panics", "stopped"}


def test_a_very_deep_answer_is_garbled():
    line = b'{"returns":' + b"[" * 900 + b"]" * 900 + b"}"
    assert judge_one(b'{"returns":[1]}', line) == (b'{"stopped":"answer_garbled"}', "mismatch")


@pytest.mark.parametrize("number", [b"NaN", b"-Infinity", b"1e999"])
def test_an_answer_with_a_number_that_json_lacks_is_garbled(number):
    line = b'{"returns":[' + number + b"]}"
    assert judge_one(b'{"returns":[{"any":true}]}', line) == (b'{"stopped":"answer_garbled"}', "mismatch")


def test_the_deepest_answer_that_is_kept_can_be_read_again():
    def nested(levels):
        return b'{"returns":' + b"[" * (levels - 1) + b"1" + b"]" * (levels - 1) + b"}"

    deepest = nested(limits.ANSWER_DEPTH.most)
    assert judge_one(b'{"returns":[1]}', deepest)[0] == deepest
    assert (
        judge_one(b'{"returns":[1]}', nested(limits.ANSWER_DEPTH.most + 1))[0]
        == b'{"stopped":"answer_garbled"}'
    )
    results = records.read(ROOT / "evidence/audits/tokenizer/results/results.json", AuditResults)
    results.source_results[0].got = deepest
    assert records.parse(results.stored(), AuditResults).source_results[0].got == deepest


def test_the_deepest_result_that_the_driver_writes_is_kept(seen):
    assert [list(it["got"]) for it in seen["nested"]] == [["returns"], ["stopped"]]
    assert seen["nested"][1]["got"] == {"stopped": "result_too_large"}
