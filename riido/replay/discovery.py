"""Find every piece of evidence below a folder, and every file that is stray or missing there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from riido.core import files, git, limits, records
from riido.core.errors import Refusal, RiidoError
from riido.core.git import freezing
from riido.core.records import ForeignRecord
from riido.replay import audits, builds, experiments, verdicts
from riido.replay.piece import EvidenceKind, Listing, Piece, ReplayMismatch

KINDS: dict[str, EvidenceKind] = {
    "verdicts": verdicts,
    "builds": builds,
    "audits": audits,
    "experiments": experiments,
}


class _AnyFormat(ForeignRecord):
    schema: str


class FoundEvidence(NamedTuple):
    folder: Path
    # Each with the name of its kind.
    pieces: list[tuple[str, Piece]]
    # The files that are stray or missing.
    faults: list[tuple[Path, ReplayMismatch]]

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.folder)) if self.folder in path.parents else path.name

    @contextmanager
    def blaming(self, piece: Piece) -> Iterator[None]:
        """Name the piece in any error about it."""
        try:
            yield
        except RiidoError as error:
            message = f"{self.name(piece.path)}: {error.message}"
            raise type(error)(error.code, message, error.remedy) from error


def _schema(path: Path) -> str | None:
    if path.suffix != ".json" or files.is_draft(str(path)):
        return None
    try:
        return records.parse(files.read_bytes(path, limits.RECORD), _AnyFormat).schema
    except records.Invalid:
        return None


def _committed(folder: Path) -> list[Path]:
    try:
        repository, name = freezing.locate(folder)
        return [folder / inner for inner in git.list_tree(repository, "HEAD", name)]
    except Refusal:
        return []


def _stray(path: Path, folder: Path, listing: Listing) -> ReplayMismatch:
    if path not in listing:
        remedy = "Put a copy there, or remove it."
        return ReplayMismatch("stray_file", "it is a link or a special file", remedy)
    if files.is_draft(str(path.relative_to(folder))):
        return ReplayMismatch("stray_file", "it is left from a write that never finished", "Delete it.")
    remedy = "Move it elsewhere. If it is evidence, restore the record that it belongs to."
    return ReplayMismatch("stray_file", "it belongs to no readable piece of evidence", remedy)


def _missing() -> ReplayMismatch:
    return ReplayMismatch("missing_file", "it is committed, but not there", "Restore it with `git restore`.")


def find_evidence(folder: Path | None = None) -> FoundEvidence:
    """By default, in `evidence/` of the repository around the caller."""
    if folder is None:
        folder = git.repository_root(Path.cwd()) / "evidence"
    folder = folder.resolve()
    if folder.is_file():
        raise Refusal("bad_path", f"{folder} is a file", "Name the folder that holds it.")
    entries = {}
    if folder.exists():
        entries = {folder / name: entry for name, entry in files.walk(folder)}
    regular = [path for path, entry in entries.items() if entry.is_file(follow_symlinks=False)]
    listing = {path: _schema(path) for path in sorted(regular)}

    pieces = []
    unclaimed = set(entries)
    for name, kind in KINDS.items():
        for piece in kind.find(listing):
            pieces.append((name, piece))
            unclaimed.difference_update(piece.files)
    faults = [(path, _stray(path, folder, listing)) for path in sorted(unclaimed)]
    faults += [(path, _missing()) for path in _committed(folder) if path not in entries]
    if not pieces and not faults:
        remedy = "Name a folder of verdicts, builds, audits or experiments."
        raise Refusal("no_evidence", f"there is no evidence in {folder}", remedy)
    return FoundEvidence(folder, pieces, faults)
