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
from riido.reports import audit, experiment, pages


class Written(Record):
    page: str
    audits: int
    builds: int
    tasks: int
    experiments: int


def write(folder: Path | None, out: Path, *, replace: bool = False) -> Written:
    if out.is_dir():
        raise Refusal("output_exists", f"{out} is a folder", "Name a file.")
    if out.exists() and not replace:
        raise Refusal("output_exists", f"{out} already exists", "Name a new file, or pass --replace.")
    found = find_evidence(folder)
    if any(out.resolve() == file.resolve() for _, piece in found.pieces for file in piece.files):
        raise Refusal("output_exists", f"{out} is part of the evidence", "Name a file outside it.")
    audits, built, tasks, experiments = list[audit.Audit](), [], [], []
    for kind, piece in found.pieces:
        with found.blaming(piece):
            require_intact(piece)
            if kind == "builds":
                built.append(builds.read(piece.path))
            elif kind == "verdicts":
                tasks.append(verdicts.read(piece.path))
            elif kind == "experiments" and piece.path / results.RESULTS_FILE in piece.files:
                summary = summarise(runs.read(piece.path))
                experiments.append((found.name(piece.path), [*experiment.headlines(summary)]))
            elif piece.path / RESULTS in piece.files and kind == "audits":
                audits.append(audit.view(piece, f"audit{len(audits)}"))
    faults = [(found.name(path), error.message) for path, error in found.faults]
    values = {"audits": audits, "builds": built, "tasks": tasks, "experiments": experiments, "faults": faults}
    pages.write(out, "evidence.html", replace=replace, **values)
    return Written(
        page=str(out), audits=len(audits), builds=len(built), tasks=len(tasks), experiments=len(experiments)
    )
