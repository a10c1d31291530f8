"""Choose where an integration's candidates are verified."""

from pathlib import Path
from typing import TYPE_CHECKING

from riido.core.errors import Refusal
from riido.remote.client import Client

if TYPE_CHECKING:
    from riido.verify.sealed.pool import VerifierPool


def open_service(
    tasks: Path | str | None = None, server: str | None = None, *, show_sealed: bool = False
) -> "Client | VerifierPool":
    """The server if there is one, or else this machine. With neither, the tasks are the shipped ones."""
    if server is not None:
        return Client(server, show_sealed=show_sealed)
    if tasks == "":
        raise Refusal("bad_path", "the folder of tasks is an empty string; is a variable unset?")
    # The verifier is slow to load, and a machine that only calls a server may not be able to.
    from riido.verify.sealed.pool import VerifierPool  # noqa: PLC0415

    return VerifierPool(tasks, show_sealed=show_sealed)
