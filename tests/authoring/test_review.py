import pytest

from riido.authoring.prompts import conditions, drafting, required_api
from riido.authoring.review import controls, mutants, reviewer
from riido.authoring.solved import solution
from riido.patch import diffs
from riido.task.loading import load
from riido.verify.locking import locker
from riido.verify.verifier import Verifier
from tests.authoring.samples import BASE, CLAMP, REQUEST, encoded, go_test
from tests.support import riido, riido_json, write


def relocked(folder, contents, setting=""):
    definition = folder / "task.toml"
    definition.write_text(f"{setting}\n{definition.read_text()}")
    locker.lock(write(folder, contents), runs=1)
    return folder


def findings(folder, **options):
    found = reviewer.check(folder, **{"runs": 2, "mutants": 0, "tamper": False} | options).findings
    return [(finding.severity, finding.code) for finding in found]


def candidate(clamp):
    return diffs.diff(encoded(BASE), encoded(BASE | {"clamp.go": clamp}))


def test_survivors_are_shown_as_diffs_and_only_warn(made):
    checked = riido_json("task", "check", made, "--runs", 2, expect=0)
    assert [(each["severity"], each["code"]) for each in checked["findings"]] == [
        ("warning", "mutants_survive")
    ]
    strength = checked["strength"]
    added = [line for each in strength["survivors"] for line in each["diff"].split("\n") if line[:2] == "+\t"]
    assert added == [
        "+\tif most <= 0 {",
        "+\tif most < 1 {",
        '+\t\treturn 1, errors.New("the bound is negative")',
        "+\tif a <= b {",
    ]
    assert strength["score"] == strength["killed"] / (strength["killed"] + 4)
    assert strength["killed"] == 4
    # The source does not build with this contract, so these were made of a mutant.
    assert [each["kind"] for each in checked["tampering"]] == ["exit_at_start", "exit_in_test"]


def test_a_minimum_makes_survivors_a_fault(task_folder):
    relocked(task_folder, {}, "minimum_strength = 0.9")
    assert findings(task_folder, mutants=4) == [("fault", "too_weak")]
    assert findings(task_folder, mutants=0) == [("unknown", "strength_unknown")]


def test_an_unfair_prompt_is_a_fault_and_riido_can_state_the_conditions(task_folder):
    relocked(task_folder, {"prompt.md": REQUEST})
    shown = riido("task", "check", task_folder, "--mutants", 0, "--no-tampering", expect=1).stdout
    assert "tampering" not in shown
    assert "fault: the contract needs `Clamp`" in shown
    assert "`least`" not in shown
    assert "warning: the contract compares the words `the bound is negative`" in shown
    for name in "mutable files", "language version", "format", "guard":
        assert f"an enforced condition: {name};" in shown
    assert riido_json("task", "conditions", task_folder, "--write")["prompt_changed"]
    assert not riido_json("task", "conditions", task_folder, "--write")["prompt_changed"]
    locker.lock(task_folder, runs=1)
    assert findings(task_folder) == [("fault", "name_not_in_prompt"), ("warning", "message_not_in_prompt")]


def test_a_prompt_must_not_hold_the_solution(task_folder):
    relocked(task_folder, {"prompt.md": load(task_folder).prompt.decode() + CLAMP.replace("\t", "  ")})
    assert findings(task_folder) == [("fault", "prompt_holds_solution")]


def test_a_wrong_patch_must_be_rejected_by_a_test(task_folder):
    wrong = {
        "wrong/at-zero.patch": candidate(CLAMP.replace("most < 0", "most <= 0")),
        "wrong/broken.patch": candidate(CLAMP.replace("return b", "return c")),
        "wrong/greatest.patch": candidate(CLAMP.replace("a < b", "a > b")),
    }
    found = findings(relocked(task_folder, wrong))
    assert found == [("fault", "control_not_rejected"), ("warning", "wrong_patch_untested")]


def test_a_verdict_that_varies_is_a_fault(task_folder):
    lucky = CLAMP.replace('"errors"', '(\n\t"errors"\n\t"time"\n)').replace(
        "a < b", "a < b && time.Now().UnixMicro()%2 == 0"
    )
    relocked(task_folder, {"controls/lucky.patch": candidate(lucky)})
    task = load(task_folder)
    verifier, verdicts = Verifier(task), []
    while len({verdict.status for verdict in verdicts}) < 2 and len(verdicts) < 40:
        verdicts.append(verifier.verify(task.controls()["controls/lucky"]))
    assert [finding.code for finding in controls.judge("controls/lucky", verdicts)] == ["verdict_unstable"]


def parsed(toolchain, before, after, test):
    trees = (encoded({"a.go": f"package stats\n\n{code}\n"}) for code in (before, after))
    return solution.parse(toolchain, *trees, encoded({"a_test.go": go_test("A", test)}))


@pytest.mark.parametrize(
    ("before", "after", "test", "new", "changed"),
    [
        ("type T struct{ A int }", "type T struct{ A, B, C int }", "(T{B: 1}).A > 0", ["B"], []),
        ("type T int", "type T int\nfunc (T) Odd() bool\nfunc (T) Even() bool", "T(1).Odd()", ["Odd"], []),
        ("func F(a int) bool", "func F(a, b int) bool", "F(1, 2)", [], ["F"]),
        ("", "const Max = 3\nvar ErrFull error", 'Max > 0 /* ErrFull */ && "ErrFull" > ""', ["Max"], []),
        ("", "type full struct{}\nfunc (full) Error() string", 'F().Error() > ""', [], []),
        (
            "func F() int",
            "func F() box\ntype box struct{}\nfunc (box) Size() int",
            "F().Size() > 0",
            ["Size"],
            ["F"],
        ),
    ],
)
def test_the_required_api_is_the_declarations_that_the_contract_uses(
    toolchain, before, after, test, new, changed
):
    found = required_api.find(parsed(toolchain, before, after, test))
    assert ([name.name for name in found.new], [name.name for name in found.changed]) == (new, changed)


@pytest.mark.parametrize(("new_line", "may_raise"), [("go 1.22", True), ("x.example/dep v1.0.0", False)])
def test_the_language_version_allows_for_a_new_go_line(task_folder, new_line, may_raise):
    definition = load(task_folder).definition.model_copy(update={"mutable": ["/*.go", "/go.mod"]})
    found = conditions.conditions(definition, "1.21", {"go.mod": [new_line]})
    assert any("unless you change the `go` line" in each.sentence for each in found) == may_raise


def test_a_draft_declares_each_type_once(toolchain):
    found = parsed(toolchain, "", "type T struct {\n\tA int\n\tB string\n\tC bool\n}", '(T{B: ""}).A > 0')
    prompt = drafting.draft("Add T.", required_api.find(found))
    assert "```go\ntype T struct {\n\t// ...\n\tA int\n\tB string\n}\n```" in prompt


def test_only_the_code_of_changed_lines_is_mutated(toolchain):
    before = "func F(a int) bool {\n\ta += 2\n\treturn false\n}"
    found = parsed(toolchain, before, before.replace("false", "'é' == a // 1 < 2"), "F(1)")
    sources = [mutant.applied_to(found.solved)["a.go"] for mutant in mutants.find(found)]
    mutated = [source.decode().split("\n")[4] for source in sources]
    assert mutated == ["\treturn 'é' != a // 1 < 2"]
