"""How many small faults in the reference the contract notices."""

from collections.abc import Sequence
from difflib import unified_diff

from riido.authoring import mutants
from riido.authoring.journal import Progress
from riido.authoring.mutants import Edit
from riido.authoring.solution import Solution
from riido.batch.local import verify_all
from riido.core import cache, files
from riido.core.records import Record
from riido.golang import facts
from riido.golang.toolbox import Toolbox
from riido.golang.toolchains import Toolchain
from riido.tasks import diffs
from riido.tasks.verifier import Verifier


class Survivor(Record):
    file: str
    line: int
    diff: str


class Strength(Record, kw_only=True):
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


def _formatted(toolchain: Toolchain, sources: Sequence[bytes]) -> list[bytes]:
    """A mutant must not be rejected for its spacing, which would say nothing of the tests."""
    toolbox = Toolbox(toolchain)
    with cache.scratch() as folder:
        files.write_tree(folder, {str(at): source for at, source in enumerate(sources)})
        paths = (toolbox.inside(folder / str(at)) for at in range(len(sources)))
        described = facts.describe_files(toolbox, [facts.FileRequest(path, True, True) for path in paths])
    return [each.formatted or source for each, source in zip(described, sources, strict=True)]


def _survivor(edit: Edit, source: bytes) -> Survivor:
    old, new = (text.decode(errors="replace").split("\n") for text in (source, edit.applied_to(source)))
    lines = unified_diff(old, new, f"a/{edit.file}", f"b/{edit.file}", n=2, lineterm="")
    return Survivor(edit.file, edit.line, "\n".join(lines) + "\n")


def measure(
    verifier: Verifier,
    toolchain: Toolchain,
    solution: Solution,
    most: int,
    jobs: int | None,
    progress: Progress,
) -> Strength:
    possible, solved = mutants.edits(solution), solution.solved
    edits = spread(possible, most)
    sources = _formatted(toolchain, [edit.applied_to(solved[edit.file]) for edit in edits])
    candidates = (
        diffs.diff(solution.base, solved | {e.file: s}) for e, s in zip(edits, sources, strict=True)
    )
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
