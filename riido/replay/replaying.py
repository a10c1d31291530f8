"""Replay pieces of evidence side by side, and sum up."""

import time
from collections import Counter
from typing import Literal

from riido.core.errors import RiidoError, Unavailable
from riido.core.progress import Advance, ignore_step
from riido.core.records import Record
from riido.core.system.threads import in_order, processors
from riido.golang.build.problems import problems_in
from riido.golang.toolchain import releases
from riido.replay.discovery import KINDS, FoundEvidence
from riido.replay.integrity import require_intact
from riido.replay.piece import Piece, PrivateFolders

ReplayStatus = Literal["reproduced", "mismatch", "unknown"]
EXIT_CODES: dict[ReplayStatus, int] = {"reproduced": 0, "mismatch": 1, "unknown": 3}
# These refusals speak of this clone or machine, and not of the evidence.
_NOT_THE_EVIDENCE = ("shallow_clone", "not_a_repository", "toolchain_changed", "toolchain_mismatch")


class ReplayProblem(Record):
    code: str
    message: str
    remedy: str


class ReplayedPiece(Record):
    kind: str
    path: str
    status: ReplayStatus
    notes: list[str]
    problem: ReplayProblem | None
    # A stray or missing file has 0, which a float would print as 0.0.
    seconds: int | float


class ReplaySummary(Record):
    schema: Literal["riido.replay/1"] = "riido.replay/1"
    status: ReplayStatus
    go: str | None
    counts: dict[ReplayStatus, int]
    pieces: list[ReplayedPiece]


def _is_of_evidence(error: RiidoError) -> bool:
    if isinstance(error, Unavailable) or error.code in _NOT_THE_EVIDENCE:
        return False
    if error.code == "build_failed":
        # These inputs are recorded as building. If Go names no line of them, a tool may have been killed.
        return any(problem.file for problem in problems_in(error.message))
    return True


def _failed(kind: str, path: str, error: RiidoError, seconds: float) -> ReplayedPiece:
    return ReplayedPiece(
        kind=kind,
        path=path,
        status="mismatch" if _is_of_evidence(error) else "unknown",
        notes=[],
        problem=ReplayProblem(code=error.code, message=error.message, remedy=error.remedy),
        seconds=seconds,
    )


def _seconds_since(started: float) -> float:
    return round(time.monotonic() - started, 3)


def _replay_one(kind: str, path: str, piece: Piece, go: str | None) -> ReplayedPiece:
    started = time.monotonic()
    try:
        require_intact(piece)
        notes = list(KINDS[kind].replay(piece, go))
    except RiidoError as error:
        return _failed(kind, path, error, _seconds_since(started))
    return ReplayedPiece(
        kind=kind, path=path, status="reproduced", notes=notes, problem=None, seconds=_seconds_since(started)
    )


def _overall(counts: Counter[ReplayStatus]) -> ReplayStatus:
    if counts["mismatch"]:
        return "mismatch"
    if counts["unknown"]:
        return "unknown"
    return "reproduced"


def replay(
    found: FoundEvidence,
    *,
    go: str | None = None,
    jobs: int | None = None,
    private: PrivateFolders | None = None,
    advance: Advance = ignore_step,
) -> ReplaySummary:
    """One mismatch outweighs any unknown, and one unknown outweighs all that was reproduced."""
    release = releases.find(go).release if go else None

    def replay_next(item: tuple[str, Piece]) -> ReplayedPiece:
        kind, piece = item
        if private:
            piece = piece._replace(private=private)
        replayed = _replay_one(kind, found.name(piece.path), piece, release)
        advance()
        return replayed

    pieces = list(in_order(replay_next, found.pieces, jobs or processors()))
    pieces += [_failed("file", found.name(path), error, seconds=0) for path, error in found.faults]
    counts = Counter(piece.status for piece in pieces)
    return ReplaySummary(
        status=_overall(counts),
        go=release,
        counts={status: counts[status] for status in EXIT_CODES},
        pieces=pieces,
    )
