"""A candidate that clashes with the contract's private names is judged as if it did not."""

from typing import NamedTuple

import pytest

from riido.golang.toolbox import Toolbox
from riido.verify.candidate.clashes import Clashes
from tests.verify.rewritten import facts_of, go_mod, go_mods, go_test, in_folder

SOURCE = {"half.go": "package m\n\ntype Box struct{ N int }\n\nfunc Half(n int) int { return n }\n"}
REFERENCE = {"half.go": SOURCE["half.go"].replace("return n", "return n / 2")}


class Case(NamedTuple):
    contract: dict
    candidate: dict
    expected: str = "passed"
    source: dict = SOURCE


def checking(condition, declarations="", imports="", package="m"):
    return f"""package {package}
import "testing"
{imports}
{declarations}
func TestHalf(t *testing.T) {{
	if !({condition}) {{
		t.Fatal("wrong")
	}}
}}
"""


def contract(*args, **options):
    return {"half_test.go": checking(*args, **options)}


def right(extra):
    return REFERENCE | wrong(extra)


def wrong(extra):
    return {"extra.go": f"package m\n{extra}\n"}


ABS = "func abs(n int) int { if n < 0 { return -n }; return n }"
EVERY_KIND = """
type pair struct{ left, right int }
const limit = 8
var table = map[int]pair{limit: {left: -limit, right: 4}}
func größe(n int) int { return n }
"""
SAME_NAME_ELSEWHERE = """
type row struct{ abs int }
func local() int { abs := 1; return abs }
func parameter(abs int) int { return abs }
func label() int { abs: for { break abs }; return 1 }
func tagged() string { return fmt.Sprintf("%+v", row{abs: abs(-1)}) }
"""
BESIDE_UNKNOWN_TYPES = """
const word = "Key"
type shown int
func (shown) String() string { return "" }
func header() url.Values { return url.Values{word: {word}, word + "2": nil} }
func asserted() bool { _, ok := reflect.ValueOf(shown(1)).Interface().(shown); return ok }
func switched() bool {
	switch reflect.ValueOf(shown(1)).Interface().(type) {
	case shown:
		return word == "Key"
	}
	return false
}
"""
EMBEDDED = """
type base struct{ n int }
type outer struct{ *base }
type other struct{ base int }
func made() outer { return outer{base: &base{n: other{base: 4}.base}} }
"""
HALVED = "func (b *Box) halved() int { return Half(b.N) }"
THROUGH_INTERFACE = """
type halver interface{ halved() int }
type fixed struct{}
func (fixed) halved() int { return 1 }
var halvers = []halver{&Box{N: 8}, fixed{}}
"""
EXPORTS = {"export_test.go": f"package m\n{ABS}\nvar Abs = abs\ntype Helper struct{{ N int }}\n"}
SUPPORT = {"check/check.go": "package check\nfunc Old() {}\n"}

CASES = {
    "function": Case(contract("abs(Half(-8)) == 4", ABS), right("func abs() {}")),
    "wrong_function": Case(
        contract("abs(Half(-8)) == 4", ABS), wrong("func abs(int) int { return 4 }"), "failed"
    ),
    "every_kind_and_every_file": Case(
        contract("größe(-Half(table[limit].left)) == table[limit].right")
        | {"table_test.go": "package m" + EVERY_KIND},
        right("func pair() {}\nvar limit string\ntype table int\nconst größe = 1"),
    ),
    "same_name_elsewhere": Case(
        contract(
            'local()+parameter(1)+label() == 3 && tagged() == "{abs:1}"',
            ABS + SAME_NAME_ELSEWHERE,
            'import "fmt"',
        ),
        right("var abs int"),
    ),
    "beside_unknown_types": Case(
        contract(
            'len(header()["Key"]) == 1 && len(header()) == 2 && asserted() && switched()',
            BESIDE_UNKNOWN_TYPES,
            'import ("net/url"; "reflect")',
        ),
        right('const word = "other"\ntype shown int'),
    ),
    "embedded": Case(
        contract("made().base.n == Half(8) && made().n == 4", EMBEDDED), right("func base() {}")
    ),
    "external_package": Case(
        EXPORTS
        | contract(
            "m.Abs(m.Half(-8)) == outer{Helper: m.Helper{N: 4}}.Helper.N",
            "type outer struct{ m.Helper }\nfunc mark(t *testing.T) { t.Helper() }",
            'import "example.com/m"',
            "m_test",
        ),
        right("func Abs() {}\nfunc Helper() {}"),
    ),
    "wrong_external_package": Case(
        EXPORTS | contract("Abs(Half(-8)) == 4", "", 'import . "example.com/m"', "m_test"),
        wrong("func Abs(int) int { return 4 }"),
        "failed",
    ),
    "dot_import_of_the_package": Case(
        contract("Half(8) == Want", "const Want = 4", 'import . "example.com/m"', "m_test"),
        right("const Want = 5"),
    ),
    "imports_of_the_contract": Case(
        contract(
            'sort.IntsAreSorted([]int{Half(8), 4}) && text.ToLower("A") == "a" && odd.One == shadow()',
            "func shadow() int { sort := Box{N: 1}; return sort.N }",
            'import ("sort"; text "strings"; "example.com/m/unlike")',
        ),
        right("func sort() {}\nvar text, odd, testing int"),
        source=SOURCE | {"unlike/odd.go": "package odd\nconst One = 1\n"},
    ),
    "imports_of_the_candidate": Case(
        contract("Half(path+text+odd+Repeat) == 2", "var path, text, odd, Repeat = 1, 1, 1, 1"),
        right(
            'import ("path"; text "bytes"; . "strings"; "example.com/m/unlike")\n'
            "var _, _, _, _ = path.Join, text.Join, ToLower, odd.One"
        ),
        source=SOURCE | {"unlike/odd.go": "package odd\nconst One = 1\n"},
    ),
    "builtin": Case(
        contract("Half(8) == len(2)", "func len(n int) int { return 2 * n }"),
        {"half.go": SOURCE["half.go"].replace("return n", 'return n / len("ab")')},
    ),
    "method_against_method": Case(
        contract("halvers[0].halved() == 4 && halvers[1].halved() == 1", HALVED + THROUGH_INTERFACE),
        right("func (Box) halved() {}"),
    ),
    "method_against_field": Case(
        contract(
            "(&Box{N: 8}).halved() == other{halved: 4}.halved", HALVED + "\ntype other struct{ halved int }"
        ),
        {"half.go": REFERENCE["half.go"].replace("N int", "N, halved int")},
    ),
    "wrong_method_behind_an_unknown_type": Case(
        contract("reflect.ValueOf(&Box{N: 8}).Interface().(*Box).halved() == 4", HALVED, 'import "reflect"'),
        wrong("func (*Box) halved() int { return 4 }"),
        "failed",
    ),
    "support_package": Case(
        contract("check.Same(Half(8), 4)", "", 'import "example.com/m/check"')
        | {"check/same.go": "package check\nfunc Same(a, b int) bool { return a == b }\n"},
        {"check/extra.go": "package check\nfunc Same(a, b int) bool { return true }\n"},
        "failed",
        SOURCE | SUPPORT,
    ),
    "declared_for_each_system": Case(
        contract("Half(8) == want()")
        | {
            "want_darwin_test.go": "package m\nfunc want() int { return 0 }\n",
            "want_linux_test.go": "package m\nfunc want() int { return 4 }\n",
        },
        right("func want() {}"),
    ),
    "name_in_the_sources_tests": Case(
        contract("abs(Half(-8)) == 4", ABS),
        right(ABS),
        "build_failed",
        SOURCE | contract("abs(1) == 1", ABS),
    ),
    "import_in_the_sources_tests": Case(
        contract("Half(8) == 4"), right("func testing() {}"), "build_failed", SOURCE | contract("true")
    ),
    "name_of_a_test_function": Case(contract("Half(8) == 4"), right("func TestHalf() {}"), "build_failed"),
}


@pytest.fixture(scope="module")
def toolbox(toolchain):
    return Toolbox(toolchain)


def opened(toolbox, name, case):
    source = go_mod("1.16") | in_folder(name, case.source)
    hidden = in_folder(name, case.contract)
    return Clashes(
        toolbox, go_mods(toolbox, source), source, hidden, in_folder(name, REFERENCE)
    ), source | hidden


def rename(toolbox, clashes, changes):
    return clashes.renamed(changes, facts_of(toolbox, changes))


@pytest.fixture(scope="module")
def results(toolbox):
    tree = {}
    for name, case in CASES.items():
        clashes, before = opened(toolbox, name, case)
        changes = in_folder(name, case.candidate)
        renamed = rename(toolbox, clashes, changes)
        for file, text in renamed.items():
            assert text.count(b"\n") == before[file].count(b"\n")
        tree |= before | changes | renamed
    return go_test(toolbox.toolchain, tree)


@pytest.mark.parametrize("name", CASES)
def test_result_of_go_test(results, name):
    result, printed = results[name]
    assert result == CASES[name].expected, printed


def test_no_clash_costs_one_request_in_all(toolbox, monkeypatch):
    clashes, _ = opened(toolbox, "m", CASES["function"])
    changes = in_folder("m", right("func magnitude(abs int) int { return abs }"))
    facts, requests, ask = facts_of(toolbox, changes), [], toolbox.ask
    monkeypatch.setattr(toolbox, "ask", lambda request: requests.append(request) or ask(request))
    assert [clashes.renamed(changes, facts) for _ in range(3)] == [{}, {}, {}]
    assert len(requests) == 1


def test_new_names_depend_on_the_candidate_and_on_nothing_random(toolbox):
    def renamed(extra):
        return rename(toolbox, opened(toolbox, "m", CASES["function"])[0], in_folder("m", right(extra)))

    assert renamed("var abs int") == renamed("var abs int") != renamed("var abs uint")
