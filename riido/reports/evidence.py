"""One page for a folder of evidence. It shows what is recorded, once the files are seen to be intact."""

from pathlib import Path

from riido.audit.evidence import RESULTS
from riido.builds import evidence as builds
from riido.core import files
from riido.core.records import Record
from riido.replay import verdicts
from riido.replay.piece import require_intact
from riido.replay.survey import survey
from riido.reports import audit, pages


class Written(Record):
    page: str
    audits: int
    builds: int
    tasks: int


def write(folder: Path | None, out: Path, *, replace: bool = False) -> Written:
    if not replace:
        files.require_new(out)
    found = survey(folder)
    audits, built, tasks = list[audit.Audit](), [], []
    for kind, piece in found.pieces:
        with found.blaming(piece):
            require_intact(piece)
            if kind == "builds":
                built.append(builds.read(piece.path))
            elif kind == "verdicts":
                tasks.append(verdicts.read(piece.path))
            elif piece.path / RESULTS in piece.files and kind == "audits":
                audits.append(audit.view(piece, f"audit{len(audits)}"))
    others = [found.name(piece.path) for kind, piece in found.pieces if kind == "experiments"]
    faults = [(found.name(path), error.message) for path, error in found.faults]
    values = {"audits": audits, "builds": built, "tasks": tasks, "experiments": others, "faults": faults}
    pages.write(out, "evidence.html", replace=replace, **values)
    return Written(str(out), len(audits), len(built), len(tasks))
