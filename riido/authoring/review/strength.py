"""How many small faults in the reference the contract notices."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff

from riido.authoring.review import findings, mutants
from riido.authoring.review.findings import ReviewFinding
from riido.authoring.review.mutants import Mutant
from riido.authoring.solved.solution import Solution
from riido.authoring.solved.trees import Tree
from riido.batch.local import verify_all
from riido.core.progress import Progress
from riido.core.records import Record
from riido.patch import diffs
from riido.verify.verifier import Verifier


class Survivor(Record):
    file: str
    line: int
    diff: str


class Strength(Record):
    # Of the mutants that were tested, the share that the tests noticed. Null if none was.
    score: float | None
    killed: int
    survived: int
    # These never reached the tests, as a rule because they do not compile. They count neither way.
    invalid: int
    # The machine gave no verdict on these.
    unknown: int
    # Those beyond the number asked for.
    untried: int
    survivors: list[Survivor]


def _choose_evenly(possible: Sequence[Mutant], most: int) -> Sequence[Mutant]:
    """Not at random, so that the same task always meets the same mutants."""
    if len(possible) <= most:
        return possible
    return [possible[step * len(possible) // most] for step in range(most)]


def _survivor(mutant: Mutant, solved: Tree) -> Survivor:
    name = mutant.file
    old = solved[name].decode(errors="replace").split("\n")
    new = mutant.applied_to(solved)[name].decode(errors="replace").split("\n")
    lines = unified_diff(old, new, f"a/{name}", f"b/{name}", n=2, lineterm="")
    return Survivor(file=name, line=mutant.line, diff="\n".join(lines) + "\n")


def measure(
    verifier: Verifier, solution: Solution, most: int, jobs: int | None, progress: Progress
) -> Strength:
    possible = mutants.find(solution)
    chosen = _choose_evenly(possible, most)
    patches = (diffs.diff(solution.base, mutant.applied_to(solution.solved)) for mutant in chosen)
    killed = invalid = unknown = 0
    survivors = []
    with progress("mutants", len(chosen)) as advance:
        for mutant, verdict in zip(chosen, verify_all(verifier, patches, jobs), strict=True):
            if verdict.status == "accepted":
                survivors.append(_survivor(mutant, solution.solved))
            elif verdict.cause == "environment":
                unknown += 1
            elif verdict.checks["tests"] == "not_run":
                invalid += 1
            else:
                killed += 1
            advance()
    tested = killed + len(survivors)
    return Strength(
        score=killed / tested if tested else None,
        killed=killed,
        survived=len(survivors),
        invalid=invalid,
        unknown=unknown,
        untried=len(possible) - len(chosen),
        survivors=survivors,
    )


def judge(measured: Strength | None, minimum: float | None) -> Iterator[ReviewFinding]:
    if measured and measured.unknown:
        message = f"{measured.unknown} mutants got no verdict on this machine"
        yield findings.unknown("mutants_unknown", message)
    if measured is None or measured.score is None:
        if minimum:
            yield findings.unknown("strength_unknown", "no mutant was tested, and the task sets a minimum")
    elif minimum and measured.score < minimum:
        message = f"the score is {measured.score:.2f}, under the task's minimum of {minimum:g}"
        yield findings.fault("too_weak", message)
    elif measured.survived:
        yield findings.warning("mutants_survive", f"the tests miss {measured.survived} of the mutants")
