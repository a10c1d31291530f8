"""Spend slots side by side. One thread decides and reserves, in the order of the slots.

Workspaces are made a little ahead, since that needs no reservation. Each attempt has a thread of its own.
Whatever ends the reserving, the attempts in hand go on to their receipts.
"""

import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import NamedTuple

from riido.core.errors import RiidoError
from riido.core.system.threads import DaemonExecutor, processors
from riido.experiments.ledger import rules
from riido.experiments.ledger.receipts import Receipt
from riido.experiments.ledger.storage import ExperimentLedger
from riido.experiments.run import attempt
from riido.experiments.run.attempt import ReadyAttempt
from riido.experiments.run.cost import CostSoFar
from riido.experiments.run.display import Display, RunProgress
from riido.experiments.run.interrupts import Interrupts
from riido.experiments.run.judging import Judge
from riido.experiments.run.outages import Outages
from riido.experiments.run.time_left import TimeLeft

_SECONDS_BETWEEN_LOOKS = 0.5


class Halt(NamedTuple):
    """Why no more slots were reserved."""

    reason: str
    # The slot that met trouble.
    slot: int | None = None
    error: BaseException | None = None
    # Set if the ledger must stop for good.
    stop_reason: str | None = None


class _OpenSlot(NamedTuple):
    ready: ReadyAttempt
    receipt: Future[Receipt]
    reserved_at: float

    @property
    def profile(self) -> str:
        return self.ready.binding.profile


def _describe(receipt: Receipt) -> str:
    outcome = f"{receipt.outcome} (control)" if receipt.control else receipt.outcome
    verdict = f"verdict {receipt.verdict.status} ({receipt.verdict.reason})"
    return f"  slot {receipt.slot} is {outcome}: process {receipt.process}, {verdict}"


def _code_of(error: BaseException) -> str:
    return error.code if isinstance(error, RiidoError) else type(error).__name__


def _discard(preparation: Future[ReadyAttempt]) -> None:
    if not preparation.cancel() and preparation.exception() is None:
        preparation.result().close()


class Scheduler:
    def __init__(
        self,
        ledger: ExperimentLedger,
        slots: range,
        make_ready: Callable[[int], ReadyAttempt],
        outages: Outages,
        cost: CostSoFar,
        display: Display,
    ) -> None:
        self._ledger = ledger
        self._state = state = ledger.state
        self._last_slot = slots[-1]
        self._make_ready = make_ready
        self._outages = outages
        self._cost = cost
        self._display = display
        self._judge = Judge()

        self._wakings: SimpleQueue[object] = SimpleQueue()
        self.interrupts = Interrupts(partial(self._wakings.put, None))
        self._most_ahead = min(state.concurrency, 2 * processors())
        self._preparers = DaemonExecutor(processors())
        self._attempts = DaemonExecutor(state.concurrency)
        # Removing a workspace mostly waits for the disk.
        self._removers = DaemonExecutor(state.concurrency)
        self._removals: list[Future[None]] = []
        # For the slots that come next, in their order.
        self._preparations: deque[Future[ReadyAttempt]] = deque()
        self._open: dict[int, _OpenSlot] = {}
        self._halt: Halt | None = None

        self._waiting = Counter(state.bindings[slot - 1].profile for slot in slots)
        self._outcomes = Counter(receipt.outcome for receipt in state.receipts)
        self._time_left = TimeLeft(state.concurrency)
        for receipt in state.receipts:
            self._time_left.note(receipt)

    def _halt_for(self, halt: Halt) -> None:
        """The first reason stands, unless a later one stops the ledger."""
        if self._halt is None or (halt.stop_reason and not self._halt.stop_reason):
            self._halt = halt

    def _take_signal(self) -> None:
        if words := self.interrupts.take():
            self._display.say(words)
        if reason := self.interrupts.pause_reason:
            self._halt_for(Halt(reason))

    def _take_receipt(self, receipt: Receipt) -> None:
        self._display.say(_describe(receipt))
        self._outcomes[receipt.outcome] += 1
        self._time_left.note(receipt)
        self._cost.note(receipt)
        seconds = self._outages.note(receipt, self._state.reservations, time.monotonic())
        if receipt.surviving_processes:
            reason = f"a process of slot {receipt.slot} outlived its attempt"
            self._halt_for(Halt("ledger_stopped", receipt.slot, stop_reason=reason))
        elif receipt.verdict.cause == "environment":
            self._halt_for(Halt("verifier_unavailable", receipt.slot))
        elif receipt.trouble and (receipt.trouble != "service_error" or self._outages.is_lasting):
            self._halt_for(Halt(receipt.trouble, receipt.slot))
        elif self._cost.escapes_cap(receipt):
            self._halt_for(Halt("cost_unknown", receipt.slot))
        if seconds is not None and self._may_reserve_more():
            self._display.say(f"the service of {receipt.profile} failed; its next slot waits {seconds:g} s")

    def _collect(self) -> None:
        for slot in [slot for slot, opened in self._open.items() if opened.receipt.done()]:
            opened = self._open.pop(slot)
            self._removals.append(self._removers.submit(opened.ready.close))
            self._removals[-1].add_done_callback(self._wakings.put)
            if error := opened.receipt.exception():
                reason = f"slot {slot} ended without a receipt ({_code_of(error)})"
                self._halt_for(Halt("ledger_stopped", slot, error, reason))
            else:
                self._take_receipt(opened.receipt.result())
        if self._may_reserve_more() and not self._open and self._cost.reaches_cap():
            self._halt_for(Halt("cost_cap"))

    def _may_reserve_more(self) -> bool:
        return self._halt is None and self._state.next_slot <= self._last_slot

    def _prepare_ahead(self) -> None:
        self._removals = [removal for removal in self._removals if not removal.done()]
        # Old workspaces must not pile up behind quick attempts.
        if len(self._removals) > self._state.concurrency:
            return
        while len(self._preparations) < self._most_ahead:
            slot = self._state.next_slot + len(self._preparations)
            if slot > self._last_slot:
                return
            preparation = self._preparers.submit(partial(self._make_ready, slot))
            preparation.add_done_callback(self._wakings.put)
            self._preparations.append(preparation)

    def _is_next_due(self) -> bool:
        is_ready = self._preparations and self._preparations[0].done()
        if not is_ready or len(self._open) >= self._state.concurrency:
            return False
        if self._cost.reaches_cap(opened.profile for opened in self._open.values()):
            return False
        profile = self._state.bindings[self._state.next_slot - 1].profile
        own = [slot for slot, opened in self._open.items() if opened.profile == profile]
        return not self._outages.holds_back(profile, own, time.monotonic())

    def _launch_next(self) -> None:
        slot = self._state.next_slot
        ready = self._preparations[0].result()
        self._ledger.append(rules.Reserved(slot=slot, binding=ready.binding))
        self._preparations.popleft()
        spend = partial(attempt.spend, self._ledger, slot, ready, self._judge, self.interrupts)
        self._open[slot] = _OpenSlot(ready, self._attempts.submit(spend), time.monotonic())
        self._open[slot].receipt.add_done_callback(self._wakings.put)
        self._waiting[ready.binding.profile] -= 1
        self._display.say(f"slot {slot}/{self._state.cap}: {ready.task.id} with {ready.binding.profile}")

    def _launch_if_due(self) -> bool:
        try:
            self._prepare_ahead()
            if not self._is_next_due():
                return False
            self._launch_next()
        except Exception as error:
            self._halt_for(Halt(_code_of(error), error=error))
        return True

    def _progress(self) -> RunProgress:
        now = time.monotonic()
        running = [(opened.profile, now - opened.reserved_at) for opened in self._open.values()]
        waiting = Counter[str]() if self._halt else self._waiting
        return RunProgress(
            slots=self._state.cap,
            outcomes=self._outcomes,
            running=len(running),
            estimated_usd=self._cost.known_usd,
            unknown_costs=self._cost.unknown.total(),
            seconds_left=self._time_left.seconds(waiting, running),
        )

    def run(self) -> Halt:
        """Call it while `interrupts` are caught."""
        with self._preparers, self._attempts, self._removers, self._display.watching() as show:
            while True:
                self._take_signal()
                self._collect()
                if self._may_reserve_more() and self._launch_if_due():
                    continue
                show(self._progress())
                if not self._open and not self._may_reserve_more():
                    break
                with suppress(Empty):
                    self._wakings.get(timeout=_SECONDS_BETWEEN_LOOKS)
            for preparation in reversed(self._preparations):
                _discard(preparation)
        return self._halt or Halt("slot_limit")
