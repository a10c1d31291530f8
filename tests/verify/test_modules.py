"""Tasks with several modules, a workspace, a vendor folder, and dependencies that may change."""

import os
import zipfile

import pytest

from riido.api import Verifier, lock_task
from riido.core.errors import Refusal
from riido.golang.modules import downloads, patterns
from riido.golang.modules.module_tree import ModuleTree, Root
from tests.samples import SOURCE, double, encoded, go, loose, make_task, patch
from tests.support import write

FACTOR = "example.com/Factor"
# `Of` is inlined, so a stale library would show.
VERSIONS = {"v1.0.0": 1, "v1.1.0": 2, "v1.2.0": 2}


def module(name, *lines, language="1.21"):
    return "\n".join([f"module example.com/{name}", f"go {language}", *lines, ""])


def app(version, *lines, language="1.21"):
    return module(
        "app", f"require {FACTOR} {version}", "replace example.com/lib => ../lib", *lines, language=language
    )


@pytest.fixture(scope="module")
def sums(toolchain, tmp_path_factory):
    """Serve the versions from a folder, and return the go.sum of each."""
    proxy = tmp_path_factory.mktemp("proxy")
    found = {}
    with pytest.MonkeyPatch.context() as patching:
        for name, value in {"GOPROXY": proxy.as_uri(), "GOPRIVATE": "", "GONOPROXY": ""}.items():
            patching.setenv(name, value)
        for version, factor in VERSIONS.items():
            texts = {
                "go.mod": module("Factor"),
                "f.go": go(f"func Of() int {{ return {factor} }}", package="factor"),
            }
            served = {
                "list": version,
                f"{version}.info": f'{{"Version": "{version}"}}',
                f"{version}.mod": texts["go.mod"],
            }
            folder = write(proxy / "example.com/!factor/@v", served)
            with zipfile.ZipFile(folder / f"{version}.zip", "w") as archive:
                for name, text in texts.items():
                    archive.writestr(f"{FACTOR}@{version}/{name}", text)
            found[version] = downloads.requirements(toolchain, module("user").encode(), [FACTOR])[1].decode()
        yield found


INFO = f"""func TestInfo(t *testing.T) {{
	info, _ := debug.ReadBuildInfo()
	wanted := []string{{"dep\\t{FACTOR}\\tv1.", "=>\\t../lib\\t(devel)", "-tags=extra\\n", "GOOS=linux\\n"}}
	for _, want := range wanted {{
		if !strings.Contains(info.String(), want) {{ t.Errorf("%q lacks %q", info, want) }}
	}}
}}"""
FOUR = "func TestFour(t *testing.T) { if Double(2) != 4 { t.Fail() } }"
NEEDS_LIB = "require example.com/lib v0.0.0"


@pytest.fixture(scope="module")
def base(sums):
    """A workspace of lib and tool, which has no sums. app stands alone, beside it."""
    return {
        "go.work": "go 1.21\n\nuse (\n\t./lib\n\t./tool\n)\n",
        "lib/go.mod": module("lib"),
        "lib/lib.go": go("func Times(a, b int) int { return a * b }", package="lib"),
        "lib/_shared/one.txt": go("const One = 1", package="lib"),
        "tool/go.mod": module("tool", f"require {FACTOR} v1.0.0"),
        "tool/tool.go": go("var One = lib.One * factor.Of()", "example.com/lib", FACTOR),
        "tool/tool_test.go": loose("func TestOne(t *testing.T) { if One != 1 { t.Fail() } }"),
        "app/go.mod": app("v1.0.0", NEEDS_LIB),
        "app/go.sum": sums["v1.0.0"],
        "app/app.go": go(
            "func Double(n int) int { return lib.Times(n, factor.Of()) }", "example.com/lib", FACTOR
        ),
        "unused/go.mod": module("unused"),
    }


@pytest.fixture(scope="module")
def solution(sums):
    return {"app/go.mod": app("v1.1.0", NEEDS_LIB, language="1.22"), "app/go.sum": sums["v1.1.0"]}


@pytest.fixture(scope="module")
def task(tmp_path_factory, base, solution):
    tests = go(f"{FOUR}\n\n{INFO}", "runtime/debug", "strings", "testing")
    folder = make_task(
        tmp_path_factory.mktemp("modules") / "task",
        source=base,
        contract={"app/app_test.go": f"//go:build extra\n\n{tests}"},
        reference=solution,
        mutable='["*.go", "*.txt", "/app/go.mod", "/app/go.sum", "/tool/*"]',
        settings='format = "off"\ntags = ["extra"]',
    )
    os.symlink("_shared/one.txt", folder / "source/lib/one.go")
    return lock_task(folder, runs=1)


def test_each_module_is_tested_in_its_own_surroundings(task):
    lock = task.lock
    assert (lock.build.modules, lock.build.workspace, lock.build.cgo) == (["app", "lib", "tool"], True, None)
    assert lock.required_tests == {
        "example.com/app": ["TestFour", "TestInfo"],
        "example.com/tool": ["TestOne"],
    }
    assert not lock.plain_because


@pytest.mark.parametrize(
    ("edits", "reason", "said"),
    [
        ({"app/go.mod": app("v1.1.0 // indirect", NEEDS_LIB)}, "tests_passed", ""),
        ({"unused/x.go": "package", "go.work.sum": "junk"}, "tests_passed", ""),
        (
            {"app/go.mod": app("v1.0.0", NEEDS_LIB, language="1.22"), "app/go.sum": "v1.0.0"},
            "tests_failed",
            "TestFour",
        ),
        ({"app/go.sum": "v1.0.0"}, "build_failed", "missing go.sum entry"),
        ({"app/go.mod": app("v1.1.0")}, "build_failed", "example.com/lib"),
        ({"app/go.mod": app("v1.2.0", NEEDS_LIB)}, "out_of_scope", "v1.2.0, which is not among"),
        ({"app/go.mod": app("v1.1.0", NEEDS_LIB, language="1.23")}, "out_of_scope", "1.23"),
        ({"app/go.mod": app("v1.1.0", NEEDS_LIB, "godebug panicnil=1")}, "out_of_scope", "panicnil"),
        ({"app/go.mod": app("v1.1.0", NEEDS_LIB).replace("go 1.21\n", "")}, "out_of_scope", "go line"),
        ({"app/go.mod": app("v1.1.0", f"replace {FACTOR} => ../unused")}, "out_of_scope", "../unused"),
        ({"app/go.mod": "modul"}, "out_of_scope", "refuses"),
        ({"tool/go.mod": module("tool")}, "out_of_scope", "may not change"),
        ({"go.work": "go 1.21\n\nuse ./lib\n"}, "out_of_scope", "may not change"),
        ({"lib/_shared/one.txt": go("const One = 2", package="lib")}, "tests_failed", "TestOne"),
        (
            {"lib/_shared/one.txt": loose("const One = 1; var _ unsafe.Pointer", "lib")},
            "guarded_construct",
            "lib/one.go",
        ),
    ],
)
def test_a_candidate_is_judged(task, base, solution, sums, edits, reason, said):
    with_sums = {name: sums.get(text, text) for name, text in edits.items()}
    verdict = Verifier(task).verify(patch(solution | with_sums, base))
    assert verdict.reason == reason, verdict.diagnostics
    assert said in "".join(map(str, verdict.diagnostics))


def test_a_reference_may_change_vendor_with_go_mod(tmp_path):
    def vendored(version):
        return {
            "go.mod": module("twice", f"require {FACTOR} {version}"),
            "vendor/modules.txt": f"# {FACTOR} {version}\n## explicit; go 1.21\n{FACTOR}\n",
            f"vendor/{FACTOR}/go.mod": module("Factor"),
            f"vendor/{FACTOR}/f.go": f"package factor\nfunc Of( ) int {{ return {VERSIONS[version]} }}\n",
        }

    base = SOURCE | vendored("v1.0.0") | {"twice.go": double(result="n * factor.Of()", imports=[FACTOR])}
    folder = make_task(
        tmp_path / "task", source=base, reference=vendored("v1.1.0"), mutable='["/*.go", "go.mod"]'
    )
    verifier = Verifier(lock_task(folder, runs=1, compare_paths=False))
    assert verifier.verify(patch(vendored("v1.1.0"), base)).reason == "tests_passed"
    own_copy = {f"vendor/{FACTOR}/f.go": go("func Of() int { return 2 }", package="factor")}
    assert verifier.verify(patch(own_copy, base)).reason == "out_of_scope"


def test_a_stand_in_uses_a_vendor_folder_from_before_modules(tmp_path):
    base = {"twice.go": double(result="n"), "vendor/old.org/two/two.go": go("const Two = 2", package="two")}
    right = {"twice.go": double(result="n * two.Two", imports=["old.org/two"])}
    origin = 'path = "source"\ngo_mod = "module example.com/twice"'
    folder = make_task(tmp_path / "task", source=base, reference=right, origin=origin)
    assert lock_task(folder, runs=1, compare_paths=False).lock.required_tests


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"source": SOURCE | {"go.work": "go 1.21\nuse .\nuse ../other\n"}}, "go.work uses ../other"),
        ({"source": SOURCE | {"go.work": "us ."}}, "go.work is not valid"),
        (
            {"source": {"sub/go.mod": app("v1.0.0", NEEDS_LIB)}, "origin": 'path = "source/sub"'},
            'Write `path = "source"` and add `packages = ["./sub/..."]`',
        ),
        ({"source": {"sub/go.mod": module("sub")}, "settings": 'packages = ["./other"]'}, "lie in no module"),
    ],
)
def test_a_layout_that_go_cannot_load_is_refused(tmp_path, parts, said):
    with pytest.raises(Refusal) as refused:
        lock_task(make_task(tmp_path / "task", **parts))
    assert refused.value.code == "invalid_module"
    assert said in f"{refused.value.message} {refused.value.remedy}"


WORKSPACE = Root("work", is_workspace=True)


@pytest.mark.parametrize(
    ("given", "asked"),
    [
        (["./a/x", "./a/b/..."], {Root("a"): ["./x"], Root("a/b"): ["./..."]}),
        (["./a/..."], {Root("a"): ["./..."]}),
        (["./work/..."], {WORKSPACE: ["./in/..."]}),
        (["./work/out", "./work/in/p..."], {Root("work/out"): ["./."], WORKSPACE: ["./in/p..."]}),
    ],
)
def test_patterns_go_to_the_module_that_holds_them(toolchain, given, asked):
    texts = {f"{folder}/go.mod": "module m\n" for folder in ("a", "a/b", "work/in", "work/out")}
    tree = ModuleTree.of(toolchain, encoded(texts | {"work/go.work": "use ./in\n"}))
    assert patterns.by_root(tree, patterns.modules_named(tree, given), given, uses_go_work=True) == asked


@pytest.mark.parametrize(
    ("language", "listed", "is_used"),
    [("1.13", "# a v1\n", False), ("1.14", None, True), ("1.22", "## workspace\n", False)],
)
def test_vendor_is_used_as_go_uses_it(toolchain, language, listed, is_used):
    texts = {"go.mod": module("m", language=language), "vendor/a/a.go": "", "vendor/modules.txt": listed}
    assert ModuleTree.of(toolchain, encoded(texts)).uses_vendor(Root("")) == is_used
