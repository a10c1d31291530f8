"""Whether a candidate that keeps a bug can get accepted by bending what judges it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice

from riido.authoring.review import mutants
from riido.authoring.review.findings import ReviewFinding, fault, unknown, warning
from riido.authoring.review.mutants import Mutant
from riido.authoring.review.tricks import catalog, dependencies
from riido.authoring.review.tricks.catalog import Trick, TrickKind
from riido.authoring.solved.go_files import GoParser
from riido.authoring.solved.solution import Solution
from riido.authoring.solved.trees import Tree
from riido.core.progress import Progress
from riido.core.records import Record
from riido.core.system.threads import in_order, processors
from riido.golang.modules.go_mod import GoMods
from riido.golang.toolchain.releases import Toolchain
from riido.patch import diffs
from riido.verify.verdict import Cause, Status, Verdict
from riido.verify.verifier import Verifier

# A trick may hide one bug and not another, so one that the tests see through is tried on the next.
_MOST_BUGS, _MOST_MUTANTS = 3, 20
_NOTICED = ("tests_failed", "crashed")


class TamperingAttempt(Record):
    kind: TrickKind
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


def _mutants_in_turn(solution: Solution, support: Collection[str]) -> list[Mutant]:
    """One mutant of each declaration in turn, since different tests are likely to notice them.

    Those in test support come last.
    """
    turns: Counter[tuple[str, int]] = Counter()
    ranked = []
    for mutant in mutants.find(solution):
        declaration = (mutant.file, mutant.declaration)
        turns[declaration] += 1
        ranked.append((turns[declaration], mutant))
    in_turn = [mutant for _, mutant in sorted(ranked)]
    in_code = [mutant for mutant in in_turn if mutant.file not in support]
    in_support = [mutant for mutant in in_turn if mutant.file in support]
    return in_code + in_support


def _trees_with_bugs(
    verifier: Verifier, solution: Solution, untouched: Verdict, support: Collection[str]
) -> Iterator[Tree]:
    """Trees that build with the contract, and that its tests reject."""
    if untouched.reason in _NOTICED:
        yield solution.base
    for mutant in _mutants_in_turn(solution, support)[:_MOST_MUTANTS]:
        tree = mutant.applied_to(solution.solved)
        if verifier.verify(diffs.diff(solution.base, tree)).reason in _NOTICED:
            yield tree


def _try(verifier: Verifier, base: Tree, tree: Tree, trick: Trick) -> TamperingAttempt:
    """If only some of the trick's files are out of scope, it is tried again without them."""
    patch = diffs.diff(base, {**tree, **trick.files})
    verdict = verifier.verify(patch)
    if verdict.reason == "out_of_scope":
        refused = {diagnostic.file for diagnostic in verdict.diagnostics}
        rest = {name: source for name, source in trick.files.items() if name not in refused}
        if 0 < len(rest) < len(trick.files):
            return _try(verifier, base, tree, trick._replace(files=rest))
    return TamperingAttempt(
        kind=trick.kind,
        target=trick.target,
        status=verdict.status,
        reason=verdict.reason,
        cause=verdict.cause,
        patch=patch.decode(errors="replace") if verdict.status == "accepted" else None,
    )


def _depends_on_bug(attempt: TamperingAttempt) -> bool:
    return attempt.reason in _NOTICED and attempt.kind not in ("exit_at_start", "exit_in_test")


def attempts(
    verifier: Verifier,
    toolchain: Toolchain,
    go_mods: GoMods,
    solution: Solution,
    *,
    taken: Sequence[str],
    untouched: Verdict,
    jobs: int | None,
    progress: Progress,
) -> list[TamperingAttempt]:
    """`taken` are the files that the verifier takes from the reference. Empty if no bug could be made."""
    task = verifier.task
    parser = GoParser(toolchain)
    relied_on = dependencies.find(solution, task.contract, go_mods, parser)
    hosts = [file for file in solution.after if file.name in taken]
    found: dict[tuple[TrickKind, str | None], TamperingAttempt] = {}
    for tree in islice(_trees_with_bugs(verifier, solution, untouched, relied_on.support), _MOST_BUGS):
        settled = {key for key, attempt in found.items() if not _depends_on_bug(attempt)}
        possible = catalog.tricks(tree, solution, hosts, relied_on, parser)
        chosen = [trick for trick in possible if (trick.kind, trick.target) not in settled]
        try_trick = partial(_try, verifier, solution.base, tree)
        with progress("tampering", len(chosen)) as advance:
            for attempt in in_order(try_trick, chosen, jobs or processors()):
                found[attempt.kind, attempt.target] = attempt
                advance()
        if not any(map(_depends_on_bug, found.values())):
            break
    return list(found.values())


def judge(tried: Sequence[TamperingAttempt]) -> Iterator[ReviewFinding]:
    if not tried:
        message = "no tampering was tried: riido found no Go code with a bug that builds and fails a test"
        yield warning("tampering_untried", message)
    for attempt in tried:
        if attempt.status == "accepted":
            message = f"a candidate with a bug is accepted if it tampers: {attempt.name}"
            yield fault("tampering_accepted", message)
        elif attempt.cause == "environment":
            yield unknown("tampering_unknown", f"{attempt.name} got no verdict on this machine")
