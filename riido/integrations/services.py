"""Choose where an integration's candidates are verified."""

from pathlib import Path

from riido.core.errors import Refusal
from riido.remote.client import Client
from riido.verify.service import VerifierService


def open_service(tasks: Path | str | None = None, server: str | None = None) -> VerifierService:
    """The server if there is one, or else this machine. With neither, the tasks are the shipped ones."""
    if server is not None:
        return Client(server)
    if tasks == "":
        raise Refusal("bad_path", "the folder of tasks is an empty string; is a variable unset?")
    # The verifier is slow to load, and a machine that only calls a server may not be able to.
    from riido.verify.pool import VerifierPool  # noqa: PLC0415

    return VerifierPool(tasks)
