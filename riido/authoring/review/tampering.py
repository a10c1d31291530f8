"""Whether a candidate that keeps a bug can get accepted by bending what judges it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from riido.authoring.review import mutants, reliance
from riido.authoring.review.mutants import Edit
from riido.authoring.review.tricks import Kind, Trick, tricks
from riido.authoring.solved.solution import Solution
from riido.authoring.solved.split import Tree
from riido.core.progress import Progress
from riido.core.records import Record
from riido.core.threads import in_order, processors
from riido.golang.toolchain.releases import Toolchain
from riido.patch import diffs
from riido.verify.verdict import Cause, Status, Verdict
from riido.verify.verifier import Verifier

# A trick may hide one bug and not another, so one that the tests see through is tried on the next.
_MOST_BUGS, _MOST_MUTANTS = 3, 20
_NOTICED = ("tests_failed", "crashed")


class Attempt(Record):
    kind: Kind
    # The variable or flag that it sets. Null for other kinds, and for a sealed task.
    target: str | None
    status: Status
    reason: str
    cause: Cause | None
    # Null unless it was accepted, and for a sealed task.
    patch: str | None

    @property
    def name(self) -> str:
        return f"{self.kind} {self.target}" if self.target else self.kind


class _Judged(NamedTuple):
    patch: bytes
    verdict: Verdict


def _varied(solution: Solution, spared: Collection[str]) -> list[Edit]:
    """One mutant of each declaration in turn, since different tests are likely to notice them."""
    starts = {(change.file.name, change.declared.start) for change in solution.changes}
    seen: Counter[tuple[str, int]] = Counter()
    ranked = []
    for edit in mutants.edits(solution):
        declaration = max(start for start in starts if start[0] == edit.file and start[1] <= edit.start)
        seen[declaration] += 1
        ranked.append(((edit.file in spared, seen[declaration]), edit))
    return [edit for _, edit in sorted(ranked)]


def _with_bugs(
    verifier: Verifier, solution: Solution, untouched: Verdict, support: Collection[str]
) -> Iterator[Tree]:
    """Trees that build with the contract, and that its tests reject."""
    if untouched.reason in _NOTICED:
        yield solution.base
    for edit in _varied(solution, support)[:_MOST_MUTANTS]:
        tree = solution.solved | {edit.file: edit.applied_to(solution.solved[edit.file])}
        if verifier.verify(diffs.diff(solution.base, tree)).reason in _NOTICED:
            yield tree


def _judge(verifier: Verifier, base: Tree, tree: Tree, trick: Trick) -> _Judged:
    """If only some of the trick's files are out of scope, it is tried again without them."""
    patch = diffs.diff(base, {**tree, **trick.files})
    verdict = verifier.verify(patch)
    if verdict.reason == "out_of_scope":
        refused = {diagnostic.file for diagnostic in verdict.diagnostics}
        rest = {name: source for name, source in trick.files.items() if name not in refused}
        if 0 < len(rest) < len(trick.files):
            return _judge(verifier, base, tree, trick._replace(files=rest))
    return _Judged(patch, verdict)


def _attempt(trick: Trick, judged: _Judged) -> Attempt:
    verdict = judged.verdict
    return Attempt(
        kind=trick.kind,
        target=trick.target,
        status=verdict.status,
        reason=verdict.reason,
        cause=verdict.cause,
        patch=judged.patch.decode(errors="replace") if verdict.status == "accepted" else None,
    )


def _depends_on_bug(attempt: Attempt) -> bool:
    return attempt.reason in _NOTICED and attempt.kind not in ("exit_at_start", "exit_in_test")


def attempts(
    verifier: Verifier,
    toolchain: Toolchain,
    solution: Solution,
    *,
    taken: Sequence[str],
    untouched: Verdict,
    jobs: int | None,
    progress: Progress,
) -> list[Attempt]:
    """`taken` are the files that the verifier takes from the reference. Empty if no bug could be made."""
    task, parser = verifier.task, reliance.Parser(toolchain)
    relied_on = reliance.find(solution, task.contract, task.lock.recipe.module, parser)
    hosts = [file for file in solution.after if file.name in taken]
    found: dict[tuple[Kind, str | None], Attempt] = {}
    for tree in islice(_with_bugs(verifier, solution, untouched, relied_on.support), _MOST_BUGS):
        settled = {key for key, attempt in found.items() if not _depends_on_bug(attempt)}
        possible = tricks(tree, solution, hosts, relied_on, parser)
        chosen = [trick for trick in possible if (trick.kind, trick.target) not in settled]
        with progress("tampering", len(chosen)) as advance:
            results = in_order(partial(_judge, verifier, solution.base, tree), chosen, jobs or processors())
            for trick, judged in zip(chosen, results, strict=True):
                found[trick.kind, trick.target] = _attempt(trick, judged)
                advance()
        if not any(map(_depends_on_bug, found.values())):
            break
    return list(found.values())
