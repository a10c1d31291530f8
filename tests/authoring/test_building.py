"""Build tags, and the choice of a Go release."""

import re

import pytest

from riido.authoring.building import refusals
from riido.authoring.building.release_choice import Failure, NoReleaseWorks, ReleaseChoice
from riido.authoring.building.tags import Tags
from riido.authoring.importers import rows
from riido.authoring.solved.split import SolvedWork
from riido.core.errors import Refusal, Unavailable
from riido.golang import constraints
from riido.golang.toolchain import at_hand, pins
from riido.task.loading import load
from riido.task.set_aside import SetAside
from riido.verify.rules import CheckFailed
from riido.verify.verdict import Diagnostic
from tests.authoring.samples import encoded
from tests.authoring.test_importing import ROW
from tests.support import ROOT, write

NEW, OLD = pins.table().default, "go1.25.1"


def work_of(changed, unchanged=None):
    """Each file is given by its constraint, or by None if it has none."""

    def files(constraint_of):
        lines = {name: f"//go:build {line}\n\n" if line else "" for name, line in constraint_of.items()}
        return encoded({name: f"{line}package a\n" for name, line in lines.items()})

    contract = {name: text for name, text in files(changed).items() if "test" in name}
    reference = {name: text for name, text in files(changed).items() if "test" not in name}
    return SolvedWork(files(unchanged or {}), contract, reference)


@pytest.mark.parametrize(
    ("changed", "choices"),
    [
        ({"a.go": None, "a_test.go": "linux && (e2e || slow) && !short"}, [["e2e"]]),
        ({"a.go": None, "a_test.go": "db && e2e", "b_test.go": None}, [["db", "e2e"], []]),
        ({"a.go": None, "a_test.go": "windows && e2e", "b_test.go": "ignore", "c_test.go": "race"}, [[]]),
        ({"a.go": None, "a_windows_test.go": "e2e"}, [[]]),
        ({"a.go": "!fast", "b.go": "fast", "a_test.go": None}, [[]]),
        ({"a.go": "fast", "a_test.go": None}, [["fast"], []]),
        ({"a.go": None, "tools.go": "tools", "a_test.go": None}, [[], ["tools"]]),
    ],
)
def test_the_fewest_tags_that_build_the_change_come_first(toolchain, changed, choices):
    assert Tags(toolchain, work_of(changed), race=False).choices([], []) == choices


def test_a_folder_of_which_go_builds_nothing_is_no_package(toolchain):
    work = work_of({"a.go": None, "e2e/a_test.go": "e2e", "win/a_windows.go": None})
    tags = Tags(toolchain, work, race=False)
    assert tags.built_packages(work.packages(), []) == ["."]
    assert tags.built_packages(work.packages(), ["e2e"]) == [".", "./e2e"]
    assert tags.choices(["given", "linux", "ignore"], []) == [["e2e", "given"]]


@pytest.mark.parametrize(
    ("keys", "tags"),
    [
        (
            {"eval_script": "go install -tags tool x\n+// go test -tags doc\n(go test -tags=a,b .) | cat"},
            "ab",
        ),
        ({"install_config": {"test_cmd": ['go test \\\n --tags "a b" ./...']}}, "ab"),
        ({"install_config": '{"test_cmd": "go test -tags \\"a\\" ./..."}'}, "a"),
        ({"test_cmd": "GOFLAGS=-tags=a make test", "hints_text": "go test -tags b"}, "a"),
    ],
)
def test_a_row_has_the_tags_of_its_test_command(keys, tags):
    assert rows.parse(ROW | keys, "the row").commands.tags == tuple(tags)


def test_the_platforms_are_gos_own(toolchain):
    listed = (toolchain.root / "src/internal/syslist/syslist.go").read_text()
    assert set(re.findall(r'"(\w+)": +true', listed)) == constraints.PLATFORMS


def test_one_release_of_each_language_version_is_at_hand(tmp_path, monkeypatch):
    newer_patch = f"{NEW.rpartition('.')[0]}.99"
    names = ["go1.99.2", "go1.99.10", "go1.100rc1", "go1.9.7", newer_patch]
    for name in names:
        write(tmp_path / name, {"VERSION": f"{name}\n", "bin/go": ""})
        (tmp_path / name / "bin/go").chmod(0o755)
    monkeypatch.setenv("RIIDO_GOROOTS", ":".join(str(tmp_path / name) for name in names))
    assert [name for name in at_hand.newest_first() if name in (*names, NEW)] == ["go1.99.10", NEW]
    helper = (ROOT / "riido/golang/facts/program/go.mod").read_text()
    assert f"go 1.{at_hand.OLDEST_MINOR}\n" in helper


def lock_setting_aside(names, reason="fails", output=""):
    """That of a task with TestOwn and 200 other tests."""
    tests = ["TestOwn", *(f"Test{number}" for number in range(200))]
    changes = {
        "required_tests": {"p": [name for name in tests if name not in names]},
        "excluded_tests": {"p": names},
        "set_aside": {"p": {name: SetAside(reason=reason, output=output) for name in names}},
    }
    return load("shlex-join").lock.model_copy(update=changes)


def build_fails(file, message):
    refusal = Refusal("reference_fails", f"{file}: {message}", "Correct reference.patch.")
    refusal.__cause__ = CheckFailed("build", "build_failed", [Diagnostic(file=file, message=message)])
    return refusal


def choose(results, failing_anyway):
    """Return the release that is chosen, and how many were tried."""
    tried = []

    def lock_with(release):
        tried.append(release)
        if isinstance(results[release], Exception):
            raise results[release]
        return results[release]

    try:
        chosen = ReleaseChoice({"a.go": b""}, {"TestOwn"}, failing_anyway).lock([NEW, OLD], lock_with)
    except NoReleaseWorks:
        return None, len(tried)
    return next(release for release in tried if results[release] is chosen), len(tried)


MANY = [f"Test{number}" for number in range(10)]


@pytest.mark.parametrize(
    ("newer", "older", "chosen", "tries"),
    [
        (["Test1"], [], NEW, 1),
        (["TestOwn"], [], OLD, 2),
        (MANY, [], OLD, 2),
        (MANY, MANY, NEW, 2),
        (MANY, ["TestOwn"], NEW, 2),
        (MANY, Refusal("needs_newer_go", ""), NEW, 2),
        (MANY, Unavailable("no_toolchain", ""), NEW, 2),
        (build_fails("/gomod/x/a.go", "undefined: gone"), [], OLD, 2),
        (build_fails("a.go", "undefined: typo"), [], None, 1),
        (Refusal("reference_fails", "the reference fails p TestOwn (needs_network): no host"), [], None, 1),
        (build_fails("a.go", "ld: cannot find -llz4"), [], None, 1),
        (Refusal("source_passes", ""), [], None, 1),
    ],
)
def test_an_older_release_is_tried_only_where_it_may_do_better(newer, older, chosen, tries):
    results = [lock_setting_aside(each) if isinstance(each, list) else each for each in (newer, older)]
    assert choose(dict(zip([NEW, OLD], results, strict=True)), set()) == (chosen, tries)


def test_tests_that_no_release_mends_cost_one_second_lock_at_most():
    results, failing_anyway = {NEW: lock_setting_aside(MANY), OLD: lock_setting_aside(MANY)}, set()
    assert [choose(results, failing_anyway) for _ in range(2)] == [(NEW, 2), (NEW, 1)]


@pytest.mark.parametrize(("reason", "choice"), [("needs_network", (NEW, 1)), ("fails", (OLD, 2))])
def test_no_release_brings_the_network(reason, choice):
    results = {NEW: lock_setting_aside(MANY, reason), OLD: lock_setting_aside([])}
    assert choose(results, set()) == choice


@pytest.mark.parametrize(
    ("message", "code", "said"),
    [
        ("link: x: invalid reference to runtime.lastmoduledatap", "needs_older_go", "private name"),
        ("undefined: Legacy", "needs_older_go", "Legacy is declared in old.go"),
        ("fatal error: lz4.h: No such file or directory", "c_library_missing", "lacks a C library"),
        ("quic-go doesn't build on Go 1.18 yet.", "needs_older_go", "does not support this Go"),
        ("x\nnew.go:3: cannot use 1 as string", "needs_older_go", "only Go 1.22 and later build it"),
        ("flag provided but not defined: -test.v", "reference_fails", "Tried with"),
        ("undefined: Typo", "reference_fails", f"Tried with {NEW}, {OLD}."),
    ],
)
def test_only_evidence_says_that_an_older_go_is_needed(toolchain, message, code, said):
    base = {
        "go.mod": "module a\n\ngo 1.19\n",
        "old.go": "//go:build !go1.20\n\npackage a\n\nfunc Legacy() {}\n",
        "new.go": "//go:build go1.22\n\npackage a\n",
    }
    work = SolvedWork(encoded(base), {}, {})
    failures = [Failure(release, build_fails("a.go", message)) for release in (NEW, OLD)]
    refusal = refusals.explain(toolchain, work, failures)
    assert refusal.code == code
    assert said in refusal.message and message in refusal.message
    assert "reference.patch" not in refusal.remedy
