"""Replay an audit's three pieces: its frozen inputs, its results, and the ledger of its attempts."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from riido.audit.formats.dataset import DATASET
from riido.audit.formats.plan import PLAN
from riido.audit.formats.results import RESULTS, AuditResults
from riido.audit.programs import compiling
from riido.audit.run import inputs as frozen
from riido.audit.run import ledger, running
from riido.audit.run.inputs import Inputs
from riido.core import cache, git, records
from riido.core.digests import sha256, sha256_file
from riido.core.git import freezing
from riido.core.records import seals
from riido.core.records.circumstance import host_platform
from riido.golang.toolchain import releases
from riido.replay.comparing import require_same
from riido.replay.piece import RESTORE, Listing, Piece, ReplayMismatch, folders_with, out_of_time

PLAN_SCHEMA, RESULTS_SCHEMA = "riido.audit-plan/1", "riido.audit-results/1"
_WALL_LIMIT = b'{"stopped":"wall_limit"}'


def find(listing: Listing) -> Iterable[Piece]:
    yield from folders_with(listing, PLAN_SCHEMA, (DATASET, PLAN))
    yield from folders_with(listing, RESULTS_SCHEMA, (RESULTS,))
    ledgers: dict[Path, list[Path]] = {}
    for schema in "riido.audit-start/1", "riido.audit-end/1":
        for entry in folders_with(listing, schema, (ledger.ENTRY,)):
            if ledger.ENTRY_NAME.fullmatch(entry.path.name):
                ledgers.setdefault(entry.path.parent, []).extend(entry.files)
    yield from (Piece(folder, tuple(paths)) for folder, paths in sorted(ledgers.items()))


@contextmanager
def _rebuilt(inputs: Inputs, go: str | None, notes: list[str]) -> Iterator[Path]:
    """Build from the commits, never taking the executables that `prepare` kept."""
    plan, here = inputs.plan, host_platform()
    toolchain = releases.find(go or plan.toolchain)
    with cache.scratch() as folder:
        inputs.build(toolchain, folder)
        is_elsewhere = (toolchain.release, here) != (plan.toolchain, plan.platform)
        if is_elsewhere and toolchain.identity != plan.toolchain_identity:
            used = f"{toolchain.release} on {here}, not {plan.toolchain} on {plan.platform}"
            notes.append(f"binary hashes not compared: built with {used}")
        else:
            now = {
                "toolchain": toolchain.release,
                "toolchain_identity": toolchain.identity,
                "platform": here,
                "executables": compiling.digests(plan.build, folder),
            }
            require_same(plan.model_dump(include=set(now)), now, PLAN)
        yield folder


def _replay_inputs(piece: Piece, go: str | None) -> list[str]:
    notes: list[str] = []
    with _rebuilt(frozen.from_folder(piece.path, "HEAD"), go, notes):
        return notes


def _require_in_time(recorded: AuditResults, replayed: AuditResults) -> None:
    for index, (then, now) in enumerate(zip(recorded.source_results, replayed.source_results, strict=False)):
        if now.state == "unknown" and now.got == _WALL_LIMIT != then.got:
            raise out_of_time(f"observation {index}")


def _require_same_fields(recorded: AuditResults, replayed: AuditResults) -> None:
    # The observations first: a count that differs only follows from one of them.
    observations = {"source_results"}
    require_same(
        recorded.model_dump(include=observations), replayed.model_dump(include=observations), RESULTS
    )
    require_same(recorded, replayed, RESULTS)


def _replay_results(piece: Piece, go: str | None) -> list[str]:
    data = seals.read_sealed(piece.path, RESULTS)
    recorded, notes = records.decode(data, AuditResults, RESULTS), list[str]()
    inputs = frozen.from_commit(piece.repository(), recorded.input_commit, recorded.input_folder)
    with _rebuilt(inputs, go, notes) as built:
        replayed = running.collect(inputs, built, recorded.attempt)
    _require_in_time(recorded, replayed)
    replayed = replayed.model_copy(update={"circumstance": recorded.circumstance})
    has_same_bytes = replayed.stored() == data
    if not has_same_bytes:
        _require_same_fields(recorded, replayed)
    logged = ledger.Ledger(inputs.repository, inputs.plan_digest).read()
    start, end = next((it for it in logged if it.start.attempt == recorded.attempt), (None, None))
    if start is None or (start.plan, start.input_commit) != (recorded.plan, recorded.input_commit):
        remedy = f"Commit {ledger.EVIDENCE}/{ledger.ATTEMPTS}/ together with the results."
        raise ReplayMismatch(
            "ledger_changed", f"the ledger has no such attempt as {RESULTS} claims to be", remedy
        )
    if not has_same_bytes or (end and end.results != sha256(data)):
        raise ReplayMismatch("evidence_changed", f"{RESULTS} is not the file that its attempt wrote", RESTORE)
    if recorded.attempt.repeat:
        notes.append(f"a repeat: attempt {recorded.attempt.number} on its plan")
    return notes


def _require_kept(path: Path, digest: str, attempt: int) -> None:
    if not path.is_file():
        raise ReplayMismatch("missing_file", f"{path}, of attempt {attempt}, is not there", RESTORE)
    if sha256_file(path) != digest:
        raise ReplayMismatch("evidence_changed", f"{path} is not as attempt {attempt} logged it", RESTORE)


def _replay_ledger(piece: Piece) -> Iterator[str]:
    folders = (path.parent for path in piece.files if path.name == ledger.ENTRY)
    entries = {folder.name: seals.read_sealed(folder, ledger.ENTRY) for folder in folders}
    repository = piece.repository()
    for start, end in ledger.attempts(entries, piece.path.name):
        number, commit = start.attempt.number, git.resolve_commit(repository, start.input_commit)
        (plan,) = freezing.blobs_at(repository, commit, [freezing.name_in(start.input_folder, PLAN)])
        if sha256(plan or b"") != start.plan or ledger.folder_name(start.plan) != piece.path.name:
            raise ReplayMismatch("ledger_changed", f"attempt {number} is not on this ledger's plan", RESTORE)
        # Evidence may have been copied elsewhere, so its other files are looked for from the ledger.
        root = piece.path.parents[2] if piece.path.parent.match(ledger.ATTEMPTS) else None
        top, _, below = start.input_folder.partition("/")
        if root and top == ledger.EVIDENCE:
            _require_kept(root / below / PLAN, start.plan, number)
        if end is None or end.results is None:
            yield f"attempt {number} " + (f"failed ({end.error})" if end else "started, and logged no end")
        elif root and start.output:
            _require_kept(root / start.output / RESULTS, end.results, number)
        else:
            yield f"attempt {number} put its results outside the evidence"


def replay(piece: Piece, go: str | None) -> Iterable[str]:
    names = {path.name for path in piece.files}
    if ledger.ENTRY in names:
        return _replay_ledger(piece)
    return _replay_results(piece, go) if RESULTS in names else _replay_inputs(piece, go)
