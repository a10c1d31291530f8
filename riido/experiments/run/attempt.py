"""One attempt: make it ready, and once its slot is reserved, run the agent and write the receipt."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from riido.core import records
from riido.core.digests import sha256
from riido.core.errors import RiidoError
from riido.core.records.circumstance import since
from riido.core.shipped import code_digest
from riido.core.text import printable
from riido.experiments.agents import probe
from riido.experiments.agents import workspace as workspaces
from riido.experiments.agents.launching import AgentEnding, AgentRunner
from riido.experiments.agents.workspace import AgentWorkspace
from riido.experiments.ledger import rules, storage
from riido.experiments.ledger.receipts import ProcessStatus, Receipt
from riido.experiments.ledger.storage import ExperimentLedger
from riido.experiments.plan import prices
from riido.experiments.plan.manifest import Binding
from riido.experiments.plan.profile import Profile
from riido.experiments.run import candidate, cost
from riido.experiments.run.interrupts import Interrupts
from riido.experiments.run.judging import Judge
from riido.golang.toolchain import releases
from riido.sandbox import Job, Outcome
from riido.task.loading import Task
from riido.verify.verdict import Verdict


class ReadyAttempt(NamedTuple):
    task: Task
    runner: AgentRunner
    workspace: AgentWorkspace
    job: Job
    # What is really about to be used. The ledger holds it to what was planned.
    binding: Binding
    # Removes the workspace.
    close: Callable[[], None]


def make_ready(planned: Binding, task: Task, runner: AgentRunner) -> ReadyAttempt:
    """Do all that can fail before the slot is reserved."""
    with ExitStack() as stack:
        workspace = stack.enter_context(workspaces.opened(task))
        job = runner.prepare(workspace, task.prompt)
        binding = Binding(
            task=task.id,
            profile=planned.profile,
            child_plan=planned.child_plan,
            prompt=sha256(job.stdin),
            recipe=records.digest(task.lock.recipe),
            riido=code_digest(),
            go=releases.find(task.lock.recipe.toolchain).identity,
            program=runner.agent.program,
        )
        return ReadyAttempt(task, runner, workspace, job, binding, stack.pop_all().close)


def _had_broken_sandbox(outcome: Outcome, runner: AgentRunner, task: Task) -> bool:
    """Output can only raise the suspicion. The probe decides, so an agent gains nothing by printing this."""
    is_suspect = not runner.profile.command and b"bwrap: " in outcome.stdout + outcome.stderr
    return is_suspect and probe.fault(runner, task) is not None


def _without_sandbox(error: RiidoError | OSError) -> AgentEnding:
    said = printable(f"{error}\n").encode()
    outcome = Outcome("killed", exit_code=None, stdout=b"", stderr=said, truncated=False, seconds=0)
    return AgentEnding("sandbox_broken", usage=None, served_model=None, outcome=outcome)


def _run_agent(
    ledger: ExperimentLedger, slot: int, ready: ReadyAttempt, ended_by: threading.Event
) -> AgentEnding:
    """A sandbox that fails has left no process, so its slot gets a receipt and the ledger goes on."""
    started = threading.Event()

    def mark_start() -> None:
        if not started.is_set():
            ledger.append(rules.Started(slot=slot))
            started.set()

    try:
        ending = ready.runner.run(ready.workspace, ready.job._replace(ended_by=ended_by), mark_start)
        if ending.status != "killed" and _had_broken_sandbox(ending.outcome, ready.runner, ready.task):
            ending = ending._replace(status="sandbox_broken")
    except (RiidoError, OSError) as error:
        ending = _without_sandbox(error)
    mark_start()
    return ending


def _process_status(ending: AgentEnding, ended_at: float, interrupts: Interrupts) -> ProcessStatus:
    if ending.status == "killed" and interrupts.ends_agents.is_set():
        return "interrupted"
    # A shutdown signals every process, and an agent may exit on that before its sandbox is killed.
    if ending.status == "failed" and interrupts.had_sigterm_around(ended_at):
        return "killed"
    return ending.status


def _estimated_usd(profile: Profile, ending: AgentEnding) -> float | None:
    if ending.usage and (known := prices.of(profile, ending.served_model)):
        return cost.estimate(ending.usage, known)
    return None


def _private_files(outcome: Outcome, patch: bytes | None, verdict: Verdict | None) -> dict[str, bytes]:
    kept = {storage.STDOUT: outcome.stdout, storage.STDERR: outcome.stderr}
    if patch is not None:
        kept[storage.CANDIDATE] = patch
    if verdict:
        kept[storage.VERDICT] = records.canonical(verdict)
    return kept


def spend(
    ledger: ExperimentLedger, slot: int, ready: ReadyAttempt, judge: Judge, interrupts: Interrupts
) -> Receipt:
    """The slot is reserved already."""
    profile = ready.runner.profile
    started = time.time()
    ending = _run_agent(ledger, slot, ready, interrupts.ends_agents)
    ended_at = time.monotonic()
    survivors = ready.workspace.count_processes()
    captured = candidate.capture(ready.workspace, ready.runner.credentials)

    verification_started = time.monotonic()
    judgement, verdict = judge.judge(ready.task, captured, interrupts.ends_verification)
    verification_seconds = time.monotonic() - verification_started
    receipt = Receipt(
        slot=slot,
        task=ready.task.id,
        profile=ready.binding.profile,
        control=profile.is_control,
        requested_model=profile.model,
        requested_effort=profile.effort,
        served_model=ending.served_model,
        process=_process_status(ending, ended_at, interrupts),
        exit_code=ending.outcome.exit_code,
        surviving_processes=survivors,
        candidate=None if captured.patch is None else sha256(captured.patch),
        secret_removed=captured.secret_removed,
        verdict=judgement,
        usage=ending.usage,
        estimated_usd=_estimated_usd(profile, ending),
        started=since(started).started,
        agent_seconds=round(ending.outcome.seconds, 3),
        verification_seconds=round(verification_seconds, 3),
    )
    ledger.finish(receipt, _private_files(ending.outcome, captured.patch, verdict))
    return receipt
