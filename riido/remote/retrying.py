"""Ask a server until it answers. No request changes anything there, so each is safe to repeat."""

import http.client
import os
import random
import ssl
import time
import urllib.error
import urllib.request
from contextlib import suppress

from riido.core import limits, records
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.text import excerpt
from riido.remote import transport
from riido.remote.messages import TOKEN_VARIABLE, Failure
from riido.remote.problems import error_of
from riido.remote.transport import Answer, Call

# A server that has answered before may be restarting. One that never has is more likely a wrong address.
_SECONDS_FOR_KNOWN, _SECONDS_FOR_UNKNOWN = 120, 3
# A request that was held this long reached a working server, so its failure begins a new outage.
_SECONDS_OF_SOUND_SERVICE = 30
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5
# What a proxy says while its server is away.
_GATEWAY_STATUSES = (502, 503, 504)
_PASSING_CODES = ("no_scheduler", "no_server", "upload_timeout")
# The caller's own generator may be seeded, and must not be drawn on.
_chance = random.SystemRandom()


def token_of(given: str | None) -> str | None:
    """A secret in a file or a variable often ends with a line break."""
    token = (os.environ.get(TOKEN_VARIABLE, "") if given is None else given).strip()
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise Refusal("invalid_setting", "the token may hold only printable ASCII, with no spaces")
    return token or None


class Endpoint:
    """Thread-safe."""

    def __init__(self, url: str, token: str | None, timeout_seconds: float) -> None:
        self.url = transport.checked_url(url)
        self.timeout_seconds = timeout_seconds
        self._headers = {"Content-Type": "application/json"}
        if token := token_of(token):
            self._headers["Authorization"] = f"Bearer {token}"
        self._has_answered = False

    def _error_in(self, answer: Answer) -> RiidoError:
        with suppress(records.Invalid):
            error = error_of(records.parse(answer.body, Failure).error)
            self._has_answered = True
            return error
        message = f"{self.url} answered {answer.status}, and not as riido does: {excerpt(answer.body, 200)}"
        if answer.status == 429:
            return Unavailable("server_busy", message, "Try again later.")
        code = "no_server" if answer.status in _GATEWAY_STATUSES else "bad_answer"
        return Unavailable(code, message, "Check the address, and any proxy in front of the server.")

    def _unreached(self, error: OSError | http.client.HTTPException) -> Unavailable:
        reason = getattr(error, "reason", error) if isinstance(error, urllib.error.URLError) else error
        if isinstance(reason, ssl.SSLCertVerificationError):
            message = f"cannot trust {self.url}: {reason.verify_message}"
            return Unavailable("bad_answer", message, "Name its certificate's root in SSL_CERT_FILE.")
        # A timeout while connecting comes wrapped.
        if isinstance(error, TimeoutError) and error.errno is None:
            message = f"{self.url} gave no answer in {self.timeout_seconds:g} seconds"
            return Unavailable("server_timeout", message, "Send it less at once, or wait longer.")
        return Unavailable("no_server", f"cannot reach {self.url}: {reason}", "Start `riido serve` there.")

    def _ask_once(self, path: str, body: bytes | None, call: Call) -> bytes | tuple[RiidoError, float]:
        """The answer, or else the error and the seconds that the server wants to be left alone."""
        request = urllib.request.Request(self.url + path, body, self._headers)
        try:
            answer = transport.exchange(request, call, limits.TREE_BYTES.most)
        except (OSError, http.client.HTTPException) as error:
            return self._unreached(error), 0
        if answer.status == 200:
            self._has_answered = True
            return answer.body
        wanted = int(answer.retry_after) if answer.retry_after.isdecimal() else 0
        return self._error_in(answer), min(wanted, 60)

    def _patience(self, error: RiidoError) -> float:
        """For how many seconds this error is worth waiting out."""
        if error.code == "server_busy":
            return self.timeout_seconds
        if error.code in _PASSING_CODES:
            return _SECONDS_FOR_KNOWN if self._has_answered else _SECONDS_FOR_UNKNOWN
        return 0

    def ask(self, path: str, body: bytes | None = None, call: Call | None = None) -> bytes:
        call = call or Call(self.timeout_seconds)
        deadline = time.monotonic() + self.timeout_seconds
        trouble, trouble_began = "", 0.0
        pause = _FIRST_PAUSE
        while True:
            asked = time.monotonic()
            result = self._ask_once(path, body, call)
            if isinstance(result, bytes):
                return result
            error, wanted = result
            now = time.monotonic()
            if error.code != trouble or now - asked > _SECONDS_OF_SOUND_SERVICE:
                trouble, trouble_began = error.code, now
            if now >= min(deadline, trouble_began + self._patience(error)):
                raise error
            # Clients that were refused together must not come back together.
            if call.abandoned.wait(wanted + pause * _chance.random()):
                raise error
            pause = min(2 * pause, _LONGEST_PAUSE)
