"""Replay an audit's three pieces: its frozen inputs, its results, and the ledger of its attempts."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from riido.audit.formats.attempts import AttemptEnd, AttemptStart
from riido.audit.formats.dataset import DATASET
from riido.audit.formats.plan import PLAN
from riido.audit.formats.results import RESULTS, AuditResults
from riido.audit.programs import compiling
from riido.audit.run import inputs, ledger, running
from riido.audit.run.inputs import AuditInputs
from riido.audit.run.ledger import AuditLedger, LoggedAttempt
from riido.audit.run.observing import Stop
from riido.core import cache, git, records
from riido.core.digests import sha256, sha256_file
from riido.core.git import freezing
from riido.core.records import seals
from riido.core.records.circumstance import host_platform
from riido.golang.toolchain import releases
from riido.replay.comparing import require_same
from riido.replay.piece import RESTORE, Listing, Piece, ReplayMismatch, folders_with, out_of_time


def _ledgers(listing: Listing) -> list[Piece]:
    """Each entry is a folder, and a ledger is the folder of its entries."""
    ledgers: dict[Path, list[Path]] = {}
    for schema in "riido.audit-start/1", "riido.audit-end/1":
        for entry in folders_with(listing, schema, (ledger.ENTRY,)):
            if ledger.ENTRY_NAME.fullmatch(entry.path.name):
                ledgers.setdefault(entry.path.parent, []).extend(entry.files)
    return [Piece(folder, tuple(paths)) for folder, paths in sorted(ledgers.items())]


def find(listing: Listing) -> Iterable[Piece]:
    yield from folders_with(listing, "riido.audit-plan/1", (DATASET, PLAN))
    yield from folders_with(listing, "riido.audit-results/1", (RESULTS,))
    yield from _ledgers(listing)


def _rebuild(frozen: AuditInputs, go: str | None, folder: Path) -> list[str]:
    """Build from the commits, never taking the executables that `prepare` kept. Return notes."""
    plan = frozen.plan
    here = host_platform()
    toolchain = releases.find(go or plan.toolchain)
    frozen.build(toolchain, folder)
    is_elsewhere = (toolchain.release, here) != (plan.toolchain, plan.platform)
    if is_elsewhere and toolchain.identity != plan.toolchain_identity:
        used = f"{toolchain.release} on {here}, not {plan.toolchain} on {plan.platform}"
        return [f"binary hashes not compared: built with {used}"]
    now = {
        "toolchain": toolchain.release,
        "toolchain_identity": toolchain.identity,
        "platform": here,
        "executables": compiling.digests(plan.build, folder),
    }
    require_same(plan.model_dump(include=set(now)), now, PLAN)
    return []


def _replay_inputs(piece: Piece, go: str | None) -> list[str]:
    frozen = inputs.from_folder(piece.path, "HEAD")
    with cache.scratch() as built:
        return _rebuild(frozen, go, built)


def _require_in_time(recorded: AuditResults, replayed: AuditResults) -> None:
    too_slow = Stop("wall_limit").cell()
    for index, (then, now) in enumerate(zip(recorded.source_results, replayed.source_results, strict=False)):
        if now.state == "unknown" and now.got == too_slow and then.got != too_slow:
            raise out_of_time(f"observation {index}")


def _require_same_fields(recorded: AuditResults, replayed: AuditResults) -> None:
    # The observations first: a count that differs only follows from one of them.
    first = {"source_results"}
    require_same(recorded.model_dump(include=first), replayed.model_dump(include=first), RESULTS)
    require_same(recorded, replayed, RESULTS)


def _logged_end(frozen: AuditInputs, results: AuditResults) -> AttemptEnd | None:
    """Find the attempt that the results claim to be. It has no end if it was killed just after them."""
    claimed = (results.attempt, results.plan, results.input_commit)
    for start, end in AuditLedger(frozen.repository, frozen.plan_digest).read():
        if (start.attempt, start.plan, start.input_commit) == claimed:
            return end
    message = f"the ledger has no such attempt as {RESULTS} claims to be"
    remedy = f"Commit {ledger.EVIDENCE}/{ledger.ATTEMPTS}/ together with the results."
    raise ReplayMismatch("ledger_changed", message, remedy)


def _replay_results(piece: Piece, go: str | None) -> list[str]:
    data = seals.read_sealed(piece.path, RESULTS)
    recorded = records.decode(data, AuditResults, RESULTS)
    frozen = inputs.from_commit(piece.repository(), recorded.input_commit, recorded.input_folder)
    with cache.scratch() as built:
        notes = _rebuild(frozen, go, built)
        replayed = running.collect(frozen, built, recorded.attempt)
    _require_in_time(recorded, replayed)
    replayed = replayed.model_copy(update={"circumstance": recorded.circumstance})
    has_same_bytes = replayed.stored() == data
    if not has_same_bytes:
        _require_same_fields(recorded, replayed)
    end = _logged_end(frozen, recorded)
    is_as_logged = end is None or end.results == sha256(data)
    if not (has_same_bytes and is_as_logged):
        raise ReplayMismatch("evidence_changed", f"{RESULTS} is not the file that its attempt wrote", RESTORE)
    if recorded.attempt.repeat:
        notes.append(f"a repeat: attempt {recorded.attempt.number} on its plan")
    return notes


def _require_own_plan(start: AttemptStart, repository: Path, ledger_folder: Path) -> None:
    commit = git.resolve_commit(repository, start.input_commit)
    (plan,) = freezing.blobs_at(repository, commit, [freezing.name_in(start.input_folder, PLAN)])
    if sha256(plan or b"") != start.plan or ledger.folder_name(start.plan) != ledger_folder.name:
        message = f"attempt {start.attempt.number} is not on this ledger's plan"
        raise ReplayMismatch("ledger_changed", message, RESTORE)


def _require_kept(path: Path, digest: str, attempt: int) -> None:
    if not path.is_file():
        raise ReplayMismatch("missing_file", f"{path}, of attempt {attempt}, is not there", RESTORE)
    if sha256_file(path) != digest:
        raise ReplayMismatch("evidence_changed", f"{path} is not as attempt {attempt} logged it", RESTORE)


def _check_files(logged: LoggedAttempt, evidence: Path | None) -> Iterator[str]:
    """Hold an attempt's plan and results to their digests, if they are in the evidence. Yield notes."""
    start, end = logged
    number = start.attempt.number
    top, _, below = start.input_folder.partition("/")
    if evidence and top == ledger.EVIDENCE:
        _require_kept(evidence / below / PLAN, start.plan, number)
    if end is None:
        yield f"attempt {number} started, and logged no end"
    elif end.results is None:
        yield f"attempt {number} failed ({end.error})"
    elif evidence and start.output:
        _require_kept(evidence / start.output / RESULTS, end.results, number)
    else:
        yield f"attempt {number} put its results outside the evidence"


def _replay_ledger(piece: Piece) -> Iterator[str]:
    folders = [path.parent for path in piece.files if path.name == ledger.ENTRY]
    entries = {folder.name: seals.read_sealed(folder, ledger.ENTRY) for folder in folders}
    repository = piece.repository()
    # Evidence may have been copied elsewhere, so its other files are looked for from the ledger.
    evidence = piece.path.parents[2] if piece.path.parent.match(ledger.ATTEMPTS) else None
    for logged in ledger.attempts(entries, piece.path.name):
        _require_own_plan(logged.start, repository, piece.path)
        yield from _check_files(logged, evidence)


def replay(piece: Piece, go: str | None) -> Iterable[str]:
    names = {path.name for path in piece.files}
    if ledger.ENTRY in names:
        return _replay_ledger(piece)
    if RESULTS in names:
        return _replay_results(piece, go)
    return _replay_inputs(piece, go)
