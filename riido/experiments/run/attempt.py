"""Spend one slot: reserve it, run the agent, capture and verify the candidate, and write the receipt."""

import time
from contextlib import ExitStack

from riido.core import records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.records.circumstance import since
from riido.core.shipped import code_digest
from riido.experiments.agents import probe
from riido.experiments.agents import workspace as workspaces
from riido.experiments.agents.launching import AgentEnding, AgentRunner
from riido.experiments.ledger import rules
from riido.experiments.ledger.receipts import Judgement, Receipt
from riido.experiments.ledger.storage import CANDIDATE, ExperimentLedger
from riido.experiments.plan.manifest import Binding
from riido.experiments.run import candidate, interrupts
from riido.golang.toolchain import releases
from riido.sandbox import Job, Outcome
from riido.task.loading import Task
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier

_UNREADABLE = Judgement(
    status="verifier_unknown", reason="unreadable_candidate", cause="candidate", terminal_passes=None
)


def _binding_in_use(planned: Binding, task: Task, runner: AgentRunner, job: Job) -> Binding:
    """What is really about to be used. The ledger holds it to what was planned."""
    return Binding(
        task=task.id,
        profile=planned.profile,
        child_plan=planned.child_plan,
        prompt=sha256(job.stdin),
        recipe=records.digest(task.lock.recipe),
        riido=code_digest(),
        go=releases.find(task.lock.recipe.toolchain).identity,
        program=runner.agent.program,
    )


def _interrupted(seconds: float) -> AgentEnding:
    outcome = Outcome("killed", exit_code=None, stdout=b"", stderr=b"", truncated=False, seconds=seconds)
    return AgentEnding("interrupted", usage=None, served_model=None, outcome=outcome)


def _had_broken_sandbox(outcome: Outcome, runner: AgentRunner, task: Task) -> bool:
    """Output can only raise the suspicion. The probe decides, so an agent gains nothing by printing this."""
    is_suspect = not runner.profile.command and b"bwrap: " in outcome.stdout + outcome.stderr
    return is_suspect and probe.fault(runner, task) is not None


def _verify(task: Task, patch: bytes | None) -> Verdict | None:
    """None if there is no patch that the verifier can read."""
    if patch is None:
        return None
    try:
        return Verifier(task).verify(patch)
    except Refusal:
        return None


def _private_files(outcome: Outcome, patch: bytes | None, verdict: Verdict | None) -> dict[str, bytes]:
    kept = {"stdout": outcome.stdout, "stderr": outcome.stderr}
    if patch is not None:
        kept[CANDIDATE] = patch
    if verdict:
        kept["verdict.json"] = records.canonical(verdict)
    return kept


def spend(
    ledger: ExperimentLedger, task: Task, runner: AgentRunner, ctrl_c: interrupts.Interrupts
) -> Receipt:
    slot = ledger.state.next_slot
    planned = ledger.state.bindings[slot - 1]

    def mark_start() -> None:
        ledger.append(rules.Started(slot=slot))
        ctrl_c.may_cut = True

    with ExitStack() as stack:
        with interrupts.deferred():
            workspace = stack.enter_context(workspaces.opened(task))
        job = runner.prepare(workspace, task.prompt)
        ledger.append(rules.Reserved(slot=slot, binding=_binding_in_use(planned, task, runner, job)))
        started = time.time()
        try:
            ending = runner.run(workspace, job, mark_start)
            ctrl_c.may_cut = False
        except KeyboardInterrupt:
            ending = _interrupted(time.time() - started)
        survivors = workspace.count_processes()
        patch, secret_removed = candidate.capture(workspace, runner.credentials)
    if _had_broken_sandbox(ending.outcome, runner, task):
        ending = ending._replace(status="sandbox_broken")

    verification_started = time.monotonic()
    verdict = _verify(task, patch)
    receipt = Receipt(
        slot=slot,
        task=task.id,
        profile=planned.profile,
        control=runner.profile.is_control,
        requested_model=runner.profile.model,
        requested_effort=runner.profile.effort,
        served_model=ending.served_model,
        process=ending.status,
        exit_code=ending.outcome.exit_code,
        surviving_processes=survivors,
        candidate=None if patch is None else sha256(patch),
        secret_removed=secret_removed,
        verdict=Judgement.of(verdict) if verdict else _UNREADABLE,
        usage=ending.usage,
        started=since(started).started,
        agent_seconds=round(ending.outcome.seconds, 3),
        verification_seconds=round(time.monotonic() - verification_started, 3),
    )
    ledger.finish(receipt, _private_files(ending.outcome, patch, verdict))
    return receipt
