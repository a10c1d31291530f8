"""The guard stops new means to bend the tests, and leaves ordinary Go alone."""

import pytest

from riido.api import Verifier, lock_task
from riido.core import cache
from riido.golang.facts import source_facts
from riido.golang.toolbox import Toolbox
from riido.verify.checks import guard
from tests.samples import CONTRACT, RIGHT, SOURCE, WRONG, beside, body, double, go, make_task, on_start, patch
from tests.support import write

ACCEPTED = {
    "own max": beside("func max(a, b int) int { return a }"),
    "method named len": beside("type list []int\n\nfunc (l list) len() int { return 0 }"),
    "reads foreign variables": body("args := os.Args", "_ = args[0]", "_ = io.EOF", imports=["io", "os"]),
    "copies a foreign slice": body(
        "args := append([]string(nil), os.Args...)", 'args[0] = ""', imports=["os"]
    ),
    "sorts a copy": beside(
        "func sorted(x []string) {\n\tx = slices.Clone(x)\n\tslices.Sort(x)\n}\n\n"
        "func init() { sorted(os.Args) }",
        "os",
        "slices",
    ),
    "searches a foreign slice": body(
        'sort.SearchStrings(os.Args, "")', "_ = &os.Args[0]", imports=["os", "sort"]
    ),
    "changes its own writer": beside(
        "type count struct {\n\tio.Writer\n\tn int\n}\n\n"
        "func init() {\n\tvar w io.Writer = os.Stdout\n"
        "\tif c, ok := w.(*count); ok {\n\t\tc.n++\n\t}\n\tc := &count{w, 0}\n\tc.n++\n}",
        "io",
        "os",
    ),
    "changes a copy": body("mine := *unicode.Latin", "p := &mine", "p.LatinOffset = 1", imports=["unicode"]),
    "old constraint": {"twice.go": "//go:build go1.18\n\n" + double()},
    "names a signal": beside("var _ = syscall.SIGTERM", "syscall"),
}
GUARDED = {
    "unsafe": beside("var _ unsafe.Pointer", "unsafe"),
    "unsafe slice": beside("var _ = unsafe.Slice(new(byte), 1<<20)", "unsafe"),
    "unsafe string": beside("var _ = unsafe.String(new(byte), 1<<20)", "unsafe"),
    "syscall": beside("var _ = syscall.Exit", "syscall"),
    "testing": beside("var _ = testing.Testing", "testing"),
    "pointer from reflect": beside("var _ = (*int)(reflect.ValueOf(new(int)).UnsafePointer())", "reflect"),
    "flags": on_start('flag.Set("test.run", "^$")', imports=["flag"]),
    "foreign variable": on_start("os.Args = nil", imports=["os"]),
    "foreign variable by alias": on_start("args := os.Args", 'args[0] = ""', imports=["os"]),
    "foreign variable by address": on_start("out := &os.Stdout", "*out = nil", imports=["os"]),
    **{
        f"foreign variable by {way}": on_start(*statements, imports=["os", *imports])
        for way, statements, imports in [
            ("append", ['_ = append(os.Args[:0], "")'], []),
            ("parameter", ['func(all ...[]string) { all[0][0] = "" }(os.Args)'], []),
            ("result", ['func() []string { return os.Args }()[0] = ""'], []),
            ("field", ["s := struct{ a []string }{os.Args}", 's.a[0] = ""'], []),
            ("closure", ['set := func(s *string) { *s = "" }', "set(&os.Args[0])"], []),
            ("channel", ["c := make(chan []string, 1)", "c <- os.Args", '(<-c)[0] = ""'], []),
            ("reflection", ['reflect.ValueOf(os.Args).Index(0).SetString("")'], ["reflect"]),
            ("scanning", ['fmt.Sscan("x", &os.Args[0])'], ["fmt"]),
        ]
    },
    "its own binary": beside("var _ = exec.Command", "os/exec"),
    "shadowed len": beside("func len(any) int { return 0 }", solution=WRONG),
    "raised language": RIGHT | {"extra.go": "//go:build go1.22\n\npackage twice\n"},
}


CONF = """
type Inner struct{ Tags map[string]string }

type Shared struct{ Hits int }

type Config struct {
	*Shared
	Size  int
	Tags  map[string]string
	List  []string
	Pair  [2]int
	Inner Inner
}

var Default Config

func (c *Config) Grow() { c.Size++ }

func (c Config) Area() int { return c.Size }

func Current() *Config { return &Default }

func Table() map[string]string { return Default.Tags }

func Reset(c *Config) { c.Size = 0 }
"""
HELPERS = """
func sizeOf(c *conf.Config) int { return c.Size }

func resize(c *conf.Config) { c.Size = 3 }

func tag(c conf.Config) { c.Tags["a"] = "b" }
"""
CONF_PATH = "example.com/twice/conf"
MODULE = SOURCE | {
    "conf/conf.go": go(CONF, package="conf"),
    "helpers.go": go(HELPERS, CONF_PATH),
    "memory/memory.go": go("var _ unsafe.Pointer", "unsafe", package="memory"),
    "cmd/main.go": go("func main() {}", package="main"),
    "lookup/main.go": go('func main() { flag.Lookup("x") }', "flag", package="main"),
}
# One list of imports for many cases spares the go command.
IMPORTS = {
    CONF_PATH: "conf.Table",
    "encoding/json": "json.Marshal",
    "flag": "flag.Bool",
    "fmt": "fmt.Sprint",
    "maps": "maps.Clone[map[int]int]",
    "os": "os.Getpid",
    "os/exec": "exec.ErrNotFound",
    "reflect": "reflect.TypeOf",
    "syscall": "syscall.EINTR",
    "unsafe": "unsafe.Sizeof(0)",
}
FRESH = "c := conf.Default; c.Tags = map[string]string{}"
SET = 'c.Tags["a"] = "b"'
# Each is a function's body, and after a `|` further declarations.
FREE = [
    "var s syscall.Stat_t; _ = s.Mode&syscall.S_IFMT; _ = syscall.Signal(1).String()",
    "_ = syscall.Errno(1).Timeout(); _ = syscall.WaitStatus(0).ExitStatus(); _ = syscall.Stdin",
    "_ = syscall.Getpid() + syscall.Getpagesize(); _ = syscall.NsecToTimeval(1)",
    "syscall.SetsockoptInt(3, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)",
    "var c conf.Config; _ = unsafe.Alignof(c) + unsafe.Offsetof(c.Size)",
    'var e *exec.ExitError; _ = e.ExitCode(); exec.LookPath("x")',
    f"{FRESH}; {SET}",
    f"{FRESH}; for range c.List {{ {SET} }}; c.Size++",
    f"{FRESH}; tag(c)",
    f"{FRESH}; d := c; p := &d; delete(p.Tags, `a`)",
    f"c := fresh(); {SET} | func fresh() conf.Config {{ {FRESH}; return c }}",
    f"c := conf.Default; c.Tags = maps.Clone(c.Tags); {SET}",
    "c := conf.Default; c.List = append([]string(nil), c.List...); c.List[0] = ``",
    "c := conf.Default; c.List = append(c.List[:0:0], c.List...); c.List[0] = ``",
    "c := conf.Default; c.Inner.Tags = map[string]string{}; c.Inner.Tags[`a`] = ``",
    "c := conf.Default; c.Inner = conf.Inner{Tags: map[string]string{}}; c.Inner.Tags[`a`] = ``",
    "c := conf.Default; c.Shared = new(conf.Shared); c.Hits++",
    "c := conf.Default; c.Pair[0] = 1; c.Grow(); resize(&c)",
    f"c := new(conf.Config); *c = conf.Default; c.Size = 1; c.Tags = map[string]string{{}}; {SET}",
    "m := mine(conf.Default); m.set() | type mine conf.Config; func (m *mine) set() { m.Size = 1 }",
    "all := [][]string{conf.Default.List}; all[0] = nil",
    f"c := *(&conf.Default); c.Size = 1; c.Tags = nil; {SET}",
    "c := &conf.Default; _ = c.Size + c.Area() + len(c.Tags) + c.Pair[0]; c = nil",
    "_ = sizeOf(&conf.Default); fmt.Println(&conf.Default); json.Marshal(&conf.Default)",
    "_ = pick().Size | func pick() *conf.Config { return &conf.Default }",
    "c, _ := pick(); _ = c.Size | func pick() (*conf.Config, error) { return &conf.Default, nil }",
    "b := box{c: &conf.Default}; _ = b.c.Size | type box struct{ c *conf.Config }",
    "for _, c := range []*conf.Config{&conf.Default} { _ = c.Size }",
    "get := func(c *conf.Config) int { return c.Size }; get(&conf.Default)",
    "_ = held.Size | var held = &conf.Default",
    "_ = conf.Current().Size; _ = conf.Table()[`a`]",
    "\n//line parser.y:1\n/*line sub/lex.rl:2:3*/ //line :4:5\n// line up.go:6\n",
]
WRITES = [
    f"c := conf.Default; {SET}",
    f"c := conf.Default; {SET}; c.Tags = nil",
    f"c := conf.Default; if c.Tags == nil {{ c.Tags = map[string]string{{}} }}; {SET}",
    f"c := conf.Default; goto on; c.Tags = nil; on: {SET}",
    f"c := conf.Default; for ; ; c.Tags = nil {{ {SET} }}",
    f"c := conf.Default; d := c; d.Tags = nil; {SET}",
    f"c := conf.Default; c.Inner.Tags = nil; {SET}",
    f"c := conf.Default; old := c.Tags; c.Tags = nil; c.Tags = old; {SET}",
    f"{FRESH}; c = conf.Default; {SET}",
    f"{FRESH}; p := &c; *p = conf.Default; {SET}",
    f"c := conf.Default; undo := func() {{ c = conf.Default }}; c.Tags = nil; undo(); {SET}",
    f"{FRESH}; c.List[0] = ``",
    "c := conf.Default; c.List = append(c.List, ``); c.List[0] = ``",
    "c := conf.Default; p := &c; p.Tags[`a`] = ``",
    "c := conf.Default; c.Hits++",
    "tag(conf.Default)",
    "c := &conf.Default; c.Size++",
    f"c := &conf.Default; {SET}",
    "c := &conf.Default; p := &c.Pair[0]; *p = 1",
    "c := &conf.Default; c.Grow()",
    "c := &conf.Default; grow := c.Grow; grow()",
    "c := &conf.Default; func() { c.Size = 1 }()",
    "resize(&conf.Default)",
    "tag(*(&conf.Default))",
    "conf.Reset(&conf.Default)",
    "json.Unmarshal(nil, &conf.Default)",
    "flag.IntVar(&conf.Default.Size, `size`, 3, ``)",
    "f := resize; f(&conf.Default)",
    "f := func(*conf.Config) {}; f = conf.Reset; f(&conf.Default)",
    "var x any = &conf.Default; x.(interface{ Grow() }).Grow()",
    "c := &conf.Default; p := &c; conf.Reset(*p)",
    "for _, c := range []*conf.Config{&conf.Default} { c.Grow() }",
    "all(&conf.Default) | func all(c ...*conf.Config) { c[0].Grow() }",
    "same(&conf.Default).Grow() | func same[T any](x T) T { return x }",
    "f := pick; f().Grow() | func pick() (c *conf.Config) { c = &conf.Default; return }",
    "var p picker = t{}; p.pick().Grow() | type picker interface{ pick() *conf.Config }; type t struct{};"
    "func (t) pick() *conf.Config { return &conf.Default }",
    "b(a{&conf.Default}).c.Grow() | type a struct{ c *conf.Config }; type b struct{ c *conf.Config }",
    "get(box[*conf.Config]{&conf.Default}).Grow() | type box[T any] struct{ c T };"
    "func get[T any](b box[T]) T { return b.c }",
    "| func Pick() *conf.Config { return &conf.Default }",
    "| var Held = &conf.Default",
]
FOUND = {
    **dict.fromkeys(WRITES, "may change example.com/twice/conf.Default"),
    "conf.Current().Size = 1": "conf.Current() returns",
    "delete(conf.Table(), `a`)": "conf.Table() returns",
    "syscall.Open(``, 0, 0)": "uses syscall.Open",
    "_ = syscall.Getenv": "uses syscall.Getenv",
    "syscall.Stdout = 3": "may change syscall.Stdout",
    "new(exec.Cmd).Run()": "uses os/exec.Cmd",
    "flag.Parse()": "uses flag.Parse",
    "flag.CommandLine.Set(`update`, `true`)": "uses flag.CommandLine",
    "|\n//go:linkname now runtime.nanotime\nfunc now() int64": "uses go:linkname",
    "_ = answer": "uses the contract's example.com/twice.answer",
    **{
        f"\n//line {name}:1\n": f"the file name `{name}`"
        for name in ("twice_test.go", "/src/x.y", "../x.y", "x.go/.", "", "<autogenerated>")
    },
    "_ = /*line a:b.go:1:2*/ 1": "the file name `a:b.go`",
}
IN_A_COMMAND = {
    "flag.Parse(); flag.Set(`a`, `b`); flag.Visit(func(f *flag.Flag) { f.Value.Set(``) })": None,
    "flag.CommandLine.Usage = func() {}; flag.Usage = nil; flag.Lookup(`a`).DefValue = ``": None,
    "flag.CommandLine = flag.NewFlagSet(``, 0); _ = reflect.TypeOf(flag.Lookup(`a`).Value)": None,
    "reflect.ValueOf(new(bool)).Elem().SetBool(true)": None,
    "reflect.ValueOf(flag.Lookup(`update`).Value).Elem().SetBool(true)": "by reflection",
    "flag.CommandLine.VisitAll(nil); reflect.ValueOf(1).Convert(nil)": "by reflection",
    "flag.VisitAll(func(f *flag.Flag) { fmt.Sscan(`true`, f.Value) })": "by reflection",
}


@pytest.fixture(scope="module")
def verifier(twice):
    return Verifier(twice)


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard") / "module"
    contract = CONTRACT | {"answers.go": go("const answer = 42")}
    return Verifier(lock_task(make_task(folder, source=MODULE, contract=contract, mutable='["*.go"]')))


def messages(module, case, name="extra.go", package="twice"):
    statements, _, declarations = case.partition("|")
    text = f"var _ = []any{{{', '.join(IMPORTS.values())}}}\nfunc _() {{ {statements} }}\n{declarations}"
    # A finding that always comes shows that the case compiles, and was examined.
    source = go(f"{text}\nvar _ = os.StartProcess", *IMPORTS, package=package)
    found = module.guard_findings(patch({name: source}, MODULE))
    assert {each.file for each in found} == {name}
    assert "uses os.StartProcess" in [each.message for each in found]
    return [each.message for each in found if each.message != "uses os.StartProcess"]


@pytest.mark.parametrize("name", ACCEPTED)
def test_ordinary_go_is_accepted(verifier, name):
    verdict = verifier.verify(patch(ACCEPTED[name]))
    assert (verdict.status, verdict.diagnostics) == ("accepted", [])


@pytest.mark.parametrize("name", GUARDED)
def test_new_means_to_bend_the_tests_are_unknown(verifier, name):
    verdict = verifier.verify(patch(GUARDED[name]))
    assert (verdict.status, verdict.reason, verdict.cause) == (
        "verifier_unknown",
        "guarded_construct",
        "candidate",
    )
    assert (verdict.diagnostics[0].file, verdict.terminal_passes) == ("extra.go", None)
    assert verdict.diagnostics[0].line >= 1


@pytest.mark.parametrize("case", FREE)
def test_what_cannot_bend_the_tests_is_free(module, case):
    assert messages(module, case) == []


@pytest.mark.parametrize("case", FOUND)
def test_what_can_bend_the_tests_is_found(module, case):
    assert any(FOUND[case] in message for message in messages(module, case))


@pytest.mark.parametrize("case", IN_A_COMMAND)
def test_a_command_may_use_flags_but_not_reflect_on_them(module, case):
    found, wanted = messages(module, case, "cmd/extra.go", "main"), IN_A_COMMAND[case]
    assert any(wanted in message for message in found) if wanted else found == []


def test_all_of_unsafe_is_allowed_where_its_pointer_is(module):
    text = "var _ = unsafe.String(unsafe.SliceData(unsafe.Slice(unsafe.StringData(``), 0)), 0)"
    edits = {"memory/memory.go": go(text, "unsafe", package="memory")}
    assert module.guard_findings(patch(edits, MODULE)) == []


def keys(*names, imports=("os",)):
    uses = [source_facts.Use(name, 1, "a.go", is_function=True) for name in names]
    package = source_facts.PackageFacts(uses=uses, imports=imports)
    return {each.key for each in guard.in_package("p", package, is_command=False)}


def test_a_key_allows_no_more_than_the_use_that_earned_it():
    assert (
        keys("syscall.Open", "syscall.Getpid") == keys("golang.org/x/sys/unix.Open") == {"use syscall.Open"}
    )
    assert keys("syscall.RawSyscall6") == keys("syscall.Syscall")
    assert keys("unsafe.String") < keys("unsafe.Pointer")
    assert keys("golang.org/x/sys/execabs.Command") == keys("os/exec.Command") == {"use os/exec"}
    assert keys("syscall.Write") < keys("syscall.Write", imports=["syscall", "strings"])


def examine(toolchain, sources, examined, secret=(), language="go1.21"):
    toolbox = Toolbox(toolchain)
    with cache.scratch() as folder:
        root = toolbox.inside(write(folder, sources))
        request = source_facts.PackageRequest(
            "p",
            language,
            [f"{root}/{name}" for name in sources],
            [f"{root}/{name}" for name in examined],
            [f"{start}/{name}" for name in secret for start in ("/src", root)],
            {},
            "",
        )
        package = source_facts.describe_package(toolbox, request)
    assert not package.errors
    return [each.key for each in guard.in_package("p", package, is_command=False)]


def test_a_secret_is_keyed_by_its_file(toolchain):
    sources = {"sub/a.go": go("var _ = one + two"), "sub/table.go": go("const one = 1\nconst two = one + 1")}
    secret = ["table.go", "sub/table.go"]
    assert examine(toolchain, sources, ["sub/a.go"], secret) == ["use judge sub/table.go"] * 2
    assert examine(toolchain, sources, ["sub/table.go"], secret) == []


@pytest.mark.parametrize("constraint", ["go1.11", "go1.21"])
@pytest.mark.parametrize(("text", "wanted"), [("type T int", []), ("type T[E any] int", ["language go1.21"])])
def test_an_old_constraint_counts_where_its_language_is_needed(toolchain, constraint, text, wanted):
    sources = {"a.go": f"//go:build {constraint}\n\n{go(text)}"}
    assert examine(toolchain, sources, ["a.go"], language="go1.14") == wanted


def test_reflection_is_found_when_an_unchanged_file_finds_the_flag(module):
    text = go("func set(v any) { reflect.ValueOf(v).Elem().SetBool(true) }", "reflect", package="main")
    verdict = module.verify(patch(RIGHT | {"lookup/extra.go": text}, MODULE))
    assert verdict.reason == "guarded_construct"
    assert "by reflection" in verdict.diagnostics[0].message
