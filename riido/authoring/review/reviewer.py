"""`task check`: are the controls right, is the prompt fair, and are the tests strong and hard to bend?"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import Field

from riido.authoring import set_aside
from riido.authoring.review import controls, fairness, left_out, strength, tampering
from riido.authoring.review.controls import Control, by_tests_alone
from riido.authoring.review.findings import SEALED, ReviewFinding
from riido.authoring.review.strength import Strength
from riido.authoring.review.tampering import TamperingAttempt
from riido.authoring.set_aside import SetAsideCounts, SetAsideTest
from riido.authoring.solved import solution
from riido.core.progress import Progress, no_progress
from riido.core.records import Record, is_absent
from riido.golang.modules import go_mod
from riido.golang.toolchain import releases
from riido.patch import apply
from riido.task import sources
from riido.task.exposure import exposures
from riido.task.loading import Task, load
from riido.verify.verdict import Verdict

ReviewStatus = Literal["passed", "faulty", "unknown"]

# A mutant may loop for ever. It gets this many times the reference's whole verdict, within the task's limit.
_MUTANT_PATIENCE, _LEAST_MUTANT_SECONDS = 5, 2


class Review(Record):
    schema: Literal["riido.review/1"] = "riido.review/1"
    task: str
    status: ReviewStatus
    findings: list[ReviewFinding]
    controls: list[Control]
    # Null if no mutants were asked for, or the reference is not accepted.
    strength: Strength | None
    # Null if none was asked for, or the reference is not accepted.
    tampering: list[TamperingAttempt] | None = None
    # The rest is left out only of a review that an earlier riido printed.
    set_aside: SetAsideCounts | None = Field(default=None, exclude_if=is_absent)
    # Empty for a sealed task.
    set_aside_tests: list[SetAsideTest] | None = Field(default=None, exclude_if=is_absent)
    # What a candidate could read or do, where the task's needs give up part of its protection.
    exposures: list[str] | None = Field(default=None, exclude_if=is_absent)


def _mutant_seconds(task: Task, reference: Sequence[Verdict]) -> float:
    quickest = min(verdict.circumstance.seconds for verdict in reference)
    wanted = max(_LEAST_MUTANT_SECONDS, _MUTANT_PATIENCE * quickest)
    return min(task.definition.timeout_seconds, wanted)


def _status(findings: Sequence[ReviewFinding]) -> ReviewStatus:
    severities = {finding.severity for finding in findings}
    if "fault" in severities:
        return "faulty"
    if "unknown" in severities:
        return "unknown"
    return "passed"


def _numbered(control: Control, number: int) -> Control:
    """A patch's name often says what the tests look for."""
    folder, slash, _ = control.name.partition("/")
    return control.model_copy(update={"name": f"{folder}/{number}"}) if slash else control


def _sealed(review: Review) -> Review:
    """Codes and counts, and nothing from inside the task."""
    hidden: dict[str, object] = {"set_aside_tests": []}
    hidden["controls"] = [_numbered(control, number) for number, control in enumerate(review.controls, 1)]
    hidden["exposures"] = [SEALED for _ in review.exposures or ()]
    hidden["findings"] = [finding.sealed() for finding in review.findings]
    if review.strength:
        hidden["strength"] = review.strength.model_copy(update={"survivors": []})
    if review.tampering:
        blank = {"target": None, "patch": None}
        hidden["tampering"] = [attempt.model_copy(update=blank) for attempt in review.tampering]
    return review.model_copy(update=hidden)


def check(
    id_or_folder: str | Path,
    *,
    runs: int = 3,
    mutants: int = 100,
    tamper: bool = True,
    jobs: int | None = None,
    show_sealed: bool = False,
    progress: Progress = no_progress,
) -> Review:
    task = load(id_or_folder)
    base = sources.base_tree(task)
    toolchain = releases.find(task.lock.recipe.toolchain)
    parsed = solution.parse(toolchain, base, apply.apply(base, task.reference), task.contract)
    verdicts = controls.run(task, parsed, runs, jobs, progress)
    findings: list[ReviewFinding] = []
    for name in verdicts:
        findings += controls.judge(name, verdicts[name])
    go_mods = go_mod.GoMods(parsed.solved, partial(go_mod.read, toolchain))
    set_aside_tests = set_aside.tests_of(task.lock)
    findings += left_out.judge(set_aside_tests, left_out.changed_packages(task, parsed, go_mods))

    measured = None
    attempts = None
    # Without an accepted reference, neither a renamed nor a mutated one can show anything.
    if all(verdict.status == "accepted" for verdict in verdicts["reference"]):
        findings += fairness.judge(task, parsed, by_tests_alone(task, task.definition.timeout_seconds))
        hurried = by_tests_alone(task, _mutant_seconds(task, verdicts["reference"]))
        if mutants:
            measured = strength.measure(hurried, parsed, mutants, jobs, progress)
        findings += strength.judge(measured, task.definition.minimum_strength)
        if tamper:
            attempts = tampering.attempts(
                hurried,
                toolchain,
                go_mods,
                parsed,
                taken=verdicts["reference"][0].changed,
                untouched=verdicts["untouched"][0],
                jobs=jobs,
                progress=progress,
            )
            findings += tampering.judge(attempts)

    review = Review(
        task=task.id,
        status=_status(findings),
        findings=findings,
        controls=[controls.describe(name, verdicts[name][0]) for name in verdicts],
        strength=measured,
        tampering=attempts,
        set_aside=set_aside.counts_of(task.lock),
        set_aside_tests=set_aside_tests,
        exposures=exposures(task.lock),
    )
    return _sealed(review) if task.definition.is_sealed and not show_sealed else review
