"""The spec: the part of a task that `riido task spec` prints for an agent."""

from typing import Literal

from riido.core.records import Record
from riido.task.definition import Shape, TaskSource


class Spec(Record):
    """What an agent may be told. Locks bind its digest, so its fields never change."""

    schema: Literal["riido.spec/1"] = "riido.spec/1"
    id: str
    logical_task_id: str
    previous_task_id: str | None
    prompt: str
    source: TaskSource
    mutable: list[str]
    language: str
    format: str
    shape: Shape | None
    race: bool
    timeout_seconds: float
    memory_mib: int
