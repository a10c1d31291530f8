"""A dependent package's binary is reused only when the change cannot reach it."""

import pytest

from riido.api import Verifier, lock_task
from riido.golang.builder import Build
from tests.samples import RIGHT, SOURCE, double, go, make_task, patch

USER_TEST = """
func TestUser(t *testing.T) {
	if fmt.Sprint(twice.One(), twice.Size, twice.Count(2)) != "1 2 2" {
		t.Fail()
	}
}
"""
BASE = SOURCE | {
    "one.go": go('type Count int\n\nvar state = 1\n\nfunc One() int { return helper() * state * len("x") }'),
    "helper.go": go("func helper() int { return 1 }"),
    "size.go": go("const Size = 2"),
    "user/user_test.go": go(USER_TEST, "example.com/twice", "fmt", "testing", package="user"),
}


@pytest.fixture(scope="module")
def verifier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reach") / "reach"
    verifier = Verifier(lock_task(make_task(folder, source=BASE, reference=RIGHT)))
    verifier.verify(patch(RIGHT, BASE))
    return verifier


def test_an_unreached_binary_is_not_built_but_still_runs(verifier, monkeypatch):
    linked, link = [], Build.link
    monkeypatch.setattr(
        Build, "link", lambda self, binary: linked.append(binary.package) or link(self, binary)
    )
    edits = {"twice.go": double("sort.Ints(few)", imports=["sort"]), "new.go": go("var few = []int{2, 1}")}
    verdict = verifier.verify(patch(edits, BASE))
    assert (verdict.status, verdict.terminal_passes, linked) == ("accepted", 3, ["example.com/twice"])


def test_a_new_name_can_break_a_dot_import(tmp_path):
    dotted = 'package user\n\nimport (\n\t. "example.com/twice"\n\t. "math"\n)\n\nvar _, _ = One, Pi\n'
    source = BASE | {"user/user.go": dotted}
    verifier = Verifier(lock_task(make_task(tmp_path / "task", source=source)))
    assert verifier.verify(patch(RIGHT | {"new.go": go("func Cbrt() {}")}, source)).reason == "build_failed"


@pytest.mark.parametrize(
    "edits",
    [
        {"size.go": go("const Size = 3")},
        {"size.go": None},
        {"helper.go": go("func helper() int { return 2 }")},
        {"new.go": go("func init() { state = 2 }")},
        {"new.go": go("var _ = func() int { state = 2; return 0 }()")},
        {"new.go": go('func (Count) String() string { return "two" }')},
        {"new.go": go('type alias = Count\n\nfunc (alias) String() string { return "two" }')},
        {"new.go": go("func len(any) int { return 2 }")},
    ],
)
def test_each_way_to_reach_a_dependent_is_seen(verifier, edits):
    verdict = verifier.verify(patch(RIGHT | edits, BASE))
    assert verdict.status != "accepted"
    assert verdict.reason == "guarded_construct" or "user" in str(verdict.diagnostics[0])
