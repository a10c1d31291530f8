"""Honest code gets the result that the pinned `go test` gives, whatever the module uses."""

import platform
import random

import pytest

from riido.api import Verifier, lock_task
from riido.golang.modules import downloads
from riido.patch.apply import apply
from riido.patch.diffs import diff
from tests.differential.mutation import mutants_of
from tests.differential.oracle import agrees, describe, go_test
from tests.samples import SOURCE, double, encoded, go, make_task

HUMANIZE = "github.com/dustin/go-humanize"
HUMANIZE_GO_MOD = "h1:hc1CvRkJMsgxqjmjMQF3QNRAZBwY8AXBAzKYoSX9sFI="
PUBLISHED = {
    HUMANIZE: (
        "v1.1.0",
        "h1:dbKTrvD0klcbBV/h4AWJdMuZogJACoMlvWIWZ5b2xWg=",
        ["bytes.go", "comma.go", "english/words.go", "ftoa.go"],
    ),
    "github.com/hashicorp/go-version": (
        "v1.7.0",
        "h1:5tqGy27NaOTB8yJKUZELlFAS/LTKJkrmONwQKeRZfjY=",
        ["constraint.go", "version.go"],
    ),
}
ASSEMBLY = {"x86_64": "MOVQ $7, ret+0(FP)", "aarch64": "MOVD $7, R0\n\tMOVD R0, ret+0(FP)"}[
    platform.machine()
]


@pytest.mark.parametrize("module", PUBLISHED)
@pytest.mark.slow
def test_mutants_of_a_real_module(toolchain, tmp_path, module):
    version, checksum, names = PUBLISHED[module]
    tree, chance = downloads.module_tree(toolchain, module, version, checksum), random.Random(2027)
    broken = tree | {names[0]: tree[names[0]] + b"\nvar broken = undefined\n"}
    folder = make_task(
        tmp_path / "task",
        source=broken,
        contract={},
        reference=tree,
        mutable='["*.go"]',
        settings='format = "off"',
    )
    verifier = Verifier(lock_task(folder))
    mutants = chance.sample([each for name in names for each in mutants_of(tree, name)], 8)
    outcomes = set()
    for mutant in [*mutants, None]:
        changed = mutant.apply(tree) if mutant else tree
        verdict, answer = verifier.verify(diff(broken, changed)), go_test(toolchain, changed, seconds=20)
        assert agrees(verdict, answer), f"{mutant}: {describe(verdict)}, but go test {answer}"
        outcomes.add(answer.outcome)
    assert outcomes >= {"passes", "fails"}


def check(condition, *imports, name="TestIt", package="twice", first=""):
    return go(
        f"{first}\n\nfunc {name}(t *testing.T) {{\n\tif !({condition}) {{\n\t\tt.Fail()\n\t}}\n}}",
        "testing",
        *imports,
        package=package,
    )


EVERYTHING = SOURCE | {
    "go.mod": SOURCE["go.mod"]
    + "\ngodebug panicnil=1\n"
    + "\nrequire (\n\texample.com/near v0.0.0\n\tgithub.com/dustin/go-humanize v1.1.0\n)\n\nreplace example.com/near => ./near\n",
    "go.sum": f"{HUMANIZE} v1.1.0 {PUBLISHED[HUMANIZE][1]}\n{HUMANIZE} v1.1.0/go.mod {HUMANIZE_GO_MOD}\n",
    "near/go.mod": "module example.com/near\n\ngo 1.18\n",
    "near/near.go": go("func Count() int { return 3 }", package="near"),
    "near/near_test.go": "package near\n",
    "deps_test.go": check(
        'humanize.Ordinal(near.Count()) == "3rd"',
        "example.com/near",
        "github.com/dustin/go-humanize",
        name="TestDependencies",
    ),
    "debug_test.go": check(
        "recovered() == nil",
        name="TestOldDefaults",
        first="func recovered() (r any) {\n\tdefer func() { r = recover() }()\n\tpanic(nil)\n}",
    ),
    "export_test.go": "package twice\n\nvar Exported = 4\n",
    "outer_test.go": check(
        "user.Four() == twice.Exported",
        "example.com/twice",
        "example.com/twice/internal/user",
        name="TestThroughAUser",
        package="twice_test",
    ),
    "internal/user/user.go": go(
        "func Four() int { return twice.Double(2) }", "example.com/twice", package="user"
    ),
    "example_test.go": go(
        'func ExampleDouble() {\n\tfmt.Println(Double(4))\n\t// Output: 8\n}\n\nfunc Example_unordered() {\n\tfmt.Println("b\\na")\n\t// Unordered output:\n\t// a\n\t// b\n}\n\nfunc Example_silent() {}',
        "fmt",
    ),
    "fuzz_test.go": go(
        "func FuzzDouble(f *testing.F) {\n\tf.Add(1)\n\tf.Fuzz(func(t *testing.T, n int) {\n\t\tif Double(n) != n+n {\n\t\t\tt.Fail()\n\t\t}\n\t})\n}\n\nfunc BenchmarkDouble(b *testing.B) { b.Fail() }",
        "testing",
    ),
    "testdata/fuzz/FuzzDouble/stored": "go test fuzz v1\nint(5)\n",
    "main.v2/main_test.go": go(
        'var ready bool\n\nfunc TestMain(m *testing.M) {\n\tready = true\n\tm.Run()\n}\n\nfunc TestSubtests(t *testing.T) {\n\tfor _, name := range []string{"a b", "a b", "", "x/y", "é,\\x00"} {\n\t\tt.Run(name, func(t *testing.T) { t.Parallel() })\n\t}\n}\n\nfunc TestAgain(t *testing.T) {\n\tout, err := exec.Command(os.Args[0], "-test.run=^TestSubtests$").Output()\n\tif !ready || err != nil || string(out) != "PASS\\n" {\n\t\tt.Fatal(err, string(out))\n\t}\n}',
        "os",
        "os/exec",
        "testing",
        package="main",
    ),
    "main.v2/main.go": "package main\n\nfunc main() {}\n",
    "assets/assets.go": go("//go:embed pages\nvar Pages embed.FS", "embed", package="assets"),
    "assets/pages/a.txt": "a",
    "assets/pages/.hidden": "h",
    "assets/testdata/in.txt": "data",
    "assets/assets_test.go": check(
        'len(must(Pages.ReadDir("pages"))) == 1 && string(must(os.ReadFile("testdata/in.txt"))) == "data" && len(must(os.ReadFile("../LICENSE"))) > 0 && must(time.LoadLocation("Asia/Seoul")) != nil && testing.Testing()',
        "os",
        "time",
        package="assets",
        first="func must[T any](value T, _ error) T { return value }",
    ),
    "outside/only_test.go": check(
        'text == "beside"', package="outside_test", first="//go:embed notice.tmpl\nvar text string"
    ).replace("import (", 'import (\n\t_ "embed"'),
    "outside/notice.tmpl": "beside",
    "fast/fast.go": "package fast\n\nfunc Seven() int\n",
    "fast/fast.s": f'#include "textflag.h"\n\nTEXT ·Seven(SB), NOSPLIT, $0-8\n\t{ASSEMBLY}\n\tRET\n',
    "fast/fast_test.go": check("Seven() == 7", package="fast"),
}


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go") / "everything"
    return lock_task(make_task(folder, source=EVERYTHING, mutable='["/twice.go", "/assets/pages/"]'))


@pytest.mark.parametrize(
    ("edits", "status"),
    [
        ({"twice.go": double()}, "accepted"),
        ({"twice.go": double(result="2*n + n/5%2")}, "rejected"),
        ({"twice.go": double(), "assets/pages/b.txt": "b"}, "rejected"),
        ({"twice.go": double(), "assets/pages/_b.txt": "b", "assets/pages/a.txt": "new"}, "accepted"),
    ],
)
def test_every_feature_of_a_module(toolchain, everything, edits, status):
    assert everything.lock.excluded_tests == {}
    patch = diff(encoded(EVERYTHING), encoded(EVERYTHING | edits))
    verdict = Verifier(everything).verify(patch)
    answer = go_test(toolchain, apply(encoded(EVERYTHING), patch) | everything.contract)
    assert (verdict.status, verdict.terminal_passes) == (status, answer.passes)
    assert agrees(verdict, answer)


def test_a_replaced_module_is_a_build_input(everything):
    edits = {"twice.go": double(), "near/near.go": "package near\n"}
    assert (
        Verifier(everything).verify(diff(encoded(EVERYTHING), encoded(EVERYTHING | edits))).reason
        == "out_of_scope"
    )
