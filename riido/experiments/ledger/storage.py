"""The ledger on disk: a private folder with a hash-chained journal.

An entry is synced before its effect may happen. Then the journal's head is noted twice: in the
ledger, which shows a cut journal, and in the repository's Git folder, which also shows a ledger
that was deleted, replaced by an older copy, or started a second time.
"""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Self

from riido.core import files, journal, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.limits import RECORD
from riido.experiments.ledger import claims, rules
from riido.experiments.ledger.chain import HEAD, JOURNAL, ChainHead, HashChain, damaged
from riido.experiments.ledger.receipts import Receipt
from riido.experiments.ledger.rules import LedgerEntry, LedgerState
from riido.experiments.plan.plan_files import ExperimentPlan

# The files that are kept of an attempt.
CANDIDATE = "candidate.patch"
VERDICT = "verdict.json"
STDOUT = "stdout"
STDERR = "stderr"
_LOCK = ".lock"


def attempt_folder(folder: Path, slot: int) -> Path:
    return folder / "attempts" / str(slot)


def _read_candidate(folder: Path, receipt: Receipt) -> bytes | None:
    if receipt.candidate is None:
        return None
    path = attempt_folder(folder, receipt.slot) / CANDIDATE
    if path.is_file():
        patch = files.read_bytes(path, RECORD)
        if sha256(patch) == receipt.candidate:
            return patch
    raise damaged(folder, f"the candidate of slot {receipt.slot} is missing or edited")


def _check_candidates(folder: Path, receipts: list[Receipt]) -> None:
    for receipt in receipts:
        _read_candidate(folder, receipt)


def read_receipts(folder: Path) -> list[Receipt]:
    """A ledger's finished attempts, for a reader that has no plan. A controller may be running.

    The chain, the ledger's own head and the candidates are checked.
    """
    chain = HashChain(folder)
    head = chain.read_head(folder)
    receipts = [entry.receipt for entry in chain.read() if isinstance(entry, rules.Finished)]
    chain.check_heads(head)
    _check_candidates(folder, receipts)
    return receipts


class ExperimentLedger:
    """It is loaded once, by `read` or by `controlled`. Only the second allows writing, from any thread."""

    def __init__(self, folder: Path, plan: ExperimentPlan, claim: Path) -> None:
        """`claim` is the repository's own folder for this manifest (see `claims`)."""
        self.folder = folder
        self.state = LedgerState(plan.digest, plan.bindings(), plan.manifest.concurrency)
        # Whether `read` found a controller at work.
        self.is_active = False
        self._claim = claim
        self._chain = HashChain(folder)
        self._held = ExitStack()
        self._journal: journal.JournalWriter | None = None
        self._writing = threading.Lock()
        self._failed_write: OSError | None = None

    def _is_unused(self) -> bool:
        if not self.folder.exists():
            return True
        return self.folder.is_dir() and all(path.name.startswith(".") for path in self.folder.iterdir())

    def _load(self) -> None:
        """Read and check everything."""
        chain = self._chain
        own = chain.read_head(self.folder)
        claimed = chain.read_head(self._claim)
        if (self.folder / JOURNAL).exists():
            for entry in chain.read():
                self.state.apply(entry)
        if chain.length == 0 and own is None and not self._is_unused():
            raise Refusal("not_a_ledger", f"{self.folder} is no ledger", "Name a new or an empty folder.")
        # Such a ledger no longer knows its id. It is damaged, as `check_heads` will say, and no second one.
        has_lost_journal = chain.length == 0 and own is not None
        if claimed and claimed.ledger != self.state.ledger and not has_lost_journal:
            message = f"this repository has run this manifest already, with the ledger {claimed.folder}"
            remedy = "Use that ledger, or restore it if it is gone: a second would exceed the budget."
            raise Refusal("second_ledger", message, remedy)
        chain.check_heads(own, claimed)
        _check_candidates(self.folder, self.state.receipts)

    def _stop_if_cut_off(self) -> None:
        """The last controller is gone. What it left unfinished stops the ledger."""
        self.state.lose_controller()
        if self._chain.is_torn and not self.state.stop:
            self.state.stop = "its controller ended in the middle of writing an entry"

    def read(self) -> Self:
        """Load it without disturbing a controller."""
        was_active = journal.is_locked(self.folder / _LOCK)
        self._load()
        self.is_active = was_active or journal.is_locked(self.folder / _LOCK)
        if not self.is_active:
            self._stop_if_cut_off()
        return self

    def _lock(self, folder: Path) -> None:
        remedy = "Wait for it to end; `riido experiment status` shows how far it is."
        busy = Refusal("ledger_busy", "another controller is running this experiment", remedy)
        self._held.enter_context(journal.locked(folder / _LOCK, busy=busy))

    @contextmanager
    def controlled(self) -> Iterator[Self]:
        """Become the one controller. Nothing is created before the first `append`."""
        with self._held:
            self._lock(files.make_folder(self._claim))
            if (self.folder / JOURNAL).exists():
                self._lock(self.folder)
            self._load()
            self._stop_if_cut_off()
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

    def _link(self, entry: LedgerEntry) -> bytes:
        self.state.apply(entry)
        return self._chain.link(entry)

    def _note_head(self) -> None:
        head = ChainHead(
            ledger=self.state.ledger or "",
            folder=os.fsencode(self.folder.absolute()).decode(errors="replace"),
            entries=self._chain.length,
            chain=self._chain.last_digest,
        )
        for folder in self.folder, self._claim:
            files.write_atomic(folder / HEAD, records.compact(head), replace=True, mode=0o600)

    def _write(self, entry: LedgerEntry) -> None:
        if self.state.ledger is None:
            self._create()
        if self._journal is None:
            self._journal = self._held.enter_context(closing(journal.JournalWriter(self.folder / JOURNAL)))
        self._journal.append(self._link(entry))
        self._note_head()

    def append(self, entry: LedgerEntry) -> None:
        with self._writing:
            # A line that follows half of one would make the whole journal unreadable.
            if self._failed_write:
                raise self._failed_write
            try:
                self._write(entry)
            except OSError as error:
                self._failed_write = error
                raise

    def attempt_folder(self, slot: int) -> Path:
        return attempt_folder(self.folder, slot)

    def finish(self, receipt: Receipt, kept: Mapping[str, bytes]) -> None:
        """Store an attempt's private files, and then the receipt that vouches for its candidate."""
        folder = self.attempt_folder(receipt.slot)
        for name, data in kept.items():
            files.write_atomic(folder / name, data, mode=0o600)
        files.sync(files.make_folder(folder.parent))
        self.append(rules.Finished(receipt=receipt))

    def candidate(self, receipt: Receipt) -> bytes | None:
        return _read_candidate(self.folder, receipt)


def ledger_of(plan_folder: Path, plan: ExperimentPlan, folder: Path) -> ExperimentLedger:
    """The ledger in `folder`, held to the claim of the repository that the plan is in."""
    repository, _ = freezing.locate(plan_folder)
    return ExperimentLedger(folder, plan, claims.folder(repository, plan.digest))
