"""Run a frozen plan's slots in their order, until the end, a pause or a stop."""

from pathlib import Path

from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.experiments.ledger import claims, results, rules, runs, storage
from riido.experiments.ledger.receipts import Receipt
from riido.experiments.ledger.results import LedgerStatus
from riido.experiments.ledger.storage import ExperimentLedger
from riido.experiments.plan import plan_files
from riido.experiments.plan.manifest import Slot
from riido.experiments.plan.plan_files import ExperimentPlan
from riido.experiments.run import attempt, gates, router
from riido.experiments.run.gates import Clearance, Say
from riido.experiments.run.interrupts import Interrupts

# Reasons for a pause that the user asked for. Any other is trouble.
_ASKED_FOR = ("slot_limit", "ctrl_c", "interrupted")


def _describe(receipt: Receipt) -> str:
    outcome = f"{receipt.outcome} (control)" if receipt.control else receipt.outcome
    verdict = receipt.verdict
    return f"  {outcome}: process {receipt.process}, verdict {verdict.status} ({verdict.reason})"


def _route(ledger: ExperimentLedger, plan: ExperimentPlan, cleared: Clearance, say: Say) -> None:
    if cleared.router and ledger.state.routings is None:
        say(f"router: {len(cleared.tasks)} prompts")
        answers = [router.ask(cleared.router, task, plan.manifest.agents) for task in cleared.tasks.values()]
        ledger.append(rules.Routed(routings=answers))


def _attempt(ledger: ExperimentLedger, slot: Slot, cleared: Clearance, ctrl_c: Interrupts) -> Receipt:
    """A failure between the reservation and the receipt stops the ledger."""
    try:
        return attempt.spend(ledger, cleared.tasks[slot.task], cleared.runners[slot.profile], ctrl_c)
    except RiidoError as error:
        ctrl_c.may_cut = False
        if not ledger.state.open_slot:
            raise
        reason = f"slot {ledger.state.open_slot} ended without a receipt ({error.code})"
        ledger.append(rules.Stopped(reason=reason))
        raise Unavailable("ledger_stopped", f"{reason}: {error.message}", rules.CONTINUE) from error


def _spend(ledger: ExperimentLedger, slots: list[Slot], cleared: Clearance, say: Say) -> str:
    """Spend these slots, and return why no more were."""
    with Interrupts(say).caught() as ctrl_c:
        for slot in slots:
            say(f"slot {ledger.state.next_slot}/{ledger.state.cap}: {slot.task} with {slot.profile}")
            receipt = _attempt(ledger, slot, cleared, ctrl_c)
            say(_describe(receipt))
            if receipt.surviving_processes:
                reason = f"a process of slot {receipt.slot} outlived its attempt"
                ledger.append(rules.Stopped(reason=reason))
                raise Unavailable("ledger_stopped", reason, rules.CONTINUE)
            if receipt.trouble:
                return receipt.trouble
            if ctrl_c.count:
                return "ctrl_c"
    return "slot_limit"


def _trouble(ledger: ExperimentLedger, reason: str) -> Unavailable:
    slot = ledger.state.reservations
    message = f"slot {slot} met trouble that is not its agent's"
    remedy = f"See {ledger.attempt_folder(slot)}."
    if slot < ledger.state.cap:
        message += ", so the run is paused"
        remedy += " Put it right, then run again."
    return Unavailable(reason, message, remedy)


def run(
    folder: Path, ledger_folder: Path, most: int | None = None, say: Say = lambda text: None
) -> LedgerStatus:
    """Spend at most `most` of the unstarted slots. A pause for trouble raises `Unavailable`."""
    plan = plan_files.read(folder)
    runs.require_sound_continuation(plan)
    repository, _ = gates.require_frozen(folder, plan)
    with storage.ledger_of(folder, plan, ledger_folder).controlled() as ledger:
        state = ledger.state
        state.check_reservation(state.next_slot)
        if state.ledger is None:
            claims.require_first_run(repository, plan)
        unreserved = plan.manifest.slots[state.reservations :]
        coming = unreserved[:most] if most else unreserved
        # All is tried before the first slot. A resumed run tries again what it is about to use.
        to_try = coming if state.reservations else plan.manifest.slots
        cleared = gates.clear(folder, plan, ledger_folder, to_try, say)
        claims.stake(repository, plan)
        ledger.append(rules.Gated(gates=cleared.gates))
        _route(ledger, plan, cleared, say)
        reason = _spend(ledger, coming, cleared, say)
        if state.reservations < state.cap:
            ledger.append(rules.Paused(after_slot=state.reservations, reason=reason))
    if reason not in _ASKED_FOR:
        raise _trouble(ledger, reason)
    return results.status_of(ledger)


def stop(folder: Path, ledger_folder: Path) -> LedgerStatus:
    """End a paused experiment for good, so that a new plan can take over its unreserved slots."""
    with storage.ledger_of(folder, plan_files.read(folder), ledger_folder).controlled() as ledger:
        state = ledger.state
        if not state.reservations:
            raise Refusal("not_started", "no slot has been spent, so there is nothing to stop", "Plan again.")
        state.check_reservation(state.next_slot)
        ledger.append(rules.Stopped(reason=f"it was ended by request after slot {state.reservations}"))
    return results.status_of(ledger)
