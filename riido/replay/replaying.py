"""Replay all that a survey found, side by side."""

import time
from collections import Counter
from typing import Literal

from riido.core.errors import RiidoError, Unavailable
from riido.core.progress import Advance, ignore_step
from riido.core.records.structs import Record
from riido.core.threads import in_order, processors
from riido.golang.toolchain import releases
from riido.replay.discovery import Survey, kind
from riido.replay.piece import Piece, require_intact

Status = Literal["reproduced", "mismatch", "unknown"]
EXIT_CODES: dict[Status, int] = {"reproduced": 0, "mismatch": 1, "unknown": 3}
# These refusals speak of this clone or machine, and not of the evidence.
_NOT_THE_EVIDENCE = ("shallow_clone", "not_a_repository", "toolchain_changed", "toolchain_mismatch")


class Problem(Record):
    code: str
    message: str
    remedy: str


class Replayed(Record, kw_only=True):
    kind: str
    path: str
    status: Status
    notes: list[str]
    problem: Problem | None
    seconds: float


class Summary(Record, kw_only=True):
    schema: Literal["riido.replay/1"] = "riido.replay/1"
    status: Status
    go: str | None
    counts: dict[Status, int]
    pieces: list[Replayed]


def _failed(name: str, path: str, error: RiidoError, seconds: float) -> Replayed:
    is_unknown = isinstance(error, Unavailable) or error.code in _NOT_THE_EVIDENCE
    problem = Problem(error.code, error.message, error.remedy)
    status: Status = "unknown" if is_unknown else "mismatch"
    return Replayed(kind=name, path=path, status=status, notes=[], problem=problem, seconds=seconds)


def _replay_one(name: str, path: str, piece: Piece, go: str | None) -> Replayed:
    started = time.monotonic()
    try:
        require_intact(piece)
        notes = list(kind(name).replay(piece, go))
    except RiidoError as error:
        return _failed(name, path, error, round(time.monotonic() - started, 3))
    seconds = round(time.monotonic() - started, 3)
    return Replayed(kind=name, path=path, status="reproduced", notes=notes, problem=None, seconds=seconds)


def replay(
    found: Survey,
    *,
    go: str | None = None,
    jobs: int | None = None,
    advance: Advance = ignore_step,
) -> Summary:
    """One mismatch outweighs any unknown, and one unknown outweighs all that was reproduced."""
    go = go and releases.find(go).release

    def replay_next(item: tuple[str, Piece]) -> Replayed:
        replayed = _replay_one(item[0], found.name(item[1].path), item[1], go)
        advance()
        return replayed

    pieces = list(in_order(replay_next, found.pieces, jobs or processors()))
    pieces += [_failed("file", found.name(path), error, 0) for path, error in found.faults]
    seen = Counter(piece.status for piece in pieces)
    status: Status = "mismatch" if seen["mismatch"] else "unknown" if seen["unknown"] else "reproduced"
    return Summary(status=status, go=go, counts={name: seen[name] for name in EXIT_CODES}, pieces=pieces)
