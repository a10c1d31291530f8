"""The hash chain of a ledger's journal, with the checks that need no plan.

Each line holds an entry, and a digest of that entry's bytes and of the digest before. A *head* notes how far
the chain has come, so that a journal that was cut short shows.
"""

from collections.abc import Iterator
from pathlib import Path

from riido.core import journal, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.limits import RECORD
from riido.core.records import Record
from riido.experiments.ledger.rules import LedgerEntry

JOURNAL = "journal.jsonl"
HEAD = "head.json"


class _ChainLink(Record):
    chain: str
    entry: LedgerEntry


class ChainHead(Record):
    ledger: str
    folder: str
    entries: int
    chain: str


def damaged(folder: Path, what: str) -> Refusal:
    remedy = "Put back what was changed. riido neither repairs nor resets a ledger."
    return Refusal("ledger_damaged", f"the ledger {folder} was changed: {what}", remedy)


def _stored_entry(line: bytes) -> bytes:
    """The exact bytes of a line's entry, which is its last value. Written again, it could hide an edit."""
    _, _, rest = line.partition(b'"entry":')
    return rest.strip().removesuffix(b"}").strip()


class HashChain:
    def __init__(self, folder: Path) -> None:
        """`folder` is the ledger's."""
        self._folder = folder
        # Digest N stands for the first N entries.
        self._digests = [""]
        self.is_torn = False

    @property
    def length(self) -> int:
        return len(self._digests) - 1

    @property
    def last_digest(self) -> str:
        return self._digests[-1]

    def _digest_with(self, entry: bytes) -> str:
        return sha256(self.last_digest.encode() + entry)

    def link(self, entry: LedgerEntry) -> bytes:
        """Take a new entry, and return its line."""
        self._digests.append(self._digest_with(records.compact(entry)))
        return records.compact(_ChainLink(chain=self.last_digest, entry=entry))

    def _take(self, line: journal.JournalLine) -> LedgerEntry:
        place = f"line {line.number} of {JOURNAL}"
        try:
            link = records.decode(line.data, _ChainLink, place)
        except Refusal as error:
            raise damaged(self._folder, error.message) from error
        if link.chain != self._digest_with(_stored_entry(line.data)):
            raise damaged(self._folder, f"{place} was edited, or a line before it was removed")
        self._digests.append(link.chain)
        return link.entry

    def read(self) -> Iterator[LedgerEntry]:
        for line in journal.read(self._folder / JOURNAL, RECORD):
            if line.is_torn:
                self.is_torn = True
            else:
                yield self._take(line)

    def read_head(self, folder: Path) -> ChainHead | None:
        """Read heads before the journal: a controller may add to it meanwhile, and notes the head after."""
        if not (folder / HEAD).exists():
            return None
        try:
            return records.read(folder / HEAD, ChainHead)
        except Refusal as error:
            raise damaged(self._folder, error.message) from error

    def _has_passed(self, head: ChainHead) -> bool:
        return 0 <= head.entries <= self.length and self._digests[head.entries] == head.chain

    def check_heads(self, own: ChainHead | None, claimed: ChainHead | None = None) -> None:
        # A kill may come between the first entry and the first head.
        if own is None and self.length > 1:
            raise damaged(self._folder, f"{HEAD} is missing")
        for head in own, claimed:
            if head and not self._has_passed(head):
                what = f"it had {head.entries} entries, which its {self.length} do not match"
                raise damaged(self._folder, what)
