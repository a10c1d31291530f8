"""Spend one slot: reserve it, run the agent, capture and verify the candidate, and write the receipt."""

import time
from contextlib import ExitStack
from pathlib import Path

from riido.core import files, records
from riido.core.digests import sha256
from riido.core.errors import Refusal, RiidoError
from riido.core.records.circumstance import since
from riido.experiments.agents import probe
from riido.experiments.agents import workspace as workspaces
from riido.experiments.agents.credentials import Credentials
from riido.experiments.agents.launching import Ending, Runner, survivors
from riido.experiments.agents.workspace import Workspace
from riido.experiments.ledger import rules
from riido.experiments.ledger.receipts import Judgement, Receipt
from riido.experiments.ledger.storage import CANDIDATE, Ledger
from riido.experiments.plan import installation
from riido.experiments.plan.plans import Binding
from riido.experiments.run import interrupts
from riido.golang.toolchain import releases
from riido.patch.limits import CHANGED_BYTES, PATCH
from riido.sandbox import Outcome
from riido.task.loading import Task
from riido.verify.candidate import reading
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier

_UNREADABLE = Judgement(
    status="verifier_unknown", reason="unreadable_candidate", cause="candidate", terminal_passes=None
)


def judgement(verdict: Verdict) -> Judgement:
    return Judgement(
        status=verdict.status,
        reason=verdict.reason,
        cause=verdict.cause,
        terminal_passes=verdict.terminal_passes,
    )


def _scrub_files(workspace: Workspace, credentials: Credentials) -> bool:
    """In the files themselves, since a patch compresses binary ones."""
    found = False
    for name, entry in files.walk(workspace.tree) if credentials.secrets else ():
        if entry.is_file(follow_symlinks=False) and entry.stat().st_size <= CHANGED_BYTES.most:
            data = Path(entry.path).read_bytes()
            if data != workspace.base.get(name) and (clean := credentials.scrub(data)) != data:
                files.write_atomic(Path(entry.path), clean, replace=True)
                found = True
    return found


def _capture(workspace: Workspace, credentials: Credentials) -> tuple[bytes | None, bool]:
    """The candidate as a patch, and whether a secret was taken out of it."""
    try:
        found = _scrub_files(workspace, credentials)
        with interrupts.deferred():
            patch = reading.capture(workspace.base, workspace.tree)
        PATCH.check(len(patch), "the candidate")
    except (RiidoError, OSError):
        # Whatever an agent leaves behind must not stop the ledger.
        return None, False
    clean = credentials.scrub(patch)
    return clean, found or clean != patch


def _judge(task: Task, patch: bytes | None, kept: dict[str, bytes]) -> Judgement:
    if patch is None:
        return _UNREADABLE
    kept[CANDIDATE] = patch
    try:
        verdict = Verifier(task).verify(patch)
    except Refusal:
        return _UNREADABLE
    kept["verdict.json"] = records.canonical(verdict)
    return judgement(verdict)


def _with_sandbox_checked(ending: Ending, runner: Runner, task: Task) -> Ending:
    """Output can only raise the suspicion. The probe decides, so an agent gains nothing by printing this."""
    is_suspect = not runner.profile.command and b"bwrap: " in ending.outcome.stdout + ending.outcome.stderr
    return ending._replace(status="sandbox_broken") if is_suspect and probe.fault(runner, task) else ending


def spend(ledger: Ledger, task: Task, runner: Runner, keys: interrupts.Interrupts) -> Receipt:
    slot, profile = ledger.state.reservations + 1, runner.profile
    with ExitStack() as stack:
        with interrupts.deferred():
            workspace = stack.enter_context(workspaces.opened(task))
        job = runner.prepare(workspace, task.prompt)
        # What is really about to be used. The ledger holds it to what was planned.
        planned = ledger.state.bindings[slot - 1]
        binding = Binding(
            task=task.id,
            profile=planned.profile,
            child_plan=planned.child_plan,
            prompt=sha256(job.stdin),
            recipe=records.digest(task.lock.recipe),
            riido=installation.digest(),
            go=releases.find(task.lock.recipe.toolchain).identity,
            program=runner.agent.program,
        )
        ledger.append(rules.Reserved(slot=slot, binding=binding))
        started = time.time()

        def mark_start() -> None:
            ledger.append(rules.Started(slot=slot))
            keys.may_cut = True

        try:
            ending = runner.run(workspace, job, mark_start)
            keys.may_cut = False
        except KeyboardInterrupt:
            ending = Ending(
                "interrupted", None, None, Outcome("killed", None, b"", b"", False, time.time() - started)
            )
        alive = survivors(workspace)
        patch, had_secret = _capture(workspace, runner.credentials)
    ending = _with_sandbox_checked(ending, runner, task)
    kept, verifying = {"stdout": ending.outcome.stdout, "stderr": ending.outcome.stderr}, time.monotonic()
    verdict = _judge(task, patch, kept)
    receipt = Receipt(
        slot=slot,
        task=task.id,
        profile=binding.profile,
        control=profile.is_control,
        requested_model=profile.model,
        requested_effort=profile.effort,
        served_model=ending.served_model,
        process=ending.status,
        exit_code=ending.outcome.exit_code,
        surviving_processes=alive,
        candidate=None if patch is None else sha256(patch),
        secret_removed=had_secret,
        verdict=verdict,
        usage=ending.usage,
        started=since(started).started,
        agent_seconds=round(ending.outcome.seconds, 3),
        verification_seconds=round(time.monotonic() - verifying, 3),
    )
    ledger.finish(receipt, kept)
    return receipt
