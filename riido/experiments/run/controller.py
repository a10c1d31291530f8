"""Run a frozen plan's slots in their order, until the end, a pause or a stop."""

from collections.abc import Sequence
from pathlib import Path

from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.experiments.ledger import claims, results, rules, runs, storage
from riido.experiments.ledger.results import LedgerStatus
from riido.experiments.ledger.storage import ExperimentLedger
from riido.experiments.plan import plan_files, planned_tasks
from riido.experiments.plan.plan_files import ExperimentPlan
from riido.experiments.run import attempt, interrupts, router
from riido.experiments.run.cost import CostSoFar
from riido.experiments.run.display import Display
from riido.experiments.run.gates import clearing, planned_riido
from riido.experiments.run.outages import DEFAULT_WAITS, Outages
from riido.experiments.run.scheduler import Halt, Scheduler

# Reasons for a pause that the user asked for. Any other is trouble.
_ASKED_FOR = ("slot_limit", "cost_cap", *interrupts.ASKED_FOR)
_RAISE_CAP = "To spend more, run `riido experiment stop`, raise `max_usd`, and plan the rest with `--after`."


def _cost_so_far(plan: ExperimentPlan, ledger: ExperimentLedger) -> CostSoFar:
    """The cap covers the stopped runs that the plan continues."""
    cost = CostSoFar(plan.manifest.max_usd)
    for earlier in runs.continued_by(plan):
        for receipt in earlier.results.receipts:
            cost.note(receipt)
        reserved = earlier.plan.manifest.slots[: earlier.results.status.reservations]
        ended = {receipt.slot for receipt in earlier.results.receipts}
        cost.unknown.update(slot.profile for number, slot in enumerate(reserved, 1) if number not in ended)
    for receipt in ledger.state.receipts:
        cost.note(receipt)
    return cost


def _cap_is_reached(cost: CostSoFar) -> str:
    return f"the estimated cost has reached the cap of ${cost.max_usd:,.2f}"


def _trouble(ledger: ExperimentLedger, halt: Halt) -> Unavailable:
    assert halt.slot
    message = f"slot {halt.slot} met trouble that is not its agent's"
    remedy = f"See {ledger.attempt_folder(halt.slot)}."
    if halt.reason == "cost_unknown":
        message = f"the agent of slot {halt.slot} reported no usage, and `max_usd` cannot hold without it"
    elif halt.reason == "service_error":
        message = f"a service kept failing, up to slot {halt.slot}"
    if ledger.state.reservations < ledger.state.cap:
        message += ", so the run is paused"
        remedy += " Put it right, then run again."
    return Unavailable(halt.reason, message, remedy)


def _conclude(ledger: ExperimentLedger, halt: Halt) -> None:
    """Record why the run ends here, and raise an error unless the user asked for that."""
    state = ledger.state
    if halt.stop_reason:
        ledger.append(rules.Stopped(reason=halt.stop_reason))
        detail = ""
        if isinstance(halt.error, RiidoError):
            detail = f": {halt.error.message}"
        elif halt.error:
            raise halt.error
        raise Unavailable("ledger_stopped", halt.stop_reason + detail, rules.CONTINUE)
    if 0 < state.reservations < state.cap and not state.open_slots:
        ledger.append(rules.Paused(after_slot=state.reservations, reason=halt.reason))
    if halt.error:
        raise halt.error
    if halt.reason not in _ASKED_FOR:
        raise _trouble(ledger, halt)


def run(
    folder: Path,
    ledger_folder: Path,
    most: int | None = None,
    *,
    service_waits: Sequence[float] = DEFAULT_WAITS,
    display: Display | None = None,
) -> LedgerStatus:
    """Spend at most `most` of the unstarted slots. A pause for trouble raises `Unavailable`."""
    display = display or Display()
    plan = plan_files.read(folder)
    runs.require_sound_continuation(plan)
    frozen = clearing.require_frozen(folder, plan)
    with interrupts.as_ctrl_c(), storage.ledger_of(folder, plan, ledger_folder).controlled() as ledger:
        state = ledger.state
        state.check_reservation(state.next_slot)
        if state.ledger is None:
            claims.require_first_run(frozen.repository, plan)
        cost = _cost_so_far(plan, ledger)
        if cost.reaches_cap():
            raise Refusal("cost_cap", _cap_is_reached(cost), _RAISE_CAP)
        slots = range(state.next_slot, state.cap + 1)[:most]
        cleared = clearing.clear(frozen, ledger, slots, display)
        routings = None
        if cleared.router and state.routings is None:
            routings = router.ask_all(cleared.router, folder, plan, display.progress)

        def make_ready(slot: int) -> attempt.ReadyAttempt:
            planned = state.bindings[slot - 1]
            task = planned_tasks.load(folder, plan.children[planned.task])
            return attempt.make_ready(planned, task, cleared.runners[planned.profile])

        scheduler = Scheduler(ledger, slots, make_ready, Outages(service_waits), cost, display)
        with scheduler.interrupts.caught():
            claims.stake(frozen.repository, plan)
            ledger.append(rules.Gated(gates=cleared.gates))
            planned_riido.keep_copy(ledger.folder)
            if routings is not None:
                ledger.append(rules.Routed(routings=routings))
            halt = scheduler.run()
            _conclude(ledger, halt)
    if halt.reason == "cost_cap":
        display.say(f"paused, since {_cap_is_reached(cost)}. {_RAISE_CAP}")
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
