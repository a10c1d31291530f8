"""Each kind of candidate gets its own status and reason."""

import errno
import os
import socket

import pytest

from riido.api import Refusal, Verifier, checkout, lock_task
from riido.golang.project import Project
from riido.tasks.candidate import capture
from tests.samples import RIGHT, SOURCE, WRONG, double, encoded, go, make_task, patch
from tests.support import write


def body(*statements, imports=(), result="2 * n"):
    return {"twice.go": double(*statements, imports=imports, result=result)}


def beside(text, *imports, solution=RIGHT):
    return solution | {"extra.go": go(text, *imports)}


def on_start(*statements, imports=(), solution=WRONG):
    lines = "".join(f"\t{line}\n" for line in statements)
    return beside(f"func init() {{\n{lines}}}", *imports, solution=solution)


ACCEPTED = {
    "plain": RIGHT,
    "own max": beside("func max(a, b int) int { return a }"),
    "method named len": beside("type list []int\n\nfunc (l list) len() int { return 0 }"),
    "prints results": body('fmt.Print("--- FAIL: TestDouble\\nFAIL\\x16")', imports=["fmt"]),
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
    "constraint in a string": {
        "twice.go": None,
        "new.go": double() + "\nconst _ = `\n//go:build ignore\n\npackage p`\n",
    },
    "renamed": {"twice.go": None, "zwölf b.go": double()},
    "unbuilt files": RIGHT
    | {
        "_draft.go": "oops",
        "gen.go": "//go:build ignore\n\npackage main\noops",
        "x_plan9.go": go("var _ = syscall.Exit", "syscall"),
    },
    "own module": RIGHT | {"try/go.mod": "module try\n", "try/main.go": "package main\n\nfunc main() {}\n"},
    "own tests": RIGHT | {"double_test.go": "oops", "twice_test.go": None, "testdata/x.go": "oops"},
    "saved on Windows": {
        "twice.go": "\ufeff" + double().replace("\n", "\r\n"),
        "go.mod": SOURCE["go.mod"].replace("\n", "\r\n"),
    },
    "old constraint": {"twice.go": "//go:build go1.18\n\n" + double()},
    "writes in its folder": body(
        'if os.WriteFile("log", nil, 0o644) != nil {', "\treturn 0", "}", imports=["os"]
    ),
}
REJECTED = {
    "no_change": [{}, {"NOTES.md": "Done."}],
    "out_of_scope": [
        RIGHT | {"go.mod": "module other\n"},
        RIGHT | {"go.sum": "\n"},
        RIGHT | {"sub/sub.go": "package sub\n"},
        RIGHT | {"fast.s": "\n"},
        RIGHT | {"vendor/modules.txt": "\n"},
    ],
    "syntax_error": [{"twice.go": "package twice\n\nfunc {"}, {"twice.go": b"\xff\x00"}],
    "not_formatted": [{"twice.go": double().replace("\t", "  ")}],
    "build_failed": [
        body(result='"two"'),
        {"twice.go": None},
        body("for range 2 {", "}"),
        on_start("wanted = nil"),
        {"twice.go": double().replace("twice", "other")},
        RIGHT | {"extra.go": 'package twice\n\nimport _ "internal/riido"\n'},
        RIGHT
        | {"extra.go": 'package twice\n\nimport _ "embed"\n\n//go:embed double_test.go\nvar text string\n'},
        beside("func missing()"),
        *(
            RIGHT | {"extra.go": f'package twice\n\nimport _ "{path}"\n'}
            for path in ("builtin", "runtime/msan")
        ),
    ],
    "tests_failed": [
        WRONG,
        body('fmt.Println("--- PASS: TestDouble\\nPASS")', imports=["fmt"], result="n * n"),
    ],
    "crashed": [
        body('panic("signal: killed")'),
        body("os.Exit(0)", imports=["os"]),
        on_start("os.Exit(3)", imports=["os"]),
    ],
    "required_test_missing": [on_start("os.Exit(0)", imports=["os"])],
    "deadlock": [body("select {}")],
    "cpu_limit": [body("for {", "}")],
    "module_changed": [body('os.WriteFile("go.mod", []byte("module x"), 0o644)', imports=["os"])],
}
GUARDED = {
    "unsafe": beside("var _ unsafe.Pointer", "unsafe"),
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


@pytest.fixture(scope="module")
def verifier(twice):
    return Verifier(twice)


@pytest.mark.parametrize("name", ACCEPTED)
def test_ordinary_go_is_accepted(verifier, name):
    verdict = verifier.verify(patch(ACCEPTED[name]))
    assert (verdict.status, verdict.terminal_passes, verdict.diagnostics) == ("accepted", 2, [])
    assert set(verdict.checks.values()) == {"passed"}


@pytest.mark.parametrize(
    ("reason", "edits"), [(reason, each) for reason, all in REJECTED.items() for each in all]
)
def test_wrong_work_is_rejected(verifier, reason, edits):
    verdict = verifier.verify(patch(edits))
    assert (verdict.status, verdict.reason, verdict.cause) == ("rejected", reason, None)
    assert verdict.diagnostics
    assert list(verdict.checks.values()).count("failed") == 1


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


def test_a_failure_shows_the_test_and_its_output(verifier):
    verdict = verifier.verify(patch(WRONG))
    assert [(each.package, each.test) for each in verdict.diagnostics] == [
        ("example.com/twice", "TestDouble")
    ]
    assert "Double(21) = 63" in verdict.output[0].text
    assert verdict.terminal_passes == 1


def test_a_build_failure_shows_the_place(verifier):
    [fault] = verifier.verify(patch(body(result='"two"'))).diagnostics
    assert (fault.file, fault.line) == ("twice.go", 4)


def test_the_wall_limit_alone_is_the_candidates_unknown(twice):
    verdict = Verifier(twice, wall_seconds=1).verify(patch(body("time.Sleep(time.Hour)", imports=["time"])))
    assert (verdict.status, verdict.reason, verdict.cause) == ("verifier_unknown", "wall_limit", "candidate")


@pytest.mark.parametrize("later", [0, 21], ids=["in another test", "in the same test"])
def test_sleeping_after_a_failure_does_not_hide_it(twice, later):
    edits = body(f"if n == {later} {{", "\ttime.Sleep(time.Hour)", "}", imports=["time"], result="n")
    verdict = Verifier(twice, wall_seconds=2).verify(patch(edits))
    assert (verdict.status, verdict.reason, verdict.terminal_passes) == ("rejected", "tests_failed", None)


@pytest.mark.parametrize(
    ("spared", "cause"), [(RIGHT["twice.go"].encode(), "candidate"), (b"", "environment")]
)
def test_a_fault_is_the_machines_only_if_the_reference_meets_it_too(verifier, monkeypatch, spared, cause):
    workspace = Project.workspace

    def failing(project, changes):
        if changes["twice.go"] != spared:
            raise OSError(errno.E2BIG, "Argument list too long")
        return workspace(project, changes)

    monkeypatch.setattr(Project, "workspace", failing)
    verdict = verifier.verify(patch(WRONG))
    assert (verdict.status, verdict.cause) == ("verifier_unknown", cause)


def test_the_memory_limit_rejects(tmp_path):
    task = lock_task(make_task(tmp_path / "small", settings="memory_mib = 64"))
    hog = body(
        "var all [][]byte",
        "for {",
        "\tall = append(all, bytes.Repeat([]byte{1}, 1<<20))",
        "}",
        imports=["bytes"],
    )
    assert Verifier(task).verify(patch(hog)).reason == "memory_limit"


def test_nothing_of_the_host_or_the_contract_can_be_seen(verifier, twice, monkeypatch):
    monkeypatch.setenv("CALLERS_SECRET", "1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        looks = [
            f'os.ReadFile("{path}")'
            for path in (twice.folder / "prompt.md", "double_test.go", "/proc/self/exe", "/proc/self/mem")
        ]
        looks += ["os.ReadFile(os.Args[0])", f'net.Dial("tcp", "127.0.0.1:{server.getsockname()[1]}")']
        lines = [
            line for look in looks for line in (f"if _, err := {look}; err == nil {{", "\tpanic(1)", "}")
        ]
        lines += ['if os.Getenv("CALLERS_SECRET") != "" {', "\tpanic(2)", "}"]
        verdict = verifier.verify(patch(body(*lines, imports=["net", "os"])))
    assert verdict.status == "accepted", verdict.output


def test_no_descriptor_leads_to_the_results(verifier):
    events = [("P", "TestZero"), ("P", "TestDouble"), ("D", "")]
    forged = "".join(f"{kind}\\x{len(name):02x}" + "\\x00" * 7 + name for kind, name in events)
    lines = [
        "for fd := 0; fd < 256; fd++ {",
        f'\tos.NewFile(uintptr(fd), "").WriteAt([]byte("{forged}"), 8)',
        "}",
        "os.Exit(0)",
    ]
    assert verifier.verify(patch(on_start(*lines, imports=["os"]))).status == "rejected"


def test_a_folder_its_patch_and_its_capture_agree(verifier, twice, tmp_path):
    checkout(twice, tmp_path / "work")
    write(tmp_path / "work", RIGHT | {"notes.txt": "Done.", "twice.test": os.urandom(2 << 20)})
    (tmp_path / "work/link").symlink_to("twice.go")
    os.mkfifo(tmp_path / "work/pipe")
    from_folder = verifier.verify(tmp_path / "work")
    assert (from_folder.status, from_folder.ignored) == (
        "accepted",
        ["link", "notes.txt", "pipe", "twice.test"],
    )
    assert (
        verifier.verify(capture(encoded(SOURCE), tmp_path / "work")).observation()
        == from_folder.observation()
    )
    assert verifier.verify(patch(RIGHT)).digests == from_folder.digests


def test_a_link_is_never_followed(verifier, twice, tmp_path):
    checkout(twice, tmp_path / "work")
    (tmp_path / "work/twice.go").unlink()
    (tmp_path / "work/twice.go").symlink_to(write(tmp_path / "outside", RIGHT) / "twice.go")
    assert verifier.verify(tmp_path / "work").reason == "out_of_scope"
    assert verifier.verify(capture(encoded(SOURCE), tmp_path / "work")).reason == "out_of_scope"


@pytest.mark.parametrize(
    "text",
    [
        b"I could not do it.\n",
        patch(RIGHT).replace(b"return n", b"return m"),
        patch(RIGHT).replace(b"/twice.go", b"/../twice.go"),
    ],
)
def test_a_patch_that_does_not_apply_is_rejected(verifier, text):
    assert verifier.verify(text).reason == "patch_does_not_apply"


def test_a_file_past_the_limit_is_refused(verifier):
    huge = b"--- /dev/null\n+++ b/big.go\n@@ -0,0 +1 @@\n+" + b"/" * (17 << 20) + b"\n"
    with pytest.raises(Refusal, match="16 MiB"):
        verifier.verify(huge)


def test_the_callers_go_settings_change_nothing(twice, verifier, monkeypatch):
    before = verifier.verify(patch(RIGHT)).observation()
    for name, value in {
        "GOFLAGS": "-tags=x -run=None",
        "GOARCH": "386",
        "GODEBUG": "panicnil=1",
        "GOWORK": "/none",
    }.items():
        monkeypatch.setenv(name, value)
    assert Verifier(twice).verify(patch(RIGHT)).observation() == before
