"""One page for a folder of evidence. It shows what is recorded, once the files are seen to be intact."""

from pathlib import Path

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
from riido.reports import audit, experiment, pages


class EvidencePage(Record):
    page: str
    audits: int
    builds: int
    tasks: int
    experiments: int


def _require_outside(out: Path, piece: Piece) -> None:
    if out.resolve() in map(Path.resolve, piece.files):
        raise Refusal("output_exists", f"{out} is part of the evidence", "Name a file outside it.")


def write(folder: Path | None, out: Path, *, replace: bool = False) -> EvidencePage:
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
                tasks.append(verdicts.read(piece.path))
            elif kind == "experiments" and piece.path / results.RESULTS_FILE in piece.files:
                headlines = experiment.headlines(summarise(runs.read(piece.path)))
                experiments.append((found.name(piece.path), list(headlines)))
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
        page=str(out), audits=len(audits), builds=len(built), tasks=len(tasks), experiments=len(experiments)
    )
