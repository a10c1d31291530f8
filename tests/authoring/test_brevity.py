"""A brief statement that was not written as a prompt, for a change with many cases."""

from dataclasses import replace

import pytest

from riido.authoring.review import fairness
from riido.authoring.review.controls import by_tests_alone
from riido.authoring.solved import solution
from riido.patch import apply
from riido.task import sources
from riido.verify.locking import locker
from tests.samples import go, make_task

PLURALS = {"mouse": "mice", "goose": "geese", "child": "children", "foot": "feet"}
BRIEF = "Give `Plural` the irregular nouns."
AMPLE = " ".join([BRIEF, *(f"{first}{second}word" for first in "bcdfghk" for second in "lmnpqrt")])


def task_with(folder, plurals):
    cases = "".join(f'\tcase "{one}":\n\t\treturn "{many}"\n' for one, many in plurals.items())
    checks = "".join(
        f'\tif Plural("{one}") != "{many}" {{\n\t\tt.Fail()\n\t}}\n' for one, many in plurals.items()
    )
    plural = 'func Plural(noun string) string {\n%s\treturn noun + "s"\n}'
    made = make_task(
        folder / "nouns",
        source={
            "go.mod": "module example.com/nouns\n\ngo 1.22\n",
            "nouns.go": go(plural % "", package="nouns"),
        },
        contract={
            "nouns_test.go": go(f"func TestPlural(t *testing.T) {{\n{checks}}}", "testing", package="nouns")
        },
        reference={"nouns.go": go(plural % f"\tswitch noun {{\n{cases}\t}}\n", package="nouns")},
    )
    return locker.lock(made, runs=1)


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return task_with(tmp_path_factory.mktemp("brevity"), PLURALS)


def warnings(task, toolchain, prompt=BRIEF, **changes):
    definition = task.definition.model_copy(update={"prompt_is_draft": False, **changes})
    base = sources.base_tree(task)
    parsed = solution.parse(toolchain, base, apply.apply(base, task.reference), task.contract)
    judged = replace(task, prompt=prompt.encode(), definition=definition)
    findings = fairness.judge(judged, parsed, by_tests_alone(task, 10))
    return [finding.message for finding in findings if finding.code == "prompt_too_brief"]


@pytest.mark.parametrize("changes", [{"prompt_is_draft": True}, {"origin": {"prompt_source": "issue"}}])
def test_a_draft_or_an_issue_is_warned_of_unless_it_is_ample(task, toolchain, changes):
    [message] = warnings(task, toolchain, **changes)
    assert "4 new branches" in message and "TestPlural (nouns_test.go:" in message
    assert warnings(task, toolchain, AMPLE, **changes) == []


@pytest.mark.parametrize("origin", [{}, {"prompt_source": "issue", "prompt_writer": "openai:m"}])
def test_what_was_written_as_a_prompt_is_not(task, toolchain, origin):
    assert warnings(task, toolchain, origin=origin) == []


def test_nor_is_a_draft_for_a_few_cases(tmp_path, toolchain):
    few = task_with(tmp_path, dict([*PLURALS.items()][:3]))
    assert warnings(few, toolchain, prompt_is_draft=True) == []
