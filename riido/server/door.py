"""What every request passes: the check of access, the limits on its body, and the one error boundary."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from riido.core.errors import RiidoError, Unavailable, explain
from riido.remote.limits import REQUEST
from riido.server import answers, limits
from riido.server.access import require_access

_log = logging.getLogger(__name__)
_LINGER_SECONDS = 10


def busy(why: str) -> Unavailable:
    return Unavailable("server_busy", why, "Try again in a moment.")


def _explained(raised: Exception) -> RiidoError:
    if isinstance(raised, RiidoError):
        return raised
    _log.error("a request failed", exc_info=raised)
    if isinstance(raised, OSError):
        error = explain(raised)
        return Unavailable(error.code, error.message, error.remedy)
    return Unavailable("internal_error", "the server failed", "This is a fault in riido. See its log.")


class _Exchange:
    """One request and its response."""

    def __init__(self, receive: Receive, send: Send, hold: Callable[[int], None]) -> None:
        self._receive = receive
        self._send = send
        self._hold = hold
        self._deadline = asyncio.get_running_loop().time() + limits.UPLOAD_SECONDS
        self._is_read = False
        self.size = 0
        self.status: int | None = None

    async def _next_part(self) -> Message:
        message = await self._receive()
        self._is_read = not message.get("more_body")
        return message

    async def receive(self) -> Message:
        if self._is_read:
            return await self._receive()
        soon = asyncio.get_running_loop().time() + limits.SILENT_SECONDS
        try:
            async with asyncio.timeout_at(min(self._deadline, soon)):
                message = await self._next_part()
        except TimeoutError:
            late = f"the request took {limits.UPLOAD_SECONDS} seconds, or paused for {limits.SILENT_SECONDS}"
            raise Unavailable("upload_timeout", late, "Check the network.") from None
        added = len(message.get("body", b""))
        REQUEST.check(self.size + added, "the body")
        self._hold(added)
        self.size += added
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
        elif not self._is_read and not message.get("more_body"):
            # Closing on a client that is still sending would show it a broken pipe in place of the answer.
            await self._send({**message, "more_body": True})
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    while not self._is_read:
                        await self._next_part()
            message = {"type": "http.response.body"}
        await self._send(message)


class Door:
    def __init__(self, app: ASGIApp, token: str | None, on_status: Callable[[int], object]) -> None:
        self._app = app
        self._token = token
        self._on_status = on_status
        self._held_bytes = 0

    def _hold(self, size: int) -> None:
        if self._held_bytes + size > limits.HELD_BYTES.most:
            raise busy(f"the server has {limits.HELD_BYTES.shown} of requests in hand")
        self._held_bytes += size

    def _admit(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        require_access(scope["path"], headers, self._token)
        REQUEST.check(int(headers.get("content-length", 0)), "the body")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = _Exchange(receive, send, self._hold)
        try:
            self._admit(scope)
            await self._app(scope, exchange.receive, exchange.send)
        except ClientDisconnect:
            return
        except Exception as error:
            if exchange.status is not None:
                raise
            await answers.of_error(_explained(error))(scope, exchange.receive, exchange.send)
        finally:
            self._held_bytes -= exchange.size
            if exchange.status is not None:
                self._on_status(exchange.status)
