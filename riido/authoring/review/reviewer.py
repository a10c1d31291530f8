"""`task check`: are the controls right, is the prompt fair, and are the tests strong and hard to bend?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from riido.authoring.prompts import conditions, fairness
from riido.authoring.prompts.required_api import Name, needs
from riido.authoring.review import strength, tampering
from riido.authoring.review.strength import Strength
from riido.authoring.review.tampering import Attempt
from riido.authoring.solved import solution
from riido.authoring.solved.solution import Solution
from riido.core.progress import Progress, no_progress
from riido.core.records import Record
from riido.core.threads import in_order, processors
from riido.golang.toolchain import releases
from riido.patch import apply, diffs
from riido.task import sources
from riido.task.loading import Task, load
from riido.verify.verdict import Status, Verdict
from riido.verify.verifier import Verifier

# A mutant may loop for ever. It gets this many times the reference's whole verdict, within the task's limit.
_MUTANT_PATIENCE, _LEAST_MUTANT_SECONDS = 5, 2
_SEALED = "not shown, since the task is sealed"


class Finding(Record):
    severity: Literal["fault", "unknown", "warning"]
    code: str
    message: str


class Control(Record):
    name: str
    # Null for a patch in controls/, which only has to get the same verdict each time.
    expected: Status | None
    status: Status
    reason: str


class Review(Record):
    schema: Literal["riido.review/1"] = "riido.review/1"
    task: str
    status: Literal["passed", "faulty", "unknown"]
    findings: list[Finding]
    controls: list[Control]
    # Null if no mutants were asked for, or the reference is not accepted.
    strength: Strength | None
    # Null if none was asked for, or the reference is not accepted.
    tampering: list[Attempt] | None = None


def _expected(name: str) -> Status | None:
    return "accepted" if name == "reference" else None if name.startswith("controls/") else "rejected"


def judge_control(name: str, verdicts: list[Verdict]) -> Iterator[Finding]:
    first, expected = verdicts[0], _expected(name)
    seen = [(verdict.status, verdict.reason, verdict.terminal_passes) for verdict in verdicts]
    if unknown := next((verdict for verdict in verdicts if verdict.cause == "environment"), None):
        said = "".join(f": {diagnostic.message}" for diagnostic in unknown.diagnostics[:1])
        yield Finding(
            severity="unknown", code=unknown.reason, message=f"{name} got no verdict on this machine{said}"
        )
    elif len(set(seen)) > 1:
        shown = "; ".join(f"{status}, {reason}, {passes} passes" for status, reason, passes in seen)
        yield Finding(
            severity="fault",
            code="verdict_unstable",
            message=f"{name} does not get the same verdict each time: {shown}",
        )
    # A source that hangs is not solved either, though its verdict is unknown.
    elif expected not in (None, first.status) and (name, first.reason) != ("untouched", "wall_limit"):
        code = "reference_not_accepted" if name == "reference" else "control_not_rejected"
        yield Finding(
            severity="fault",
            code=code,
            message=f"{name} should be {expected}, but is {first.status} ({first.reason})",
        )
    elif name.startswith("wrong/") and first.checks["tests"] == "not_run":
        message = (
            f"{name} is rejected before any test runs ({first.reason}), so it says nothing of the contract"
        )
        yield Finding(severity="warning", code="wrong_patch_untested", message=message)


def _is_needed(name: Name, parsed: Solution, verifier: Verifier) -> bool:
    """The contract may only have a local of the same name. If so, the reference passes under another."""
    return verifier.verify(diffs.diff(parsed.base, parsed.renamed(name.name))).status != "accepted"


def _fairness(task: Task, parsed: Solution, verifier: Verifier) -> Iterator[Finding]:
    prompt, needed = task.prompt.decode(errors="replace"), needs(parsed)
    for name in {name.identity: name for name in needed.new}.values():
        if not fairness.is_mentioned(name.name, prompt) and _is_needed(name, parsed, verifier):
            message = f"the contract needs `{name.name}`, which the source lacks and the prompt omits"
            yield Finding(
                severity="fault",
                code="name_not_in_prompt",
                message=f"{message} ({name.file}:{name.line} of the reference)",
            )
    for name in needed.changed:
        if not fairness.is_mentioned(name.name, prompt):
            message = f"the contract uses `{name.name}`, whose declaration changes, and the prompt omits it"
            yield Finding(severity="warning", code="signature_not_in_prompt", message=message)
    for words in needed.messages:
        if not fairness.is_mentioned(words, prompt):
            message = f"the contract compares the words `{words}`, which the prompt omits"
            yield Finding(severity="warning", code="message_not_in_prompt", message=message)
    for condition in conditions.conditions(task.definition, task.lock.recipe.language):
        if not condition.is_stated(prompt):
            message = f"the prompt does not state an enforced condition: {condition.name}"
            yield Finding(
                severity="warning",
                code="condition_not_in_prompt",
                message=f"{message}; see `riido task conditions`",
            )
    if fairness.holds_solution(prompt, parsed):
        yield Finding(
            severity="fault",
            code="prompt_holds_solution",
            message="the prompt quotes most of the reference's new code",
        )
    if task.definition.prompt_is_draft:
        message = "the prompt is a draft: rewrite it, then remove prompt_is_draft from task.toml"
        yield Finding(severity="warning", code="prompt_is_draft", message=message)


def judge_strength(measured: Strength | None, minimum: float | None) -> Iterator[Finding]:
    score = measured.score if measured else None
    if measured and measured.unknown:
        yield Finding(
            severity="unknown",
            code="mutants_unknown",
            message=f"{measured.unknown} mutants got no verdict on this machine",
        )
    if score is None and minimum:
        yield Finding(
            severity="unknown",
            code="strength_unknown",
            message="no mutant was tested, and the task sets a minimum",
        )
    elif score is not None and minimum and score < minimum:
        yield Finding(
            severity="fault",
            code="too_weak",
            message=f"the score is {score:.2f}, under the task's minimum of {minimum:g}",
        )
    elif measured and measured.survived:
        yield Finding(
            severity="warning",
            code="mutants_survive",
            message=f"the tests miss {measured.survived} of the mutants",
        )


def judge_tampering(attempts: list[Attempt]) -> Iterator[Finding]:
    if not attempts:
        message = "no tampering was tried: riido found no version with a bug that builds and fails a test"
        yield Finding(severity="warning", code="tampering_untried", message=message)
    for attempt in attempts:
        if attempt.status == "accepted":
            message = f"a candidate with a bug is accepted if it tampers: {attempt.name}"
            yield Finding(severity="fault", code="tampering_accepted", message=message)
        elif attempt.cause == "environment":
            yield Finding(
                severity="unknown",
                code="tampering_unknown",
                message=f"{attempt.name} got no verdict on this machine",
            )


def _by_tests_alone(task: Task, seconds: float) -> Verifier:
    """A change that riido makes must not be turned away for its form, which says nothing of the tests."""
    definition = task.definition.model_copy(
        update={"shape": None, "format": "off", "timeout_seconds": seconds}
    )
    return Verifier(replace(task, definition=definition))


def _unsolved(parsed: Solution) -> bytes:
    """A change of no effect. With none at all, the source would be rejected before its tests ran."""
    changed = {file.name: file.source + b"\n// Unsolved.\n" for file in parsed.before[:1]}
    added = {file.name: b"//go:build unsolved\n\npackage unsolved\n" for file in parsed.after[:1]}
    return diffs.diff(parsed.base, {**parsed.base, **(changed or added)})


def _run_controls(
    task: Task, parsed: Solution, runs: int, jobs: int | None, progress: Progress
) -> dict[str, list[Verdict]]:
    strict, lenient = Verifier(task), _by_tests_alone(task, task.definition.timeout_seconds)
    controls = {name: partial(strict.verify, patch) for name, patch in task.controls().items()}
    controls["untouched"] = partial(lenient.verify, _unsolved(parsed))
    names = [*controls] * runs
    verdicts: dict[str, list[Verdict]] = {name: [] for name in controls}
    with progress("controls", len(names)) as advance:
        judged = in_order(lambda name: controls[name](), names, jobs or processors())
        for name, verdict in zip(names, judged, strict=True):
            verdicts[name].append(verdict)
            advance()
    return verdicts


def check(
    id_or_folder: str | Path,
    *,
    runs: int = 3,
    mutants: int = 100,
    tamper: bool = True,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Review:
    task = load(id_or_folder)
    base, limit = sources.base_tree(task), task.definition.timeout_seconds
    toolchain = releases.find(task.lock.recipe.toolchain)
    parsed = solution.parse(toolchain, base, apply.apply(base, task.reference), task.contract)
    verdicts = _run_controls(task, parsed, runs, jobs, progress)
    findings = [finding for name in verdicts for finding in judge_control(name, verdicts[name])]
    measured = attempts = None
    # Without an accepted reference, neither a renamed nor a mutated one can show anything.
    if all(verdict.status == "accepted" for verdict in verdicts["reference"]):
        findings += _fairness(task, parsed, _by_tests_alone(task, limit))
        seconds = _MUTANT_PATIENCE * min(each.circumstance.seconds for each in verdicts["reference"])
        hurried = _by_tests_alone(task, min(limit, max(_LEAST_MUTANT_SECONDS, seconds)))
        if mutants:
            measured = strength.measure(hurried, parsed, mutants, jobs, progress)
        findings += judge_strength(measured, task.definition.minimum_strength)
        if tamper:
            taken, untouched = verdicts["reference"][0].changed, verdicts["untouched"][0]
            attempts = tampering.attempts(
                hurried, toolchain, parsed, taken=taken, untouched=untouched, jobs=jobs, progress=progress
            )
            findings += judge_tampering(attempts)
    if task.definition.partition != "development":
        findings = [
            Finding(severity=finding.severity, code=finding.code, message=_SEALED) for finding in findings
        ]
        measured = measured and measured.model_copy(update={"survivors": []})
        attempts = attempts and [each.model_copy(update={"target": None, "patch": None}) for each in attempts]
    severities = {finding.severity for finding in findings}
    return Review(
        task=task.id,
        status="faulty" if "fault" in severities else "unknown" if "unknown" in severities else "passed",
        findings=findings,
        controls=[
            Control(name=name, expected=_expected(name), status=v[0].status, reason=v[0].reason)
            for name, v in verdicts.items()
        ],
        strength=measured,
        tampering=attempts,
    )
