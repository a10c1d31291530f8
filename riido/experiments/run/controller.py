"""Run a frozen plan's slots in their order, until the end, a pause or a stop."""

from pathlib import Path

from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.experiments.ledger import claims, results, rules
from riido.experiments.ledger.receipts import Receipt
from riido.experiments.ledger.results import Status
from riido.experiments.ledger.storage import Ledger
from riido.experiments.plan import plans
from riido.experiments.plan.plans import Plan
from riido.experiments.run import attempt, gates, router
from riido.experiments.run.gates import Cleared, Say
from riido.experiments.run.interrupts import Interrupts

_ASKED = ("slot_limit", "ctrl_c", "interrupted")


def _describe(receipt: Receipt) -> str:
    verdict, kind = receipt.verdict, " (control)" * receipt.control
    return (
        f"  {receipt.outcome}{kind}: process {receipt.process}, verdict {verdict.status} ({verdict.reason})"
    )


def _route(ledger: Ledger, plan: Plan, cleared: Cleared, say: Say) -> None:
    if cleared.router and ledger.state.routings is None:
        say(f"router: {len(cleared.tasks)} prompts")
        answers = [router.ask(cleared.router, task, plan.manifest.agents) for task in cleared.tasks.values()]
        ledger.append(rules.Routed(routings=answers))


def _spend(ledger: Ledger, plan: Plan, cleared: Cleared, last: int, say: Say) -> str:
    """Spend the slots up to `last`, and return why no more were."""
    state, slots = ledger.state, plan.manifest.slots
    with Interrupts(say).caught() as keys:
        while state.reservations < last:
            slot = slots[state.reservations]
            say(f"slot {state.reservations + 1}/{len(slots)}: {slot.task} with {slot.profile}")
            try:
                receipt = attempt.spend(ledger, cleared.tasks[slot.task], cleared.runners[slot.profile], keys)
            except RiidoError as error:
                keys.may_cut = False
                if not state.open_slot:
                    raise
                ledger.append(
                    rules.Stopped(reason=f"slot {state.open_slot} ended without a receipt ({error.code})")
                )
                raise Unavailable(
                    "ledger_stopped", f"{state.stop}: {error.message}", rules.CONTINUE
                ) from error
            say(_describe(receipt))
            if receipt.surviving_processes:
                ledger.append(rules.Stopped(reason=f"a process of slot {receipt.slot} outlived its attempt"))
                raise Unavailable("ledger_stopped", str(state.stop), rules.CONTINUE)
            if receipt.trouble or keys.count:
                return receipt.trouble or "ctrl_c"
    return "slot_limit"


def run(folder: Path, ledger_folder: Path, most: int | None = None, say: Say = lambda text: None) -> Status:
    """Spend at most `most` of the unstarted slots. A pause for trouble raises `Unavailable`."""
    plan = plans.read(folder)
    results.earlier_runs(plan)
    repository, _ = gates.require_frozen(folder, plan)
    with results.open_ledger(folder, plan, ledger_folder).controlled() as ledger:
        state, slots = ledger.state, plan.manifest.slots
        state.check_reservation(state.reservations + 1)
        if state.ledger is None:
            claims.require_first_run(repository, plan)
        last = min(len(slots), state.reservations + (most or len(slots)))
        # All is tried before the first slot. A resumed run tries again what it is about to use.
        coming = slots[state.reservations : last] if state.reservations else slots
        cleared = gates.clear(folder, plan, ledger_folder, coming, say)
        claims.stake(repository, plan)
        ledger.append(rules.Gated(gates=cleared.gates))
        _route(ledger, plan, cleared, say)
        reason = _spend(ledger, plan, cleared, last, say)
        if has_more := state.reservations < len(slots):
            ledger.append(rules.Paused(after_slot=state.reservations, reason=reason))
    if reason not in _ASKED:
        place = ledger.attempt_folder(state.reservations)
        message = (
            f"slot {state.reservations} met trouble that is not its agent's"
            + ", so the run is paused" * has_more
        )
        raise Unavailable(reason, message, f"See {place}." + " Put it right, then run again." * has_more)
    return results.status_of(ledger)


def stop(folder: Path, ledger_folder: Path) -> Status:
    """End a paused experiment for good, so that a new plan can take over its unreserved slots."""
    with results.open_ledger(folder, plans.read(folder), ledger_folder).controlled() as ledger:
        if not ledger.state.reservations:
            raise Refusal("not_started", "no slot has been spent, so there is nothing to stop", "Plan again.")
        ledger.state.check_reservation(ledger.state.reservations + 1)
        ledger.append(rules.Stopped(reason=f"it was ended by request after slot {ledger.state.reservations}"))
    return results.status_of(ledger)
