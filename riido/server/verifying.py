"""From a request's body to the outcomes of its candidates."""

import asyncio
import re
import time
from collections.abc import Sequence
from itertools import islice
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request

from riido.batch.workers.candidates import BatchCandidate, Outcome
from riido.core import records
from riido.core.errors import Refusal, RiidoError
from riido.core.text import without_bom
from riido.patch.limits import PATCH
from riido.remote.limits import CANDIDATES, JSON_MARKS
from riido.remote.messages import VerifyRequest
from riido.server.backlog import Ticket
from riido.server.door import busy
from riido.server.metrics import Metrics
from riido.server.workforce import Workforce
from riido.task.catalog import TaskFolder, edition_of
from riido.verify.service import blamed_on_candidate

T = TypeVar("T")
_JSON_MARK = re.compile(rb'(?s)"(?:[^"\\]++|\\.)*+"?|[\[{,]')


async def read_body(request: Request, kind: type[T]) -> T:
    """Whatever its Content-Type. Unlike `Request.body`, this keeps no copy while the verdict is awaited."""
    body = b"".join([part async for part in request.stream()])
    marks = islice(_JSON_MARK.finditer(body), JSON_MARKS.most + 1)
    JSON_MARKS.check(sum(1 for _ in marks), "the body")
    try:
        return records.parse(without_bom(body), kind)
    except records.Invalid as error:
        message = f"the request is not valid: {records.complaint(error, kind)}"
        raise Refusal("bad_request", message, "See /docs.") from None


class Verifying:
    """Used only from the event loop."""

    def __init__(self, tasks: TaskFolder, workforce: Workforce, most_waiting: int, metrics: Metrics) -> None:
        self._tasks = tasks
        self._workforce = workforce
        self._most_waiting = most_waiting
        self._metrics = metrics

    def _candidate(self, asked: VerifyRequest) -> BatchCandidate | RiidoError:
        try:
            folder = self._tasks.locate(asked.task)
            patch = asked.patch_bytes()
            PATCH.check(len(patch), "the candidate")
        except Refusal as refusal:
            return blamed_on_candidate(refusal)
        return BatchCandidate(0, folder, patch, asked.fail_fast, edition_of(folder))

    def _submit(self, candidates: Sequence[BatchCandidate]) -> list[Ticket]:
        """All of them, or none."""
        if len(self._workforce.backlog) + len(candidates) > self._most_waiting + self._workforce.jobs:
            raise busy("the server's queue is full")
        return self._workforce.submit(candidates)

    async def _outcome(self, ticket: Ticket) -> Outcome:
        accepted = time.monotonic()
        outcome = await asyncio.wrap_future(ticket.outcome)
        self._metrics.count_outcome(outcome, time.monotonic() - accepted)
        return outcome

    async def _await_unless_left(self, request: Request, tickets: Sequence[Ticket]) -> list[Outcome]:
        outcomes = [asyncio.ensure_future(self._outcome(ticket)) for ticket in tickets]
        all_done = asyncio.ensure_future(asyncio.wait(outcomes))
        # Once the body is read, the only message left to come is that of the client's leaving.
        leaving = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([all_done, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not all_done.done():
                raise ClientDisconnect
            return [outcome.result() for outcome in outcomes]
        finally:
            for awaited in all_done, leaving, *outcomes:
                awaited.cancel()
            for ticket in tickets:
                if not ticket.outcome.done():
                    self._workforce.withdraw(ticket)
                    self._metrics.abandoned.inc()

    async def outcomes(self, request: Request, asked: Sequence[VerifyRequest]) -> list[Outcome]:
        """In their order. A candidate that is refused takes no place in the queue."""
        most = min(CANDIDATES.most, self._most_waiting)
        CANDIDATES._replace(most=most).check(len(asked), "the list of candidates")
        found = [self._candidate(each) for each in asked]
        sound = [each for each in found if isinstance(each, BatchCandidate)]
        judged = iter(await self._await_unless_left(request, self._submit(sound)) if sound else ())
        return [each if isinstance(each, RiidoError) else next(judged) for each in found]
