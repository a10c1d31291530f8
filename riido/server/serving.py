"""Listen and serve, until a signal says to finish."""

import os
import resource
import signal
import socket
import ssl
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import uvicorn

from riido.batch.workers.candidates import Settings
from riido.core.errors import Refusal, Unavailable
from riido.server.access import require_safe_address
from riido.server.app import make_app
from riido.server.workforce import Workforce
from riido.task.catalog import TaskFolder

# For workers, files, and clients that are being refused.
_SPARE_DESCRIPTORS = 256
_CONNECTIONS_NOT_YET_ACCEPTED = 4096
# Longer than a load balancer's usual minute, so that it is never the server which closes first.
_IDLE_SECONDS = 75


class Listening(NamedTuple):
    host: str
    port: int
    token: str | None
    # A PEM file with the certificate's chain and, unless `tls_key` has it, the private key.
    tls_certificate: Path | None = None
    tls_key: Path | None = None


def _room_for_connections(wanted: int) -> int:
    """Each client that waits takes a descriptor. Return how many may."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = 4 * wanted + _SPARE_DESCRIPTORS
    if soft < needed:
        soft = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    return max(1, min(wanted, soft - _SPARE_DESCRIPTORS))


def _listen(listening: Listening) -> socket.socket:
    host, port = listening.host.strip("[]"), listening.port
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError) as error:
        raise Refusal("invalid_setting", f"{host!a} is not an address: {error}", "Check --host.") from error
    # IPv4 comes first, since a container may have a name for ::1 and no such address.
    family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    require_safe_address(str(address[0]), listening.token)
    try:
        listener = socket.create_server(address, family=family, backlog=_CONNECTIONS_NOT_YET_ACCEPTED)
    except OSError as error:
        message = f"cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}"
        raise Unavailable("cannot_listen", message, "Choose another --port or --host.") from error
    # Connections inherit it. Without it, an answer's body would wait until its head is acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket, *, is_encrypted: bool) -> str:
    host, port = listener.getsockname()[:2]
    shown = f"[{host}]" if listener.family == socket.AF_INET6 else host
    return f"{'https' if is_encrypted else 'http'}://{shown}:{port}"


def _load(config: uvicorn.Config) -> None:
    try:
        config.load()
    except (ssl.SSLError, FileNotFoundError, PermissionError) as error:
        message = f"cannot use the certificate {config.ssl_certfile}: {error.strerror}"
        raise Refusal("invalid_setting", message, "Give PEM files in --tls-cert and --tls-key.") from error


def serve(
    tasks: TaskFolder,
    settings: Settings,
    workforce: Workforce,
    listening: Listening,
    most_waiting: int,
    on_ready: Callable[[str, int], object],
) -> None:
    """`on_ready` is given the server's address, and the size that its queue could have."""
    most_waiting = _room_for_connections(most_waiting)
    with closing(_listen(listening)) as listener:
        config = uvicorn.Config(
            make_app(tasks, settings, workforce, most_waiting, listening.token),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            backlog=_CONNECTIONS_NOT_YET_ACCEPTED,
            timeout_keep_alive=_IDLE_SECONDS,
            ssl_certfile=listening.tls_certificate,
            ssl_keyfile=listening.tls_key,
        )
        _load(config)
        server = uvicorn.Server(config)
        with workforce:
            # uvicorn raises the signal again once it has finished, which must not end the process.
            for stop in signal.SIGINT, signal.SIGTERM:
                signal.signal(stop, server.handle_exit)
            on_ready(_url(listener, is_encrypted=config.is_ssl), most_waiting)
            server.run([listener])
