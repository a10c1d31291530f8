"""A ledger's status and results: the part of it that may be published."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from riido.core.records import Record, is_absent
from riido.experiments.ledger.receipts import Gates, Receipt, Routing
from riido.experiments.ledger.rules import Paused
from riido.experiments.ledger.storage import ExperimentLedger
from riido.experiments.plan.plan_files import ExperimentPlan
from riido.verify.verdict import Status

RESULTS_FILE = "results.json"

RunState = Literal["not_started", "running", "paused", "complete", "stopped"]


class LedgerStatus(Record):
    state: RunState
    slots: int
    reservations: int
    start_markers: int
    terminal_receipts: int
    # Reservations that have neither a receipt nor a controller.
    launch_state_unknown: int
    stopped: bool
    stop_reason: str | None

    def describe(self) -> str:
        """The state in words, with the reason for a stop."""
        words = self.state.replace("_", " ")
        return f"{words}: {self.stop_reason}" if self.stopped else words

    def counters(self) -> dict[str, int]:
        """By the words that show them to a person."""
        return {
            "slots": self.slots,
            "reservations": self.reservations,
            "start markers": self.start_markers,
            "terminal receipts": self.terminal_receipts,
            "launch state unknown": self.launch_state_unknown,
        }


class ExperimentResults(Record):
    schema: Literal["riido.results/1"] = "riido.results/1"
    manifest: str
    continues: str | None
    status: LedgerStatus
    gates: list[Gates]
    routings: list[Routing] | None
    pauses: list[Paused]
    # In the order of their slots.
    receipts: list[Receipt]
    # The sealed tasks that were published without their files and their candidates.
    withheld: list[str] | None = Field(default=None, exclude_if=is_absent)


def _run_state(ledger: ExperimentLedger) -> RunState:
    state = ledger.state
    if state.stop:
        return "stopped"
    if len(state.receipts) == state.cap:
        return "complete"
    if ledger.is_active:
        return "running"
    return "paused" if state.reservations else "not_started"


def status_of(ledger: ExperimentLedger) -> LedgerStatus:
    state = ledger.state
    without_receipt = state.reservations - len(state.receipts)
    return LedgerStatus(
        state=_run_state(ledger),
        slots=state.cap,
        reservations=state.reservations,
        start_markers=state.start_markers,
        terminal_receipts=len(state.receipts),
        launch_state_unknown=without_receipt if state.stop else 0,
        stopped=bool(state.stop),
        stop_reason=state.stop,
    )


def _with_numbered_patches(controls: Mapping[str, Status]) -> dict[str, Status]:
    wrong = sorted(name for name in controls if name.startswith("wrong/"))
    numbered = {name: f"wrong/{number}" for number, name in enumerate(wrong, 1)}
    return {numbered.get(name, name): status for name, status in controls.items()}


def _public_gates(gates: Gates, plan: ExperimentPlan) -> Gates:
    """A wrong patch is named for its mistake, which tells what a sealed contract tests."""
    controls = dict(gates.controls)
    for task in plan.sealed_tasks() & controls.keys():
        controls[task] = _with_numbered_patches(controls[task])
    return gates.model_copy(update={"controls": controls})


def of_ledger(plan: ExperimentPlan, ledger: ExperimentLedger) -> ExperimentResults:
    return ExperimentResults(
        manifest=plan.digest,
        continues=plan.manifest.continues,
        status=status_of(ledger),
        gates=[_public_gates(gates, plan) for gates in ledger.state.gates],
        routings=ledger.state.routings,
        pauses=ledger.state.pauses,
        receipts=sorted(ledger.state.receipts, key=lambda receipt: receipt.slot),
    )


def candidate_file(slot: int) -> str:
    """Its name among the published files."""
    return f"candidates/{slot}.patch"
