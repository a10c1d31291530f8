"""Take the candidate out of an agent's workspace, without the secrets that the agent was given."""

from pathlib import Path
from typing import NamedTuple

from riido.core import files
from riido.core.errors import RiidoError, Unavailable, explain, is_of_machine
from riido.experiments.agents.credentials import Credentials
from riido.experiments.agents.workspace import AgentWorkspace
from riido.experiments.run import interrupts
from riido.patch.limits import CHANGED_BYTES, PATCH
from riido.verify.candidate import reading


class CapturedCandidate(NamedTuple):
    # None if the workspace could not be written as a patch.
    patch: bytes | None
    secret_removed: bool
    # The code of what failed, if it is the machine's doing that there is no patch.
    machine_fault: str | None = None


def _scrub_files(workspace: AgentWorkspace, credentials: Credentials) -> bool:
    """Scrub the files themselves, since a patch compresses binary ones. Returns whether any had a secret."""
    if not credentials.secrets:
        return False
    found = False
    for name, entry in files.walk(workspace.tree):
        if not entry.is_file(follow_symlinks=False) or entry.stat().st_size > CHANGED_BYTES.most:
            continue
        path = Path(entry.path)
        data = path.read_bytes()
        if data == workspace.base.get(name):
            continue
        clean = credentials.scrub(data)
        if clean != data:
            files.write_atomic(path, clean, replace=True)
            found = True
    return found


def capture(workspace: AgentWorkspace, credentials: Credentials) -> CapturedCandidate:
    try:
        was_in_a_file = _scrub_files(workspace, credentials)
        with interrupts.deferred():
            patch = reading.capture(workspace.base, workspace.tree, workspace.links)
        PATCH.check(len(patch), "the candidate")
    # Whatever an agent leaves behind must not stop the ledger.
    except RiidoError as error:
        # Git itself fails on some names that an agent can choose.
        is_machines = isinstance(error, Unavailable) and error.code != "program_failed"
        fault = error.code if is_machines else None
        return CapturedCandidate(None, secret_removed=False, machine_fault=fault)
    except OSError as error:
        fault = explain(error).code if is_of_machine(error) else None
        return CapturedCandidate(None, secret_removed=False, machine_fault=fault)
    clean = credentials.scrub(patch)
    return CapturedCandidate(clean, secret_removed=was_in_a_file or clean != patch)
