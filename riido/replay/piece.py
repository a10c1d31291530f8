"""What a kind of evidence gives `riido replay`, and the checks that all kinds share.

A kind is a module of this package, named in `KINDS`, with two functions:

    def find(listing: Listing) -> Iterable[Piece]
    def replay(piece: Piece, go: str | None) -> Iterable[str]

`find` claims files, by path and by the `schema` of JSON files. It runs nothing and does not raise.
A file that no piece claims fails the replay as stray, so claim only what `replay` will check.

`replay` runs one piece again, on a thread beside others, and writes nothing under the evidence.
`go` is the release given with --go. It returns notes on what it did not compare. It raises
`Mismatch` (see `require_same`) or any `Refusal` if the evidence does not hold, and `Unavailable`
if this machine could not run it.

Before `replay`, the runner calls `require_intact`, which covers the fields that no second run can
confirm, such as times. Write a piece with `core.seals.write_sealed` and claim its SHA256SUMS too:
it then replays before it is committed, and an edit shows even after it is committed.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec

from riido.core import files, limits, records
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.git import freezing
from riido.core.records import seals
from riido.core.text import excerpt

KINDS = ("verdicts", "builds", "audits", "experiments")
# Every file below the evidence folder, by absolute path, with its `schema` if it is JSON and has one.
Listing = Mapping[Path, str | None]
RESTORE = "Restore it: records are never rewritten."
_ABSENT = object()


class Mismatch(RiidoError):
    """The evidence says one thing, and the replay saw another."""

    exit_code = 1


class Piece(NamedTuple):
    # The folder or the file that names it in the closing table.
    path: Path
    # All that it consists of, as keys of the listing.
    files: tuple[Path, ...]

    def repository(self) -> Path:
        """Where its commits are."""
        return freezing.repository_for(self.path)


class Kind(Protocol):
    def find(self, listing: Listing) -> Iterable[Piece]: ...

    def replay(self, piece: Piece, go: str | None) -> Iterable[str]: ...


def folders_with(listing: Listing, schema: str, names: Iterable[str] | None = None) -> Iterator[Piece]:
    """A piece for each folder with a file of that schema: its seal and `names`, or else all below it."""
    wanted = None if names is None else {*names, seals.SEAL, seals.ATTRIBUTES}
    claimed: dict[Path, list[Path]] = {path.parent: [] for path, found in listing.items() if found == schema}
    for path in listing:
        for folder in claimed.keys() & path.parents:
            if wanted is None or str(path.relative_to(folder)) in wanted:
                claimed[folder].append(path)
    return (Piece(folder, tuple(claimed[folder])) for folder in sorted(claimed))


def _shown(value: object) -> str:
    return "absent" if value is _ABSENT else excerpt(records.compact(value), 200)


def _differences(recorded: object, replayed: object, path: str) -> Iterator[str]:
    if isinstance(recorded, dict) and isinstance(replayed, dict):
        for name in sorted(recorded.keys() | replayed.keys()):
            inner = f"{path}.{name}" if path else name
            yield from _differences(recorded.get(name, _ABSENT), replayed.get(name, _ABSENT), inner)
    elif isinstance(recorded, list) and isinstance(replayed, list):
        for index, (old, new) in enumerate(zip_longest(recorded, replayed, fillvalue=_ABSENT)):
            yield from _differences(old, new, f"{path}[{index}]")
    elif repr(recorded) != repr(replayed):
        yield f"{path or 'the whole'} was {_shown(recorded)}, and is now {_shown(replayed)}"


def first_difference(recorded: object, replayed: object) -> str | None:
    """Describe the first field in which two values' canonical JSON differs. None if the bytes are equal."""
    old, new = records.compact(recorded), records.compact(replayed)
    if old == new:
        return None
    return next(_differences(msgspec.json.decode(old), msgspec.json.decode(new), ""), "its spelling differs")


def require_same(recorded: object, replayed: object, place: object) -> None:
    """Compare records, or plain values that hold records. `place` names the file."""
    if difference := first_difference(recorded, replayed):
        raise Mismatch("replay_differs", f"{place}: {difference}")


def require_same_verdicts(
    recorded: object, replayed: object, place: object, versions: Collection[str]
) -> None:
    """`versions` are those of riido that recorded them."""
    try:
        require_same(recorded, replayed, place)
    except Mismatch as error:
        if "0.1.0" not in versions:
            raise
        remedy = (
            "riido 0.1.0 recorded this, and may be the cause: some of its verdicts were wrong (see the "
            "changelog). Lock the task again under a new id, and record its verdicts anew."
        )
        raise Mismatch(error.code, error.message, remedy) from error


def out_of_time(what: str) -> Unavailable:
    """Passing a wall-clock limit that the record did not pass says nothing against the record."""
    return Unavailable("wall_limit", f"{what} passed its wall-clock limit", "Replay it on a quieter machine.")


def _committed(piece: Piece) -> Mapping[Path, bytes | None]:
    try:
        repository = freezing.locate(piece.path)[0]
    except Refusal:
        return {}
    names = [os.path.relpath(path, repository) for path in piece.files]
    return dict(zip(piece.files, freezing.blobs_at(repository, "HEAD", names), strict=True))


def _is_committed_elsewhere(piece: Piece, name: str, data: bytes) -> bool:
    try:
        return freezing.find_copy(piece.repository(), "HEAD", name, data) is not None
    except Refusal:
        return False


def require_intact(piece: Piece) -> None:
    """Each file needs a blob at HEAD or a line in a seal, and must agree with each that it has."""
    contents = {path: files.read_bytes(path, limits.RECORD) for path in piece.files}
    committed, vouched = _committed(piece), set()
    for path, data in contents.items():
        if (blob := committed.get(path)) not in (None, data):
            try:
                difference = first_difference(msgspec.json.decode(blob or b""), msgspec.json.decode(data))
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                difference = None
            message = f"{path.name} differs from its committed blob" + f": {difference}" * bool(difference)
            converted = freezing.line_end_remedy(blob or b"", data)
            raise Mismatch("evidence_changed", message, converted or RESTORE)
    for folder in (path.parent for path in contents if path.name == seals.SEAL):
        below = [path for path in contents if path.is_relative_to(folder)]
        seals.require_sealed({str(path.relative_to(folder)): contents[path] for path in below}, folder.name)
        vouched.update(below)
    for path, data in contents.items():
        if path in vouched or committed.get(path) is not None:
            continue
        if not _is_committed_elsewhere(piece, path.name, data):
            message = f"{path.name} is neither committed nor sealed, so an edit to it would not show"
            raise Mismatch("evidence_not_frozen", message, "Commit it with `riido freeze`.")
