"""One exchange with a server, which another thread can abandon."""

import http.client
import ipaddress
import socket
import threading
import urllib.request
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from riido.core.errors import Refusal

_CONNECT_SECONDS = 10


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def checked_url(url: str) -> str:
    """Without its last slash. It may have a path, as behind a proxy."""
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or not url.isascii() or not url.isprintable() or set(url) & set("@?# "):
        remedy = "Give one such as http://localhost:8470. A token goes in RIIDO_TOKEN."
        raise Refusal("invalid_setting", f"{url!a} is not a server's address", remedy)
    return url.rstrip("/")


class Answer(NamedTuple):
    status: int
    body: bytes
    retry_after: str


class Call:
    """A request with all its retries. Abandoning it closes its connection, which frees its place."""

    def __init__(self, timeout_seconds: float) -> None:
        self.abandoned = threading.Event()
        self._timeout_seconds = timeout_seconds
        self._socket: socket.socket | None = None

    def abandon(self) -> None:
        self.abandoned.set()
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def connected(self, opened: socket.socket) -> None:
        """A verdict may take long to come, and a gateway forgets a connection that is silent."""
        opened.settimeout(self._timeout_seconds)
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        idle = getattr(socket, "TCP_KEEPIDLE", None) or getattr(socket, "TCP_KEEPALIVE")  # noqa: B009
        opened.setsockopt(socket.IPPROTO_TCP, idle, 60)
        self._socket = opened
        if self.abandoned.is_set():
            self.abandon()


class _Plain(http.client.HTTPConnection):
    def __init__(self, host: str, *, call: Call, **options: Any) -> None:
        super().__init__(host, **options)
        self._call = call

    def connect(self) -> None:
        super().connect()
        self._call.connected(self.sock)


class _Encrypted(_Plain, http.client.HTTPSConnection):
    pass


class _Handler(urllib.request.AbstractHTTPHandler):
    def __init__(self, call: Call) -> None:
        super().__init__()
        self._call = call

    def http_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        kind = _Encrypted if request.type == "https" else _Plain
        return self.do_open(partial(kind, call=self._call), request)

    https_open = http_open
    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_


def exchange(request: urllib.request.Request, call: Call, most_bytes: int) -> Answer:
    """Raises `OSError` or `HTTPException`. It follows no redirect, which would carry the token along."""
    opener = urllib.request.OpenerDirector()
    opener.add_handler(_Handler(call))
    if not is_loopback(urlsplit(request.full_url).hostname or ""):
        opener.add_handler(urllib.request.ProxyHandler())
    with opener.open(request, timeout=_CONNECT_SECONDS) as response:
        if (response.length or 0) > most_bytes:
            raise http.client.HTTPException("the answer is too large")
        # Only a read of the whole notices an answer that was cut short.
        body = response.read(most_bytes) if response.length is None else response.read()
        return Answer(response.status, body, response.headers.get("Retry-After", ""))
