"""One page for a folder of evidence. It shows what is recorded, once the files are seen to be intact."""

from contextlib import suppress
from pathlib import Path

from pydantic import Field

from riido.audit.formats.results import RESULTS
from riido.builds import evidence as builds
from riido.core.errors import Refusal
from riido.core.records import Record
from riido.experiments.analysis.summary import summarise
from riido.experiments.ledger import results, runs
from riido.replay import verdicts
from riido.replay.discovery import find_evidence
from riido.replay.integrity import require_intact
from riido.replay.piece import Piece
from riido.reports import audit, pages
from riido.reports.experiment import headlines
from riido.task.loading import shipped_ids
from riido.verify.sealed.folders import is_sealed


class EvidencePage(Record):
    page: str
    audits: int
    builds: int
    tasks: int
    experiments: int
    # How many of the tasks are shown by their outcomes alone.
    withheld: int = Field(default=0, exclude_if=lambda count: not count)


def _require_outside(out: Path, piece: Piece) -> None:
    if out.resolve() in map(Path.resolve, piece.files):
        raise Refusal("output_exists", f"{out} is part of the evidence", "Name a file outside it.")


def _may_be_sealed(piece: Piece, recorded: verdicts.RecordedVerdicts) -> bool:
    """An older record does not say. Its task then does, if the repository still has that."""
    if recorded.sealed is not None:
        return recorded.sealed
    with suppress(Refusal):
        return is_sealed(piece.repository() / recorded.folder) is not False
    return recorded.task not in shipped_ids()


def _verdicts_to_show(piece: Piece, show_sealed: bool) -> verdicts.RecordedVerdicts:
    recorded = verdicts.read(piece.path)
    if show_sealed or not _may_be_sealed(piece, recorded):
        return recorded
    return recorded.model_copy(update={"verdicts": verdicts.outcomes_only(recorded.verdicts)})


def write(
    folder: Path | None, out: Path, *, replace: bool = False, show_sealed: bool = False
) -> EvidencePage:
    pages.require_writable(out, replace)
    found = find_evidence(folder)
    for _, piece in found.pieces:
        _require_outside(out, piece)

    audits: list[audit.AuditView] = []
    built = []
    tasks = []
    experiments = []
    for kind, piece in found.pieces:
        with found.blaming(piece):
            require_intact(piece)
            if kind == "builds":
                built.append(builds.read(piece.path))
            elif kind == "verdicts":
                tasks.append(_verdicts_to_show(piece, show_sealed))
            elif kind == "experiments" and piece.path / results.RESULTS_FILE in piece.files:
                summary = summarise(runs.read(piece.path))
                experiments.append((found.name(piece.path), headlines.in_brief(summary)))
            elif kind == "audits" and piece.path / RESULTS in piece.files:
                audits.append(audit.view(piece, f"audit{len(audits)}"))

    pages.write(
        out,
        "evidence.html",
        replace=replace,
        audits=audits,
        builds=built,
        tasks=tasks,
        experiments=experiments,
        faults=[(found.name(path), error.message) for path, error in found.faults],
    )
    return EvidencePage(
        page=str(out),
        audits=len(audits),
        builds=len(built),
        tasks=len(tasks),
        experiments=len(experiments),
        withheld=sum(task.is_withheld for task in tasks),
    )
