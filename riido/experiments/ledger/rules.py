"""The ledger's entries, and the rules for which may come next. There is no I/O here.

Invariants: receipts <= start markers <= reservations <= cap; slots are reserved once each, in
order; no more slots are open than the plan's concurrency; no count ever falls; and nothing follows
a stop. A slot is *open* from its reservation to its receipt. Open slots may end in any order.
"""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from riido.core.errors import Refusal
from riido.core.records import Record
from riido.experiments.ledger.receipts import Gates, Receipt, Routing
from riido.experiments.plan.manifest import Binding

CONTINUE = (
    "It cannot be reset. `riido experiment plan FILE --out NEW --after DIR --ledger LEDGER` plans the rest."
)


class Created(Record):
    type: Literal["created"] = "created"
    manifest: str
    ledger: str


class Gated(Record):
    type: Literal["gated"] = "gated"
    gates: Gates


class Routed(Record):
    type: Literal["routed"] = "routed"
    routings: list[Routing]


class Reserved(Record):
    type: Literal["reserved"] = "reserved"
    slot: int
    binding: Binding


class Started(Record):
    type: Literal["started"] = "started"
    slot: int


class Finished(Record):
    type: Literal["finished"] = "finished"
    receipt: Receipt


class Paused(Record):
    type: Literal["paused"] = "paused"
    after_slot: int
    reason: str


class Stopped(Record):
    type: Literal["stopped"] = "stopped"
    reason: str


LedgerEntry = Annotated[
    Created | Gated | Routed | Reserved | Started | Finished | Paused | Stopped, Field(discriminator="type")
]


def _out_of_turn(what: str) -> Refusal:
    return Refusal("out_of_turn", f"the ledger cannot take {what} now")


def stopped(reason: str) -> Refusal:
    return Refusal("ledger_stopped", f"the ledger has stopped for good: {reason}", CONTINUE)


class LedgerState:
    """What a ledger's entries add up to."""

    def __init__(self, manifest: str, bindings: Sequence[Binding], concurrency: int) -> None:
        self.manifest = manifest
        self.bindings = bindings
        self.concurrency = concurrency
        # The ledger's random id, once it is created.
        self.ledger: str | None = None
        self.reservations = 0
        self.start_markers = 0
        self.open_slots: set[int] = set()
        self._unstarted: set[int] = set()
        # In the order in which their attempts ended.
        self.receipts: list[Receipt] = []
        self.gates: list[Gates] = []
        self.routings: list[Routing] | None = None
        self.pauses: list[Paused] = []
        self.stop: str | None = None

    @property
    def cap(self) -> int:
        return len(self.bindings)

    @property
    def next_slot(self) -> int:
        return self.reservations + 1

    def check_reservation(self, slot: int) -> None:
        if slot > self.cap:
            message = f"all {self.cap} slots of the manifest are spent, so there is no slot {slot}"
            raise Refusal("budget_spent", message, "See the outcome with `riido experiment report`.")
        if 1 <= slot <= self.reservations:
            raise Refusal("slot_taken", f"slot {slot} is reserved already, and no slot is tried twice")
        if slot != self.next_slot:
            raise Refusal("wrong_order", f"slot {slot} cannot come before slot {self.next_slot}")
        if len(self.open_slots) >= self.concurrency:
            raise Refusal("wrong_order", f"slot {slot} cannot come before an open slot ends")

    def _create(self, created: Created) -> None:
        if created.manifest != self.manifest:
            message = f"the ledger is bound to the manifest {created.manifest[:19]}, not {self.manifest[:19]}"
            raise Refusal("wrong_ledger", message, "Give each plan a ledger of its own.")
        self.ledger = created.ledger

    def _reserve(self, slot: int, binding: Binding) -> None:
        self.check_reservation(slot)
        planned = self.bindings[slot - 1]
        for name in Binding.model_fields:
            if getattr(binding, name) != getattr(planned, name):
                message = f"slot {slot} is bound to another {name} than the one given"
                raise Refusal("binding_mismatch", message)
        if not self.gates:
            raise _out_of_turn("a reservation without gates")
        self.reservations += 1
        self.open_slots.add(slot)
        self._unstarted.add(slot)

    def _start(self, slot: int) -> None:
        if slot not in self._unstarted:
            raise _out_of_turn(f"a start marker for slot {slot}")
        self._unstarted.remove(slot)
        self.start_markers += 1

    def _finish(self, receipt: Receipt) -> None:
        if receipt.slot not in self.open_slots or receipt.slot in self._unstarted:
            raise _out_of_turn(f"a receipt for slot {receipt.slot}")
        planned = self.bindings[receipt.slot - 1]
        if receipt.task != planned.task or receipt.profile != planned.profile:
            raise Refusal("binding_mismatch", f"slot {receipt.slot} is bound to another task or profile")
        self.open_slots.remove(receipt.slot)
        self.receipts.append(receipt)

    def apply(self, entry: LedgerEntry) -> None:
        """Take an entry, or refuse it and change nothing."""
        if self.stop:
            raise stopped(self.stop)
        is_first = self.ledger is None
        match entry:
            case Created() if is_first:
                self._create(entry)
            case _ if is_first or isinstance(entry, Created):
                raise _out_of_turn("that entry")
            case Reserved():
                self._reserve(entry.slot, entry.binding)
            case Started():
                self._start(entry.slot)
            case Finished():
                self._finish(entry.receipt)
            case Stopped():
                self.stop = entry.reason
            case Gated() if not self.open_slots:
                self.gates.append(entry.gates)
            case Routed() if self.routings is None and not self.reservations:
                self.routings = entry.routings
            case Paused() if entry.after_slot == self.reservations and not self.open_slots:
                self.pauses.append(entry)
            case _:
                raise _out_of_turn(f"a {entry.type} entry")

    def lose_controller(self) -> None:
        """With no controller alive, nobody can say what became of an open slot."""
        if self.stop or not self.open_slots:
            return
        first, *others = sorted(self.open_slots)
        if others:
            numbers = ", ".join(map(str, [first, *others]))
            self.stop = f"its controller ended during slots {numbers}, which have no receipt"
        elif first in self._unstarted:
            self.stop = f"its controller ended during slot {first}, which has no start marker"
        else:
            self.stop = f"its controller ended during slot {first}, which has a start marker but no receipt"
