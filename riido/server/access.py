"""Who may call a server. There is no I/O here."""

import hmac
from collections.abc import Mapping
from urllib.parse import urlsplit

from riido.core.errors import Refusal
from riido.remote.messages import TOKEN_VARIABLE
from riido.remote.transport import is_loopback
from riido.server.limits import SHORTEST_TOKEN

# A probe or a browser has no token. These tell nothing of any task.
OPEN_PATHS = ("/health", "/docs", "/openapi.json")
_MAKE_TOKEN = f"Run `export {TOKEN_VARIABLE}=$(openssl rand -hex 32)`, and give clients the same."


def require_safe_address(address: str, token: str | None) -> None:
    """`address` is the number that the server listens on."""
    if token is None and not is_loopback(address):
        message = f"other machines can reach {address}, so the server needs a token"
        raise Refusal("token_needed", message, _MAKE_TOKEN)
    if token is not None and len(token) < SHORTEST_TOKEN:
        raise Refusal("token_needed", f"the token has fewer than {SHORTEST_TOKEN} characters", _MAKE_TOKEN)


def _require_token(headers: Mapping[str, str], token: str) -> None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), token.encode()):
        message = "the server's token is wrong" if given else "the server needs its token"
        raise Refusal("unauthorized", message, f"Set {TOKEN_VARIABLE}, or send it as a bearer token.")


def _require_local(headers: Mapping[str, str]) -> None:
    """Any web page can make a browser call loopback, also under a name of the page's own."""
    host = headers.get("host", "localhost")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    if not is_loopback(name) or headers.get("origin", f"//{host}").partition("//")[2] != host:
        message = "with no token, the server answers only under a loopback address, and no other site's pages"
        raise Refusal("foreign_request", message, f"Call it as localhost, or start it with {TOKEN_VARIABLE}.")


def require_access(path: str, headers: Mapping[str, str], token: str | None) -> None:
    if path in OPEN_PATHS:
        return
    if token is None:
        _require_local(headers)
    else:
        _require_token(headers, token)
