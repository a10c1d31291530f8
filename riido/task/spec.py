"""The spec: the part of a task that `riido task spec` prints for an agent."""

from typing import Any, Literal

from pydantic import SerializerFunctionWrapHandler, model_serializer

from riido.core.records import Record
from riido.task.definition import Shape, TaskSource


class Spec(Record):
    """What an agent may be told. Locks bind its digest, so a later field is written only if it is set."""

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
    tags: list[str] | None = None

    @model_serializer(mode="wrap")
    def _without_unset_tags(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if name != "tags" or value}
