"""One task's statement, from the first try to the last."""

import re
from collections.abc import Iterator

from riido.authoring import limits
from riido.authoring.describing import briefing
from riido.authoring.describing.briefing import Statement
from riido.authoring.describing.leaks import Secrets
from riido.authoring.describing.tools import SourceTools
from riido.authoring.prompts import conditions, drafting, module_files
from riido.authoring.prompts.statement import as_text, statement_of
from riido.authoring.review.controls import by_tests_alone
from riido.authoring.review.fairness import Demands
from riido.authoring.review.findings import ReviewFinding, fault
from riido.authoring.solved import solution
from riido.core.errors import RiidoError
from riido.core.text import printable
from riido.golang.toolchain import releases
from riido.models.budgets import ModelBudget
from riido.models.roles import Role
from riido.patch import apply
from riido.task import sources
from riido.task.loading import Task
from riido.verify.sealed.folders import withholding_errors

_OWN_HEADING = re.compile(r"(?m)^## (Declarations|Messages|Conditions)\s*$")
# riido mends these itself, or they say nothing that the writer does not know.
_NOT_FOR_WRITER = ("condition_not_in_prompt", "prompt_is_subject", "name_not_in_prompt")


def _faults_of_form(statement: str) -> Iterator[ReviewFinding]:
    if len(statement) > limits.STATEMENT.most:
        yield fault("statement_invalid", f"the statement is longer than {limits.STATEMENT.shown}")
    if printable(statement) != statement:
        yield fault("statement_invalid", "the statement has control characters")
    if heading := _OWN_HEADING.search(statement):
        yield fault(
            "statement_invalid", f"the statement has the heading `{heading[1]}`, which is riido's own"
        )


class Writing:
    """Making one reads the task's source, and may run some candidates."""

    def __init__(self, task: Task, most_tries: int) -> None:
        self.task = task
        self._most_tries = most_tries
        base = sources.base_tree(task)
        solved = apply.apply(base, task.reference)
        parsed = solution.parse(releases.find(task.lock.recipe.toolchain), base, solved, task.contract)
        self._demands = Demands(task, parsed, by_tests_alone(task, task.definition.timeout_seconds))
        self._secrets = Secrets(task, parsed, self._demands.required)
        self._tools = SourceTools({**base, **task.contract})
        new_lines = module_files.new_lines(base, solved)
        self._conditions = conditions.paragraph(task.definition, task.lock.recipe.language, new_lines)
        old = self.prompt_with(statement_of(as_text(task.prompt)))
        omitted = [
            each for each in self._demands.judge(old, is_draft=False) if each.code not in _NOT_FOR_WRITER
        ]
        self.briefing = briefing.prompt(task, base, drafting.draft("", self._demands.required), omitted)
        self.tries = 0
        # The last statement, and what was found in it.
        self.statement = ""
        self.findings: list[ReviewFinding] = []
        # If the machine could not check it.
        self.error: RiidoError | None = None

    def prompt_with(self, statement: str) -> str:
        return conditions.with_conditions(drafting.draft(statement, self._demands.required), self._conditions)

    def role(self, budget: ModelBudget) -> Role[Statement]:
        return Role(briefing.INSTRUCTIONS, self._tools.environment, budget, Statement, self._objection)

    def _findings_in(self, statement: str) -> list[ReviewFinding]:
        if faults := list(_faults_of_form(statement)):
            return faults
        omitted = self._demands.judge(self.prompt_with(statement), is_draft=False)
        return [*self._secrets.leaks_in(statement), *omitted]

    def _objection(self, answer: Statement) -> str:
        """After the last try, the statement stands with its findings."""
        self.tries += 1
        self.statement = answer.statement.replace("\r\n", "\n").removeprefix("\ufeff").strip()
        try:
            with withholding_errors(when=self.task.definition.is_sealed):
                self.findings = self._findings_in(self.statement)
        except RiidoError as error:
            self.error = error
            return ""
        is_undecided = any(finding.severity == "unknown" for finding in self.findings)
        if not self.findings or is_undecided or self.tries >= self._most_tries:
            return ""
        return briefing.objection(self.findings)
