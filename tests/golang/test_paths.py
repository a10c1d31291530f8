"""The fast path reuses by content alone, agrees with the plain path, and hands over to it."""

import os

import pytest

from riido.api import Verifier, lock_task
from riido.core.digests import key
from riido.golang.build.storage.store import HashedFile, ObjectStore
from riido.golang.toolbox import Toolbox
from tests.samples import CONTRACT, RIGHT, SOURCE, WRONG, body, go, loose, loose_task, patch

# Two packages whose binaries would have one name, and an importer that sorts before what it imports.
BASE = SOURCE | {
    "a/twice/a.go": go("func Four() int { return root.Double(2) }").replace(
        "\n\n", '\n\nimport root "example.com/twice"\n\n', 1
    ),
    "a/twice/a_test.go": loose("func TestFour(t *testing.T) { if Four() != 4 { t.Fail() } }"),
    "lone/lone.go": loose("var One = 1", "lone"),
}
CANDIDATES = [
    (RIGHT, "tests_passed"),
    (WRONG, "tests_failed"),
    # Only the importer's test notices this one.
    (body(result="2*n + n/2%2*(1-n/21)"), "tests_failed"),
    (body(result='"two"'), "build_failed"),
    (RIGHT | {"lone/lone.go": loose("var One int = undefined", "lone")}, "build_failed"),
    (RIGHT | {"x.go": loose("func wanted() {}")}, "tests_passed"),
    (RIGHT | {"x.go": loose("func TestZero() {}")}, "build_failed"),
]


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return lock_task(loose_task(tmp_path_factory.mktemp("paths") / "task", source=BASE))


@pytest.mark.parametrize(("edits", "reason"), CANDIDATES)
def test_both_paths_give_one_verdict(task, edits, reason):
    fast, plain = (Verifier(task, plain=plain).verify(patch(edits, BASE)) for plain in (False, True))
    assert fast.reason == reason
    assert (fast.reason, fast.terminal_passes) == (plain.reason, plain.terminal_passes)
    assert [(d.file, d.line, d.test) for d in fast.diagnostics] == [
        (d.file, d.line, d.test) for d in plain.diagnostics
    ]


@pytest.mark.parametrize("layer", ["source", "contract"])
def test_a_task_gets_the_fast_path_only_if_the_two_agree(task, tmp_path, layer):
    assert not task.lock.plain_because
    # The go command records the flags with which riido leaves out debug information.
    test = """func TestInfo(t *testing.T) {
	if i, _ := debug.ReadBuildInfo(); !strings.Contains(i.String(), "-ldflags") { t.Fail() }
}"""
    parts = {"source": SOURCE, "contract": CONTRACT}
    parts[layer] = parts[layer] | {"info_test.go": go(test, "runtime/debug", "strings", "testing")}
    differing = lock_task(loose_task(tmp_path / "task", **parts))
    assert "TestInfo" in differing.lock.plain_because
    assert Verifier(differing).verify(patch(RIGHT)).terminal_passes == 3


@pytest.mark.parametrize(
    ("text", "reason"), [("", "tests_passed"), ("var _ unsafe.Pointer", "guarded_construct")]
)
def test_the_go_command_takes_over_where_a_tool_fails_and_the_guard_still_looks(
    task, monkeypatch, text, reason
):
    monkeypatch.setattr(Toolbox, "run", lambda *_: "internal compiler error")
    importer = {"a/twice/b.go": loose(text)}
    assert Verifier(task).verify(patch(RIGHT | importer, BASE)).reason == reason


@pytest.mark.parametrize("damaged", [b"", b"\0\0\0\0", None])
def test_a_damaged_file_of_the_store_counts_as_missing(tmp_path, damaged):
    store, file = ObjectStore(tmp_path), tmp_path / "made"
    file.write_bytes(b"code")
    kept = store.put(key("name"), HashedFile.of(file))
    file.touch()
    assert (store.get(key("name")), store.get(key("other"))) == (kept, None)
    if damaged is None:
        (tmp_path / kept.digest).unlink()
    else:
        file.write_bytes(damaged)
        os.utime(file, ns=(0, 0))
    assert store.get(key("name")) is None
