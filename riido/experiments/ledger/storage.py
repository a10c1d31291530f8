"""The ledger on disk: a private folder with a hash-chained journal.

An entry is synced before its effect may happen. Then the journal's head is noted twice: in the
ledger, which shows a cut journal, and in the repository's Git folder, which also shows a ledger
that was deleted, replaced by an older copy, or started a second time.
"""

import fcntl
import os
import struct
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from riido.core import files, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.limits import RECORD
from riido.core.records.structs import Record
from riido.experiments.ledger import rules
from riido.experiments.ledger.receipts import Receipt
from riido.experiments.ledger.rules import Entry, State
from riido.experiments.plan.plans import Plan

JOURNAL, HEAD, LOCK = "journal.jsonl", "head.json", ".lock"
CANDIDATE = "candidate.patch"
# struct flock for the whole of a file. Unlike flock(2), such a lock can be seen without taking it.
_WHOLE_FILE = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)


class _Line(Record):
    chain: str
    entry: msgspec.Raw


class Head(Record):
    ledger: str
    folder: str
    entries: int
    chain: str


def _is_locked(path: Path) -> bool:
    with suppress(FileNotFoundError, NotADirectoryError), path.open("rb") as file:
        kind: int = struct.unpack_from("h", fcntl.fcntl(file, fcntl.F_OFD_GETLK, _WHOLE_FILE))[0]
        return kind != fcntl.F_UNLCK
    return False


class Ledger:
    """`claim` is the repository's own folder for this manifest (see `claims`)."""

    def __init__(self, folder: Path, plan: Plan, claim: Path) -> None:
        self.folder, self._claim = folder, claim
        self.state = State(plan.digest, plan.bindings())
        self.is_active = False
        self._entries, self._chain = 0, ""
        self._held = ExitStack()
        self._journal: BinaryIO | None = None

    def _damaged(self, what: str) -> Refusal:
        remedy = "Put back what was changed. riido neither repairs nor resets a ledger."
        return Refusal("ledger_damaged", f"the ledger {self.folder} was changed: {what}", remedy)

    def _head(self, folder: Path) -> Head | None:
        if not (folder / HEAD).exists():
            return None
        try:
            return records.read(folder / HEAD, Head)
        except Refusal as error:
            raise self._damaged(error.message) from error

    def _take(self, line: bytes) -> None:
        place = f"line {self._entries + 1} of {JOURNAL}"
        try:
            link = records.decode(line, _Line, place)
            entry: Entry = records.decode(bytes(link.entry), Entry, place)  # type: ignore[arg-type]
        except Refusal as error:
            raise self._damaged(error.message) from error
        if link.chain != sha256(self._chain.encode() + bytes(link.entry)):
            raise self._damaged(f"{place} was edited, or a line before it was removed")
        self.state.apply(entry)
        self._entries, self._chain = self._entries + 1, link.chain

    def _is_unused(self) -> bool:
        return not self.folder.exists() or (
            self.folder.is_dir() and all(path.name.startswith(".") for path in self.folder.iterdir())
        )

    def _load(self) -> bool:
        """Read and check everything. Returns whether the journal ends in a half-written line."""
        own, claimed = self._head(self.folder), self._head(self._claim)
        has_journal = (self.folder / JOURNAL).exists()
        *lines, torn = (files.read_bytes(self.folder / JOURNAL, RECORD) if has_journal else b"").split(b"\n")
        chains = [""]
        for line in lines:
            self._take(line)
            chains.append(self._chain)
        if not (lines or own or self._is_unused()):
            raise Refusal("not_a_ledger", f"{self.folder} is no ledger", "Name a new or an empty folder.")
        if claimed and claimed.ledger != self.state.ledger and (lines or not own):
            message = f"this repository has run this manifest already, with the ledger {claimed.folder}"
            remedy = "Use that ledger, or restore it if it is gone: a second would exceed the budget."
            raise Refusal("second_ledger", message, remedy)
        if own is None and len(lines) > 1:
            raise self._damaged(f"{HEAD} is missing")
        for head in filter(None, (own, claimed)):
            if chains[head.entries : head.entries + 1] != [head.chain]:
                raise self._damaged(f"it had {head.entries} entries, which its {len(lines)} do not match")
        for receipt in self.state.receipts:
            self.candidate(receipt)
        return bool(torn)

    def _settle(self, torn: bool) -> None:
        self.state.lose_controller()
        if torn and not self.state.stop:
            self.state.stop = "its controller ended in the middle of writing an entry"

    def read(self) -> "Ledger":
        """Load it without disturbing a controller."""
        was_active = _is_locked(self.folder / LOCK)
        torn = self._load()
        self.is_active = was_active or _is_locked(self.folder / LOCK)
        if not self.is_active:
            self._settle(torn)
        return self

    def _lock(self, folder: Path) -> None:
        file = self._held.enter_context((folder / LOCK).open("ab"))
        try:
            fcntl.fcntl(file, fcntl.F_OFD_SETLK, _WHOLE_FILE)
        except BlockingIOError as error:
            remedy = "Wait for it to end; `riido experiment status` shows how far it is."
            raise Refusal("ledger_busy", "another controller is running this experiment", remedy) from error

    @contextmanager
    def controlled(self) -> Iterator["Ledger"]:
        """Become the one controller. Nothing is created before the first `append`."""
        with self._held:
            self._lock(files.make_folder(self._claim))
            if (self.folder / JOURNAL).exists():
                self._lock(self.folder)
            self._settle(self._load())
            if self.state.stop:
                raise rules.stopped(self.state.stop)
            yield self

    def _create(self) -> None:
        files.make_folder(self.folder).chmod(0o700)
        files.sync(self.folder.absolute().parent)
        self._lock(self.folder)
        files.write_atomic(self.folder / ".gitignore", b"*\n", replace=True)
        created = rules.Created(self.state.manifest, os.urandom(16).hex())
        files.write_atomic(self.folder / JOURNAL, self._link(created), mode=0o600)
        self._note_head()

    def _link(self, entry: Entry) -> bytes:
        self.state.apply(entry)
        raw = records.compact(entry)
        self._entries, self._chain = self._entries + 1, sha256(self._chain.encode() + raw)
        return records.compact(_Line(self._chain, msgspec.Raw(raw))) + b"\n"

    def _note_head(self) -> None:
        shown = os.fsencode(self.folder.absolute()).decode(errors="replace")
        head = records.compact(Head(self.state.ledger or "", shown, self._entries, self._chain))
        for folder in self.folder, self._claim:
            files.write_atomic(folder / HEAD, head, replace=True, mode=0o600)

    def append(self, entry: Entry) -> None:
        if self.state.ledger is None:
            self._create()
        if self._journal is None:
            self._journal = self._held.enter_context((self.folder / JOURNAL).open("ab"))
        self._journal.write(self._link(entry))
        self._journal.flush()
        os.fsync(self._journal.fileno())
        self._note_head()

    def attempt_folder(self, slot: int) -> Path:
        return self.folder / "attempts" / str(slot)

    def finish(self, receipt: Receipt, kept: Mapping[str, bytes]) -> None:
        """Store an attempt's private files, and then the receipt that vouches for its candidate."""
        folder = self.attempt_folder(receipt.slot)
        for name, data in kept.items():
            files.write_atomic(folder / name, data, mode=0o600)
        files.sync(files.make_folder(folder.parent))
        self.append(rules.Finished(receipt))

    def candidate(self, receipt: Receipt) -> bytes | None:
        if receipt.candidate is None:
            return None
        path = self.attempt_folder(receipt.slot) / CANDIDATE
        if not path.is_file() or sha256(patch := files.read_bytes(path, RECORD)) != receipt.candidate:
            raise self._damaged(f"the candidate of slot {receipt.slot} is missing or edited")
        return patch
