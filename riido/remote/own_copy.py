"""A caller may have its own copy of a server's task. A verdict on any other lock would mislead it."""

from pathlib import Path

from riido.core import records
from riido.core.errors import Refusal
from riido.remote.client import Client
from riido.task.loading import read_lock
from riido.task.lock import Lock
from riido.verify.sealed.folders import withholding_errors_of


def _own_lock(folder: Path, show_sealed: bool) -> Lock:
    with withholding_errors_of(folder, show_sealed=show_sealed):
        return read_lock(folder)


def require_same_lock(folder: Path, servers_lock: str, *, show_sealed: bool) -> None:
    if records.digest(_own_lock(folder, show_sealed)) != servers_lock:
        message = f"the server has another lock of this task than {folder}"
        raise Refusal("task_changed", message, "Copy the task to the server, or name it by its id alone.")


def id_on_server(client: Client, folder: Path, *, show_sealed: bool) -> str:
    task_id = _own_lock(folder, show_sealed).id
    require_same_lock(folder, client.identity(task_id).lock, show_sealed=show_sealed)
    return task_id
