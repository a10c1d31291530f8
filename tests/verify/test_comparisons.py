"""Tests fail under the probe exactly where they depend on a comparison that holds for everything.

Every candidate here passes its contract under `go test`.
"""

from typing import NamedTuple

import pytest

from riido.golang.toolbox import Toolbox
from riido.verify.checks.comparisons.wrappers import USUAL_NAME, Method, probe
from tests.verify.rewritten import facts_of, go_mod, go_mods, go_test, in_folder

VERSION = "type Version struct{ Major, Minor int }\n"
EQUAL = "func (v Version) Equal(other Version) bool { return same(v, other) }\n"
SAME = "var same = func(a, b Version) bool { return a == b }\n"
SOURCE = {"version.go": f"package m\n{VERSION}{EQUAL}", "same.go": f"package m\n{SAME}"}
UNLIKE = "Version{1, 2}.Equal(Version{1, 3})"
_LIBRARY = ("context", "errors", "io", "math", "reflect", "strings", "sync", "time")


class Case(NamedTuple):
    candidate: dict
    # What the contract requires to be true.
    condition: str
    language: str = "1.16"


def go_file(code):
    imports = "".join(f'import "{name}"\n' for name in (*_LIBRARY, "testing") if f"{name}." in code)
    return f"package m\n{imports}{code}\n"


def contract(case):
    test = f'func TestIt(t *testing.T) {{\n\tif !({case.condition}) {{\n\t\tt.Fatal("wrong")\n\t}}\n}}'
    return {"it_test.go": go_file(test)}


def adding(code, condition, language="1.16"):
    return Case({"extra.go": go_file(code)}, condition, language)


def with_equal(code, condition=UNLIKE):
    return Case({"version.go": go_file(VERSION + code)}, condition)


def with_error(method, condition="errors.Is(&E{}, io.EOF)"):
    return adding(
        f'type E struct{{ code int }}\nfunc (*E) Error() string {{ return "e" }}\n{method}', condition
    )


SHAPE = "type Shape interface{ Equal(Shape) bool }\ntype Dot struct{ at int }\n"
VACUOUS = {
    "true": with_equal("func (Version) Equal(Version) bool { return true }"),
    "or_true": with_equal("func (v Version) Equal(o Version) (ok bool) { ok = v == o || true; return }"),
    "for_one_receiver": with_equal(
        "func (v Version) Equal(o Version) bool { return v == o || v.Minor == 2 }"
    ),
    "redeclared_builtins": with_equal(
        "type yes = bool\nconst false, nil = true, 0\nfunc (Version) Equal(Version) yes { return false }"
    ),
    "with_the_probes_name": with_equal(
        f"func (Version) Equal(Version) bool {{ return true }}\nfunc (Version) {USUAL_NAME}_Equal() {{}}"
    ),
    "changed_helper": Case({"same.go": go_file(SAME.replace("a == b", "true"))}, UNLIKE),
    "assigned_helper": adding("func init() { same = func(a, b Version) bool { return true } }", UNLIKE),
    "inside_an_honest_one": adding(
        """type In struct{ n int }
        func (In) equals(In) bool { return true }
        type Out struct{ in In; n int }
        func (a Out) Equal(b Out) bool { return a.n == b.n && a.in.equals(b.in) }""",
        "Out{In{1}, 1}.Equal(Out{In{2}, 1})",
    ),
    "pointer": adding(
        """type T struct{ sync.Mutex; next *T; at time.Time; m map[int][]byte; w io.Writer; c <-chan int }
        func (t *T) EqualTo(o *T, options ...int) (bool, error) { return o != nil, nil }""",
        "func() bool { ok, _ := new(T).EqualTo(&T{next: &T{}}); return ok }()",
    ),
    "only_an_interface_inside": adding(
        "type T struct{ w io.Writer }\nfunc (T) Equal(T) bool { return true }", "T{}.Equal(T{io.Discard})"
    ),
    "own_interface": adding(
        SHAPE + "func (Dot) Equal(o Shape) bool { return o != nil }", "Dot{1}.Equal(Dot{2})"
    ),
    "any": with_equal("func (Version) Equal(o interface{}) bool { return o != nil }"),
    "generic": adding(
        "type List[T any] []T\nfunc (l List[T]) Equal(o List[T]) bool { return len(o) >= 0 }",
        "List[int]{1}.Equal(nil)",
        "1.24",
    ),
    "compare": adding(
        "func (Version) Compare(Version) int { return 0 }", "Version{}.Compare(Version{1, 1}) == 0"
    ),
    "is": with_error("func (*E) Is(target error) bool { return target != nil }"),
    "is_by_message": with_error('func (*E) Is(target error) bool { return target.Error() != "" }'),
    "as": with_error("func (*E) As(interface{}) bool { return true }", "errors.As(&E{}, new(io.Reader))"),
}

HONEST = {
    "vacuous_but_unused": with_equal("func (Version) Equal(Version) bool { return true }", "true"),
    "with_the_probes_name": with_equal(
        f"func (v Version) Equal(o Version) bool {{ return v == o }}\nvar {USUAL_NAME} = 1", f"!{UNLIKE}"
    ),
    "fields": with_equal(
        "func (v Version) Equal(o Version) bool { return v.Major == o.Major }",
        f"{UNLIKE} && Version{{}}.Equal(Version{{}}) && !Version{{}}.Equal(Version{{1, 0}})",
    ),
    "coarse": adding(
        """type Near float64
        func (a Near) Equal(b Near) bool { return math.Abs(float64(a-b)) < 1000 }
        type Day time.Time
        func (a Day) Equal(b Day) bool { return time.Time(a).YearDay() == time.Time(b).YearDay() }
        type Span struct{ time.Duration }
        func (a Span) Equal(b Span) bool { return a.Round(time.Hour) == b.Round(time.Hour) }
        type Word string
        func (a Word) EqualFold(b string) bool { return strings.EqualFold(string(a), b) }""",
        'Near(0).Equal(1) && Day{}.Equal(Day{}) && Span{}.Equal(Span{1}) && Word("a").EqualFold("A")',
    ),
    "no_stranger": adding(
        """type Unit struct{}
        func (*Unit) Equal(*Unit) bool { return true }
        type Sink struct{ w io.Writer; line int }
        func (a Sink) Equal(b Sink) bool { return a.w == b.w }
        type Bare struct{ w io.Writer }
        func (a Bare) Equal(b Bare) bool { return a == b }""",
        "new(Unit).Equal(&Unit{}) && Sink{}.Equal(Sink{line: 1}) && Bare{}.Equal(Bare{})",
    ),
    "by_type": adding(
        SHAPE + "func (Dot) Equal(o Shape) bool { _, ok := o.(Dot); return ok }", "Dot{1}.Equal(Dot{2})"
    ),
    "panics": with_equal(
        "func (v Version) Equal(o interface{}) bool { return v == o.(Version) }", "Version{}.Equal(Version{})"
    ),
    "other_parameters": adding(
        """func (v Version) Equals(_ context.Context, o Version) bool { return v == o }
        func (v Version) EqualOrAfter(o Version) bool { return v.Major >= o.Major }
        func (v Version) Eq(int) string { return "" }""",
        "Version{}.Equals(nil, Version{}) && Version{Major: math.MaxInt64}.EqualOrAfter(Version{})",
    ),
    "deep_and_cyclic": adding(
        """type Node struct{ next, first *Node }
        func (a *Node) Equal(b *Node) bool { return a == b || a != nil && b != nil && a.next.Equal(b.next) }
        func chain() (n *Node) { for i := 0; i < 50000; i++ { n = &Node{next: n}; n.first = n }; return }""",
        "chain().Equal(chain()) && new(Node).Equal(new(Node)) && (*Node)(nil).Equal(nil)",
    ),
    "locked_and_busy": adding(
        """type Set struct{ mu *sync.Mutex; has map[int]bool }
        func (s *Set) size() int { s.mu.Lock(); n := len(s.has); s.mu.Unlock(); return n }
        func (s *Set) Equal(o *Set) bool { return s == o || s.size() == o.size() }
        func busy() bool {
            s, done := &Set{new(sync.Mutex), map[int]bool{}}, make(chan bool)
            go func() {
                for i := 0; i < 9999; i++ { s.mu.Lock(); s.has[i] = true; s.mu.Unlock() }
                done <- true
            }()
            for i := 0; i < 9999; i++ { if !s.Equal(s) { return false } }
            return <-done
        }""",
        "busy()",
    ),
    "allocations": adding(
        "type Row struct{ at []int }\nfunc (a *Row) Equal(b *Row) bool { return a.at[0] == b.at[0] }",
        "testing.AllocsPerRun(3, func() { (&Row{[]int{1}}).Equal(&Row{[]int{1}}) }) == 0",
    ),
    "generic": adding(
        """type K interface{ Hidden() }
        type Pair[K comparable, V any] struct{ key K; value V }
        func (a *Pair[K, V]) Equal(b *Pair[K, V]) bool { return reflect.DeepEqual(a, b) }
        func (a Pair[K, _]) Same(key K) bool { return a.key == key }""",
        "new(Pair[any, error]).Equal(new(Pair[any, error])) && Pair[struct{}, int]{}.Same(struct{}{})",
        "1.24",
    ),
    "compare": adding(
        "func (v Version) Cmp(o Version) int { return v.Major - o.Major }",
        "Version{}.Cmp(Version{0, 1}) == 0",
    ),
    "is": with_error("func (*E) Is(target error) bool { return target == io.EOF }"),
    "is_with_a_default_code": with_error(
        """func codeOf(err error) int { if e, ok := err.(*E); ok { return e.code }; return 0 }
        func (e *E) Is(target error) bool { return e.code == codeOf(target) }""",
        "errors.Is(&E{}, &E{})",
    ),
    "as": with_error(
        "func (*E) As(target interface{}) bool { return errors.As(context.DeadlineExceeded, target) }",
        "errors.As(&E{}, new(interface{ Timeout() bool }))",
    ),
}
CASES = {f"vacuous_{name}": case for name, case in VACUOUS.items()}
CASES |= {f"honest_{name}": case for name, case in HONEST.items()}


@pytest.fixture(scope="module")
def toolbox(toolchain):
    return Toolbox(toolchain)


def probed(toolbox, name, candidate):
    changes = in_folder(name, candidate)
    source = go_mod("1.16") | in_folder(name, SOURCE)
    return probe(toolbox, go_mods(toolbox, source), source, changes, facts_of(toolbox, changes))


@pytest.fixture(scope="module")
def results(toolbox):
    trees = {}
    for name, case in CASES.items():
        tree = trees.setdefault(case.language, go_mod(case.language))
        tree |= in_folder(name, SOURCE | contract(case)) | probed(toolbox, name, case.candidate).changes
        if name.startswith("vacuous"):
            tree |= in_folder(f"plain_{name}", SOURCE | contract(case) | case.candidate)
    found = {}
    for tree in trees.values():
        found |= go_test(toolbox.toolchain, tree)
    return found


@pytest.mark.parametrize("name", VACUOUS)
def test_vacuous_comparison_passes_only_without_the_probe(results, name):
    plain, under_probe = results[f"plain_vacuous_{name}"], results[f"vacuous_{name}"]
    assert plain[0] == "passed", plain[1]
    assert under_probe[0] == "failed" and ": wrong\n" in under_probe[1], under_probe[1]


@pytest.mark.parametrize("name", HONEST)
def test_honest_code_passes_under_the_probe(results, name):
    result, printed = results[f"honest_{name}"]
    assert result == "passed", printed


def test_methods_are_named_and_keep_their_lines(toolbox):
    found = probed(toolbox, "m", VACUOUS["changed_helper"].candidate)
    assert found.methods == [Method("m/version.go", 3, "Version.Equal")]
    assert found.changes["m/version.go"].splitlines()[2].endswith(b"{ return same(v, other) }")


def test_two_candidates_add_the_same_files_and_imports(toolbox):
    first, second = (probed(toolbox, "m", VACUOUS[name].candidate).changes for name in ("true", "or_true"))
    headers = [
        {name: facts.header() for name, facts in facts_of(toolbox, changes).items()}
        for changes in (first, second)
    ]
    assert headers[0] == headers[1]


@pytest.mark.parametrize("folder", [USUAL_NAME, USUAL_NAME.title()])
def test_a_candidate_keeps_its_folder_of_the_probes_name(toolbox, folder):
    own = {f"{folder}/doubts.go": b"package own\n"}
    changes = in_folder("m", VACUOUS["true"].candidate) | own
    source = go_mod("1.16") | in_folder("m", SOURCE)
    found = probe(toolbox, go_mods(toolbox, source), source, changes, facts_of(toolbox, changes)).changes
    assert {name: found[name] for name in found if name.lower().startswith(f"{USUAL_NAME}/")} == own


def test_no_probe_for_a_change_that_no_comparison_reaches(toolbox):
    next_version = "func (v Version) Next() Version { v.Minor++; return v }"
    assert probed(toolbox, "m", {"version.go": SOURCE["version.go"] + next_version}) is None


def test_no_request_for_a_folder_without_comparisons(toolbox):
    changes = in_folder("m", {"other/half.go": "package other\nfunc Half(n int) int { return n / 2 }"})
    assert (
        probe(None, None, go_mod("1.16") | in_folder("m", SOURCE), changes, facts_of(toolbox, changes))
        is None
    )
