"""A caller may have its own copy of a server's task. A verdict on any other lock would mislead it."""

from pathlib import Path

from riido.core import records
from riido.core.errors import Refusal
from riido.remote.client import Client
from riido.task.loading import read_lock


def require_same_lock(folder: Path, servers_lock: str) -> None:
    if records.digest(read_lock(folder)) != servers_lock:
        message = f"the server has another lock of this task than {folder}"
        raise Refusal("task_changed", message, "Copy the task to the server, or name it by its id alone.")


def id_on_server(client: Client, folder: Path) -> str:
    task_id = read_lock(folder).id
    require_same_lock(folder, client.identity(task_id).lock)
    return task_id
