"""How many small faults in the reference the contract notices."""

from collections.abc import Sequence
from difflib import unified_diff

from riido.authoring.review import mutants
from riido.authoring.review.mutants import Edit
from riido.authoring.solved.solution import Solution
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


def spread(edits: Sequence[Edit], most: int) -> list[Edit]:
    """Choose evenly, so that the same task always meets the same mutants."""
    return [*edits] if len(edits) <= most else [edits[at * len(edits) // most] for at in range(most)]


def _survivor(edit: Edit, source: bytes) -> Survivor:
    old, new = (text.decode(errors="replace").split("\n") for text in (source, edit.applied_to(source)))
    lines = unified_diff(old, new, f"a/{edit.file}", f"b/{edit.file}", n=2, lineterm="")
    return Survivor(file=edit.file, line=edit.line, diff="\n".join(lines) + "\n")


def measure(
    verifier: Verifier, solution: Solution, most: int, jobs: int | None, progress: Progress
) -> Strength:
    possible, solved = mutants.edits(solution), solution.solved
    edits = spread(possible, most)
    trees = (solved | {edit.file: edit.applied_to(solved[edit.file])} for edit in edits)
    candidates = (diffs.diff(solution.base, tree) for tree in trees)
    killed = invalid = unknown = 0
    survivors = []
    with progress("mutants", len(edits)) as advance:
        for edit, verdict in zip(edits, verify_all(verifier, candidates, jobs), strict=True):
            if verdict.status == "accepted":
                survivors.append(_survivor(edit, solved[edit.file]))
            elif verdict.cause == "environment":
                unknown += 1
            elif verdict.checks["tests"] == "not_run":
                invalid += 1
            else:
                killed += 1
            advance()
    return Strength(
        score=killed / (killed + len(survivors)) if killed or survivors else None,
        killed=killed,
        survived=len(survivors),
        invalid=invalid,
        unknown=unknown,
        untried=len(possible) - len(edits),
        survivors=survivors,
    )
