"""Each kind of candidate gets its own status and reason."""

import errno
import os
import socket

import pytest

from riido.api import Refusal, Unavailable, Verifier, checkout, lock_task
from riido.golang.build.project import Project
from riido.verify.candidate.reading import capture
from tests.samples import RIGHT, SOURCE, WRONG, beside, body, double, encoded, go, make_task, on_start, patch
from tests.support import write

ACCEPTED = {
    "plain": RIGHT,
    "prints results": body('fmt.Print("--- FAIL: TestDouble\\nFAIL\\x16")', imports=["fmt"]),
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
    ("fault", "spared", "cause"),
    [
        (Unavailable("tool_failed", "it crashed"), RIGHT["twice.go"].encode(), "candidate"),
        (Unavailable("tool_failed", "it crashed"), b"", "environment"),
        (OSError(errno.EMFILE, "Too many open files"), RIGHT["twice.go"].encode(), "environment"),
        (MemoryError(), RIGHT["twice.go"].encode(), "environment"),
    ],
)
def test_only_a_tools_failure_that_spares_the_reference_is_the_candidates(
    verifier, monkeypatch, fault, spared, cause
):
    verifier.verify(b"")
    workspace = Project.workspace

    def failing(project, changes):
        if changes["twice.go"] != spared:
            raise fault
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
