"""Whether a task's controls get the verdicts that they should, and the same ones each time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from riido.authoring.review.findings import ReviewFinding, fault, unknown, warning
from riido.authoring.solved import modules, trees
from riido.authoring.solved.solution import Solution
from riido.core.progress import Progress
from riido.core.records import Record
from riido.core.system.threads import in_order, processors
from riido.patch import diffs
from riido.task.loading import Task
from riido.verify.verdict import Status, Verdict
from riido.verify.verifier import Verifier


class Control(Record):
    name: str
    # Null for a patch in controls/, which only has to get the same verdict each time.
    expected: Status | None
    status: Status
    reason: str


def by_tests_alone(task: Task, timeout_seconds: float) -> Verifier:
    """A change that riido makes must not be turned away for its form, which says nothing of the tests."""
    changes = {"shape": None, "format": "off", "timeout_seconds": timeout_seconds}
    return Verifier(replace(task, definition=task.definition.model_copy(update=changes)))


def _change_of_no_effect(solution: Solution) -> bytes:
    """With no change at all, the source would be rejected before its tests ran."""
    tree = dict(solution.base)
    if solution.before:
        tree[solution.before[0].name] += b"\n// Unsolved.\n"
    elif solution.after:
        tree[solution.after[0].name] = b"//go:build unsolved\n\npackage unsolved\n"
    else:
        # The reference changes no Go, but perhaps an embedded file, C or go.mod.
        edited = [name for name in trees.changed(solution.base, solution.solved) if name in tree]
        own = [name for name in edited if modules.vendoring(name, tree) is None]
        if own:
            tree[own[0]] += b"\n"
    return diffs.diff(solution.base, tree)


def run(
    task: Task, solution: Solution, runs: int, jobs: int | None, progress: Progress
) -> dict[str, list[Verdict]]:
    """Each control's verdicts, one for each run."""
    strict = Verifier(task)
    lenient = by_tests_alone(task, task.definition.timeout_seconds)
    verify = {name: partial(strict.verify, patch) for name, patch in task.controls().items()}
    verify["untouched"] = partial(lenient.verify, _change_of_no_effect(solution))
    names = list(verify) * runs
    verdicts: dict[str, list[Verdict]] = {name: [] for name in verify}
    with progress("controls", len(names)) as advance:
        judged = in_order(lambda name: verify[name](), names, jobs or processors())
        for name, verdict in zip(names, judged, strict=True):
            verdicts[name].append(verdict)
            advance()
    return verdicts


def _expected_status(name: str) -> Status | None:
    if name == "reference":
        return "accepted"
    if name.startswith("controls/"):
        return None
    return "rejected"


def describe(name: str, verdict: Verdict) -> Control:
    return Control(name=name, expected=_expected_status(name), status=verdict.status, reason=verdict.reason)


def _is_as_expected(name: str, verdict: Verdict) -> bool:
    if name == "untouched" and verdict.reason == "wall_limit":
        # A source that hangs is not solved either, though its verdict is unknown.
        return True
    return _expected_status(name) in (None, verdict.status)


def _no_verdict(name: str, verdict: Verdict) -> ReviewFinding:
    message = f"{name} got no verdict on this machine"
    if verdict.diagnostics:
        message += f": {verdict.diagnostics[0].message}"
    return unknown(verdict.reason, message)


def judge(name: str, verdicts: Sequence[Verdict]) -> Iterator[ReviewFinding]:
    first = verdicts[0]
    lost = [verdict for verdict in verdicts if verdict.cause == "environment"]
    results = [f"{each.status}, {each.reason}, {each.terminal_passes} passes" for each in verdicts]
    if lost:
        yield _no_verdict(name, lost[0])
    elif len(set(results)) > 1:
        message = f"{name} does not get the same verdict each time: {'; '.join(results)}"
        yield fault("verdict_unstable", message)
    elif not _is_as_expected(name, first):
        code = "reference_not_accepted" if name == "reference" else "control_not_rejected"
        yield fault(
            code, f"{name} should be {_expected_status(name)}, but is {first.status} ({first.reason})"
        )
    elif name.startswith("wrong/") and first.checks["tests"] == "not_run":
        message = f"{name} is rejected before any test runs ({first.reason})"
        yield warning("wrong_patch_untested", f"{message}, so it says nothing of the contract")
