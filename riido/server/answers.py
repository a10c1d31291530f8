"""Verdicts and errors as HTTP responses."""

from collections.abc import Mapping, Sequence

from fastapi import Response

from riido.batch.workers.candidates import EncodedVerdict, Outcome
from riido.core import records
from riido.core.errors import RiidoError, Unavailable
from riido.core.records import Record
from riido.remote.messages import Failure, Problem
from riido.remote.problems import problem_of
from riido.verify.verdict import Verdict

# By an error's code. Any other is 503 if the machine is at fault, and else 409: the server's task is.
STATUSES = {
    "unauthorized": 401,
    "foreign_request": 403,
    "unknown_task": 404,
    "unknown_route": 404,
    "wrong_method": 405,
    "upload_timeout": 408,
    "limit_exceeded": 413,
    "bad_request": 422,
    "not_utf8": 422,
    "server_busy": 429,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class BatchResult(Record):
    """It has one of the two."""

    verdict: Verdict | None = None
    error: Problem | None = None


class BatchAnswer(Record):
    """The results are in the order of the candidates."""

    results: list[BatchResult]


def as_json(body: bytes, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(body, status, headers, "application/json")


def of_record(record: object) -> Response:
    return as_json(records.compact(record))


def _failure(error: RiidoError) -> bytes:
    return records.compact(Failure(error=problem_of(error)))


def of_error(error: RiidoError) -> Response:
    status = STATUSES.get(error.code, 503 if isinstance(error, Unavailable) else 409)
    return as_json(_failure(error), status, _HEADERS.get(status))


def _joined(verdict: EncodedVerdict) -> bytes:
    """Its worker has encoded each value, so that the server only copies bytes."""
    members = (b'"%s":%s' % (name.encode(), value) for name, value in sorted(verdict.members.items()))
    return b"{%s}" % b",".join(members)


def of_outcome(outcome: Outcome) -> Response:
    return of_error(outcome) if isinstance(outcome, RiidoError) else as_json(_joined(outcome))


def of_outcomes(outcomes: Sequence[Outcome]) -> Response:
    results = [
        _failure(outcome) if isinstance(outcome, RiidoError) else b'{"verdict":%s}' % _joined(outcome)
        for outcome in outcomes
    ]
    return as_json(b'{"results":[%s]}' % b",".join(results))
