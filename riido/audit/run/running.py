"""`run`: check the frozen inputs and the executables, log the attempt, and only then observe."""

import tempfile
import time
from pathlib import Path

from riido.audit.formats.attempts import AuditAttempt
from riido.audit.formats.dataset import pairings
from riido.audit.formats.results import RESULTS, AuditResults, AuditScope
from riido.audit.programs import compiling
from riido.audit.run import inputs, judging, observing
from riido.audit.run.inputs import AuditInputs
from riido.audit.run.ledger import AuditLedger
from riido.core import cache, files, limits
from riido.core.digests import sha256
from riido.core.errors import Refusal, RiidoError
from riido.core.progress import Progress, no_progress
from riido.core.records import Record, circumstance, seals
from riido.golang.toolchain import releases


class Audited(Record):
    id: str
    results: str
    ledger: str
    input_commit: str
    attempt: AuditAttempt
    counts: dict[str, int]
    scope: AuditScope


def collect(
    frozen: AuditInputs, built: Path, attempt: AuditAttempt, progress: Progress = no_progress
) -> AuditResults:
    started = time.time()
    with progress("auditing", len(pairings(frozen.dataset.rows))) as advance:
        answers = observing.observe(frozen.plan, frozen.dataset, built, advance)
    findings = judging.judge(frozen.dataset, answers)
    return AuditResults(
        id=frozen.plan.id,
        source_commit=frozen.plan.source_commit,
        input_commit=frozen.commit,
        input_folder=frozen.folder,
        plan=frozen.plan_digest,
        scope=AuditScope(),
        counts=findings.counts,
        source_results=findings.source_results,
        rows=findings.rows,
        attempt=attempt,
        circumstance=circumstance.since(started),
    )


def _planned_executables(frozen: AuditInputs) -> cache.Entry:
    plan = frozen.plan

    def build_again(folder: Path) -> None:
        toolchain = releases.find(plan.toolchain)
        if toolchain.identity != plan.toolchain_identity:
            here = circumstance.host_platform()
            message = f"the plan binds a {plan.toolchain} for {plan.platform} that this {here} does not have"
            raise Refusal("toolchain_mismatch", message, "Run it where it was prepared, or prepare it here.")
        frozen.build(toolchain, folder)

    built = compiling.kept(plan, build_again)
    found = compiling.digests(plan.build, built.path)
    if found != plan.executables:
        message = f"the executables are {', '.join(found)}, but the plan binds {', '.join(plan.executables)}"
        remedy = f"Delete {built.path} to have them built again, or prepare the audit again."
        raise Refusal("executable_changed", message, remedy)
    return built


def _require_writable(folder: Path) -> None:
    """A folder that is read-only or full must not cost the plan its first attempt."""
    files.make_folder(folder)
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(b"\n")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from error


def run(
    folder: Path, out: Path, *, input_commit: str | None = None, progress: Progress = no_progress
) -> Audited:
    """A refusal comes before anything runs, and is no attempt."""
    files.require_new(out)
    frozen = inputs.from_folder(folder, input_commit)
    built = _planned_executables(frozen)
    _require_writable(out.absolute().parent)
    ledger = AuditLedger(frozen.repository, frozen.plan_digest)
    start = ledger.begin(frozen, out)
    try:
        results = collect(frozen, built.path, start.attempt, progress)
        data = results.stored()
        limits.RECORD.check(len(data), RESULTS)
        seals.write_sealed(out, {RESULTS: data})
    except BaseException as error:
        ledger.end(start, error=error.code if isinstance(error, RiidoError) else type(error).__name__)
        raise
    ledger.end(start, results=sha256(data))
    return Audited(
        id=results.id,
        results=str(out / RESULTS),
        ledger=str(ledger.folder),
        input_commit=frozen.commit,
        attempt=start.attempt,
        counts=results.counts,
        scope=results.scope,
    )
