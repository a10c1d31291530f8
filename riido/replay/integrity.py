"""Hold the files of a piece of evidence to their commit and their seal. Nothing is run again here."""

import os
from collections.abc import Mapping
from pathlib import Path

from riido.core import files, limits, records
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.records import seals
from riido.replay.comparing import first_difference
from riido.replay.piece import RESTORE, Piece, ReplayMismatch


def _committed_blobs(piece: Piece) -> dict[Path, bytes]:
    """Those of the piece's files that HEAD has."""
    try:
        repository, _ = freezing.locate(piece.path)
    except Refusal:
        return {}
    names = [os.path.relpath(path, repository) for path in piece.files]
    blobs = freezing.blobs_at(repository, "HEAD", names)
    return {path: blob for path, blob in zip(piece.files, blobs, strict=True) if blob is not None}


def _edited_field(blob: bytes, data: bytes) -> str | None:
    try:
        return first_difference(records.parse(blob, object), records.parse(data, object))
    except records.Invalid:
        return None


def _edited(path: Path, blob: bytes, data: bytes) -> ReplayMismatch:
    message = f"{path.name} differs from its committed blob"
    if difference := _edited_field(blob, data):
        message += f": {difference}"
    return ReplayMismatch("evidence_changed", message, freezing.line_end_remedy(blob, data) or RESTORE)


def _check_seals(contents: Mapping[Path, bytes]) -> set[Path]:
    """Return the files that a seal covers."""
    sealed: set[Path] = set()
    folders = [path.parent for path in contents if path.name == seals.SEAL]
    for folder in folders:
        below = [path for path in contents if path.is_relative_to(folder)]
        seals.require_sealed({str(path.relative_to(folder)): contents[path] for path in below}, folder.name)
        sealed.update(below)
    return sealed


def _is_committed_elsewhere(piece: Piece, name: str, data: bytes) -> bool:
    try:
        return freezing.find_copy(piece.repository(), "HEAD", name, data) is not None
    except Refusal:
        return False


def require_intact(piece: Piece) -> None:
    """Each file needs a blob at HEAD or a line in a seal, and must agree with each that it has."""
    contents = {path: files.read_bytes(path, limits.RECORD) for path in piece.files}
    committed = _committed_blobs(piece)
    for path, blob in committed.items():
        if blob != contents[path]:
            raise _edited(path, blob, contents[path])
    sealed = _check_seals(contents)
    for path, data in contents.items():
        if path in sealed or path in committed or _is_committed_elsewhere(piece, path.name, data):
            continue
        message = f"{path.name} is neither committed nor sealed, so an edit to it would not show"
        raise ReplayMismatch("evidence_not_frozen", message, "Commit it with `riido freeze`.")
