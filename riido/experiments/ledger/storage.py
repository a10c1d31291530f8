"""The ledger on disk: a private folder with a hash-chained journal.

An entry is synced before its effect may happen. Then the journal's head is noted twice: in the
ledger, which shows a cut journal, and in the repository's Git folder, which also shows a ledger
that was deleted, replaced by an older copy, or started a second time.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from riido.core import files, journal, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.limits import RECORD
from riido.core.records import Record
from riido.experiments.ledger import rules
from riido.experiments.ledger.receipts import Receipt
from riido.experiments.ledger.rules import Entry, State
from riido.experiments.plan.plans import Plan

JOURNAL, HEAD, LOCK = "journal.jsonl", "head.json", ".lock"
CANDIDATE = "candidate.patch"


class _Line(Record):
    chain: str
    entry: Entry


class Head(Record):
    ledger: str
    folder: str
    entries: int
    chain: str


def _damaged(folder: Path, what: str) -> Refusal:
    remedy = "Put back what was changed. riido neither repairs nor resets a ledger."
    return Refusal("ledger_damaged", f"the ledger {folder} was changed: {what}", remedy)


def _stored_entry(line: bytes) -> bytes:
    """The exact bytes of a line's entry, which is its last value. Written again, it could hide an edit."""
    _, _, rest = line.partition(b'"entry":')
    return rest.strip().removesuffix(b"}").strip()


class _Chain:
    """A ledger's journal, with the checks that need no plan. Each line's digest covers all before it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Digest N stands for the first N entries.
        self.digests = [""]
        self.is_torn = False

    @property
    def length(self) -> int:
        return len(self.digests) - 1

    def _digest_with(self, entry: bytes) -> str:
        return sha256(self.digests[-1].encode() + entry)

    def link(self, entry: Entry) -> bytes:
        """Take a new entry, and return its line."""
        self.digests.append(self._digest_with(records.compact(entry)))
        return records.compact(_Line(chain=self.digests[-1], entry=entry))

    def _take(self, line: journal.JournalLine) -> Entry:
        place = f"line {line.number} of {JOURNAL}"
        try:
            link = records.decode(line.data, _Line, place)
        except Refusal as error:
            raise _damaged(self._folder, error.message) from error
        if link.chain != self._digest_with(_stored_entry(line.data)):
            raise _damaged(self._folder, f"{place} was edited, or a line before it was removed")
        self.digests.append(link.chain)
        return link.entry

    def read(self) -> Iterator[Entry]:
        for line in journal.read(self._folder / JOURNAL, RECORD):
            if line.is_torn:
                self.is_torn = True
            else:
                yield self._take(line)

    def read_head(self, folder: Path) -> Head | None:
        """Read heads before the journal: a controller may add to it meanwhile, and notes the head after."""
        if not (folder / HEAD).exists():
            return None
        try:
            return records.read(folder / HEAD, Head)
        except Refusal as error:
            raise _damaged(self._folder, error.message) from error

    def check_heads(self, own: Head | None, claimed: Head | None = None) -> None:
        if own is None and self.length > 1:
            raise _damaged(self._folder, f"{HEAD} is missing")
        for head in filter(None, (own, claimed)):
            if self.digests[head.entries : head.entries + 1] != [head.chain]:
                what = f"it had {head.entries} entries, which its {self.length} do not match"
                raise _damaged(self._folder, what)


def _attempt_folder(folder: Path, slot: int) -> Path:
    return folder / "attempts" / str(slot)


def _candidate(folder: Path, receipt: Receipt) -> bytes | None:
    if receipt.candidate is None:
        return None
    path = _attempt_folder(folder, receipt.slot) / CANDIDATE
    if not path.is_file() or sha256(patch := files.read_bytes(path, RECORD)) != receipt.candidate:
        raise _damaged(folder, f"the candidate of slot {receipt.slot} is missing or edited")
    return patch


def read_receipts(folder: Path) -> list[Receipt]:
    """A ledger's finished attempts, for a reader that has no plan. A controller may be running.

    The chain, the ledger's own head and the candidates are checked.
    """
    chain = _Chain(folder)
    head = chain.read_head(folder)
    receipts = [entry.receipt for entry in chain.read() if isinstance(entry, rules.Finished)]
    chain.check_heads(head)
    for receipt in receipts:
        _candidate(folder, receipt)
    return receipts


class Ledger:
    """`claim` is the repository's own folder for this manifest (see `claims`)."""

    def __init__(self, folder: Path, plan: Plan, claim: Path) -> None:
        self.folder, self._claim = folder, claim
        self.state = State(plan.digest, plan.bindings())
        self.is_active = False
        self._chain = _Chain(folder)
        self._held = ExitStack()
        self._journal: journal.JournalWriter | None = None

    def _is_unused(self) -> bool:
        return not self.folder.exists() or (
            self.folder.is_dir() and all(path.name.startswith(".") for path in self.folder.iterdir())
        )

    def _load(self) -> None:
        """Read and check everything."""
        chain = self._chain
        own, claimed = chain.read_head(self.folder), chain.read_head(self._claim)
        if (self.folder / JOURNAL).exists():
            for entry in chain.read():
                self.state.apply(entry)
        if not (chain.length or own or self._is_unused()):
            raise Refusal("not_a_ledger", f"{self.folder} is no ledger", "Name a new or an empty folder.")
        if claimed and claimed.ledger != self.state.ledger and (chain.length or not own):
            message = f"this repository has run this manifest already, with the ledger {claimed.folder}"
            remedy = "Use that ledger, or restore it if it is gone: a second would exceed the budget."
            raise Refusal("second_ledger", message, remedy)
        chain.check_heads(own, claimed)
        for receipt in self.state.receipts:
            self.candidate(receipt)

    def _settle(self) -> None:
        self.state.lose_controller()
        if self._chain.is_torn and not self.state.stop:
            self.state.stop = "its controller ended in the middle of writing an entry"

    def read(self) -> "Ledger":
        """Load it without disturbing a controller."""
        was_active = journal.is_locked(self.folder / LOCK)
        self._load()
        self.is_active = was_active or journal.is_locked(self.folder / LOCK)
        if not self.is_active:
            self._settle()
        return self

    def _lock(self, folder: Path) -> None:
        remedy = "Wait for it to end; `riido experiment status` shows how far it is."
        busy = Refusal("ledger_busy", "another controller is running this experiment", remedy)
        self._held.enter_context(journal.locked(folder / LOCK, busy=busy))

    @contextmanager
    def controlled(self) -> Iterator["Ledger"]:
        """Become the one controller. Nothing is created before the first `append`."""
        with self._held:
            self._lock(files.make_folder(self._claim))
            if (self.folder / JOURNAL).exists():
                self._lock(self.folder)
            self._load()
            self._settle()
            if self.state.stop:
                raise rules.stopped(self.state.stop)
            yield self

    def _create(self) -> None:
        files.make_folder(self.folder).chmod(0o700)
        files.sync(self.folder.absolute().parent)
        self._lock(self.folder)
        files.write_atomic(self.folder / ".gitignore", b"*\n", replace=True)
        created = rules.Created(manifest=self.state.manifest, ledger=os.urandom(16).hex())
        journal.write(self.folder / JOURNAL, [self._link(created)], mode=0o600)
        self._note_head()

    def _link(self, entry: Entry) -> bytes:
        self.state.apply(entry)
        return self._chain.link(entry)

    def _note_head(self) -> None:
        shown = os.fsencode(self.folder.absolute()).decode(errors="replace")
        head = records.compact(
            Head(
                ledger=self.state.ledger or "",
                folder=shown,
                entries=self._chain.length,
                chain=self._chain.digests[-1],
            )
        )
        for folder in self.folder, self._claim:
            files.write_atomic(folder / HEAD, head, replace=True, mode=0o600)

    def append(self, entry: Entry) -> None:
        if self.state.ledger is None:
            self._create()
        if self._journal is None:
            self._journal = self._held.enter_context(closing(journal.JournalWriter(self.folder / JOURNAL)))
        self._journal.append(self._link(entry))
        self._note_head()

    def attempt_folder(self, slot: int) -> Path:
        return _attempt_folder(self.folder, slot)

    def finish(self, receipt: Receipt, kept: Mapping[str, bytes]) -> None:
        """Store an attempt's private files, and then the receipt that vouches for its candidate."""
        folder = self.attempt_folder(receipt.slot)
        for name, data in kept.items():
            files.write_atomic(folder / name, data, mode=0o600)
        files.sync(files.make_folder(folder.parent))
        self.append(rules.Finished(receipt=receipt))

    def candidate(self, receipt: Receipt) -> bytes | None:
        return _candidate(self.folder, receipt)
