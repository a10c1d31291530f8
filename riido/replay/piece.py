"""What a kind of evidence gives `riido replay`.

A kind is a module of this package, listed in `discovery.KINDS`, with two functions:

    def find(listing: Listing) -> Iterable[Piece]
    def replay(piece: Piece, go: str | None) -> Iterable[str]

`find` claims files, by path and by the `schema` of JSON files. It runs nothing and does not raise.
A file that no piece claims fails the replay as stray, so claim only what `replay` will check.

`replay` runs one piece again, on a thread beside others, and writes nothing under the evidence.
`go` is the release given with --go. It returns notes on what it did not compare. It raises
`ReplayMismatch` (see `comparing`) or any `Refusal` if the evidence does not hold, and `Unavailable`
if this machine could not run it.

`integrity.require_intact` runs before `replay`, and covers the fields that no second run can
confirm, such as times. Write a piece with `seals.write_sealed` and claim its SHA256SUMS too:
it then replays before it is committed, and an edit shows even after it is committed.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from riido.core.errors import RiidoError, Unavailable
from riido.core.git import freezing
from riido.core.records import seals

# Every file below the evidence folder, by absolute path, with its `schema` if it is JSON and has one.
Listing = Mapping[Path, str | None]
RESTORE = "Restore it: records are never rewritten."


class ReplayMismatch(RiidoError):
    """The evidence says one thing, and the replay saw another."""

    exit_code = 1


class PrivateFolders(NamedTuple):
    """Where the reader keeps what published evidence leaves out of sealed tasks."""

    tasks: Path | None = None
    ledgers: Sequence[Path] = ()


class Piece(NamedTuple):
    # The folder or the file that names it in the closing table.
    path: Path
    # All that it consists of, as keys of the listing.
    files: tuple[Path, ...]
    private: PrivateFolders = PrivateFolders()

    def repository(self) -> Path:
        """Where its commits are."""
        return freezing.repository_for(self.path)


class EvidenceKind(Protocol):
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


def out_of_time(what: str) -> Unavailable:
    """Passing a wall-clock limit that the record did not pass says nothing against the record."""
    return Unavailable("wall_limit", f"{what} passed its wall-clock limit", "Replay it on a quieter machine.")
