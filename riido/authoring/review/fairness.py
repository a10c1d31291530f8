"""Whether a prompt says all that the verifier demands, and no more than it should."""

from collections.abc import Iterator, Mapping

from riido.authoring.prompts import conditions, messages, quoting, required_api
from riido.authoring.prompts.statement import as_text, statement_of
from riido.authoring.prompts.wording import is_mentioned
from riido.authoring.review import subject
from riido.authoring.review.findings import ReviewFinding, fault, unknown, warning
from riido.authoring.review.omissions import assertions, behaviour, brevity, probes, values
from riido.authoring.solved.solution import Solution
from riido.core.digests import tree_digest
from riido.golang.toolchain import releases
from riido.patch import diffs
from riido.task.loading import Task
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier


class Demands:
    """What one task demands of a prompt. It can judge several prompts, and runs each candidate once."""

    def __init__(self, task: Task, solution: Solution, verifier: Verifier) -> None:
        self._task, self._solution, self._verifier = task, solution, verifier
        self.required = required_api.find(solution)
        self._messages = messages.find(solution)
        self._tests = list(assertions.find(releases.find(task.lock.recipe.toolchain), solution, task.lock))
        self._probes = probes.find(solution)
        self._verdicts: dict[str, Verdict] = {}

    def _verify(self, changes: Mapping[str, bytes]) -> Verdict:
        """The reference, with these files in the place of its own."""
        digest = tree_digest(changes)
        if digest not in self._verdicts:
            patch = diffs.diff(self._solution.base, {**self._solution.solved, **changes})
            self._verdicts[digest] = self._verifier.verify(patch)
        return self._verdicts[digest]

    def _contract_needs(self, name: str) -> bool:
        """The contract may only have a local of the same name. If so, the reference passes under another."""
        renamed = self._solution.renamed(name)
        return (
            self._verify({file.name: renamed[file.name] for file in self._solution.after}).status
            != "accepted"
        )

    def _omitted_api(self, prompt: str) -> Iterator[ReviewFinding]:
        # Files for different platforms may each declare the same name.
        distinct = {new.identity: new for new in self.required.new}
        for new in distinct.values():
            if not is_mentioned(new.name, prompt) and self._contract_needs(new.name):
                message = f"the contract needs `{new.name}`, which the source lacks and the prompt omits"
                yield fault("name_not_in_prompt", f"{message} ({new.file}:{new.line} of the reference)")
        for changed in self.required.changed:
            if not is_mentioned(changed.name, prompt):
                message = (
                    f"the contract uses `{changed.name}`, whose declaration changes, and the prompt omits it"
                )
                yield warning("signature_not_in_prompt", message)
        for sought in self._messages:
            if not sought.is_in(prompt):
                message = f"the contract compares the words `{sought.words}`, which the prompt omits"
                yield warning("message_not_in_prompt", f"{message} ({sought.file}:{sought.line})")

    def _omitted_behaviour(self, prompt: str) -> Iterator[ReviewFinding]:
        # The conditions are the same for every task, so their words are no ground for any test.
        told = conditions.with_conditions(prompt, "")
        new_api = {name.name for name in self.required.new}
        yield from behaviour.ungrounded(statement_of(prompt), told, self._tests, self._solution, new_api)
        proven = probes.judge(told, self._probes, self._tests, self._solution, self._verify)
        yield from proven.values()
        yield from behaviour.special_cases(told, self._tests, proven)
        yield from behaviour.private_functions(told, self._tests, self._solution)
        yield from values.changed_expectations(told, self._tests)
        yield from values.expected_errors(told, self._tests, self._solution)

    def judge_brevity(self, prompt: str) -> Iterator[ReviewFinding]:
        return brevity.judge(statement_of(prompt), self._tests, self._solution)

    def judge(self, prompt: str, *, is_draft: bool) -> Iterator[ReviewFinding]:
        yield from subject.judge(statement_of(prompt), self._task, is_draft=is_draft)
        yield from self._omitted_api(prompt)
        yield from self._omitted_behaviour(prompt)
        for condition in conditions.conditions(self._task.definition, self._task.lock.recipe.language):
            if not condition.is_stated(prompt):
                message = f"the prompt does not state an enforced condition: {condition.name}"
                yield warning("condition_not_in_prompt", f"{message}; see `riido task conditions`")
        if quoting.holds_solution(prompt, self._solution):
            yield fault("prompt_holds_solution", "the prompt quotes most of the reference's new code")
        if lost := [verdict for verdict in self._verdicts.values() if verdict.cause == "environment"]:
            yield unknown(lost[0].reason, "a candidate that tests the prompt got no verdict on this machine")
        if is_draft:
            message = "the prompt is a draft: rewrite it, then remove prompt_is_draft from task.toml"
            yield warning("prompt_is_draft", message)


def judge(task: Task, solution: Solution, verifier: Verifier) -> Iterator[ReviewFinding]:
    demands = Demands(task, solution, verifier)
    prompt = as_text(task.prompt)
    yield from demands.judge(prompt, is_draft=task.definition.prompt_is_draft)
    if brevity.is_borrowed(task.definition):
        yield from demands.judge_brevity(prompt)
