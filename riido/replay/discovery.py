"""Find every piece of evidence below a folder, and every file that is stray or missing there."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, cast

import msgspec

from riido.core import files, git, limits
from riido.core.errors import Refusal, RiidoError
from riido.core.git import freezing
from riido.replay.piece import KINDS, Kind, Listing, Mismatch, Piece


class _Labelled(msgspec.Struct):
    schema: str


class Survey(NamedTuple):
    folder: Path
    pieces: list[tuple[str, Piece]]
    faults: list[tuple[Path, Mismatch]]

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.folder)) if self.folder in path.parents else path.name

    @contextmanager
    def blaming(self, piece: Piece) -> Iterator[None]:
        """Name the piece in any error about it."""
        try:
            yield
        except RiidoError as error:
            raise type(error)(
                error.code, f"{self.name(piece.path)}: {error.message}", error.remedy
            ) from error


def kind(name: str) -> Kind:
    return cast(Kind, import_module(f"riido.replay.{name}"))


def _schema(path: Path) -> str | None:
    if path.suffix != ".json":
        return None
    try:
        return msgspec.json.decode(files.read_bytes(path, limits.RECORD), type=_Labelled).schema
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def _committed(folder: Path) -> Iterator[Path]:
    try:
        repository, name = freezing.locate(folder)
        yield from (folder / inner for inner in git.list_tree(repository, "HEAD", name))
    except Refusal:
        return


def _stray(path: Path, folder: Path, listing: Listing) -> Mismatch:
    if path not in listing:
        return Mismatch("stray_file", "it is a link or a special file", "Put a copy there, or remove it.")
    if files.is_draft(str(path.relative_to(folder))):
        return Mismatch("stray_file", "it is left from a write that never finished", "Delete it.")
    remedy = "Move it elsewhere. If it is evidence, restore the record that it belongs to."
    return Mismatch("stray_file", "it belongs to no readable piece of evidence", remedy)


def survey(folder: Path | None = None) -> Survey:
    """By default, of `evidence/` in the repository around the caller."""
    folder = (folder or git.repository_root(Path.cwd()) / "evidence").resolve()
    if folder.is_file():
        raise Refusal("bad_path", f"{folder} is a file", "Name the folder that holds it.")
    entries = {folder / name: entry for name, entry in files.walk(folder)} if folder.exists() else {}
    regular = (path for path in sorted(entries) if entries[path].is_file(follow_symlinks=False))
    listing = {path: None if files.is_draft(str(path)) else _schema(path) for path in regular}
    pieces = [(name, piece) for name in KINDS for piece in kind(name).find(listing)]
    claimed = {path for _, piece in pieces for path in piece.files}
    faults = [(path, _stray(path, folder, listing)) for path in sorted(entries.keys() - claimed)]
    missing = Mismatch("missing_file", "it is committed, but not there", "Restore it with `git restore`.")
    faults += [(path, missing) for path in _committed(folder) if path not in entries]
    if not pieces and not faults:
        remedy = "Name a folder of verdicts, builds, audits or experiments."
        raise Refusal("no_evidence", f"there is no evidence in {folder}", remedy)
    return Survey(folder, pieces, faults)
