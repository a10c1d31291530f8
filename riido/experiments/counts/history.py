"""A history file: requests and attempts that were recorded outside riido, for `riido counts`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from riido.core.records import Record
from riido.experiments.plan.experiment_file import Domain
from riido.experiments.plan.fingerprints import prompt_marks
from riido.experiments.plan.requests import TaskRequest, repository_name
from riido.task.definition import Partition, TaskId

SUFFIX = "history.toml"


class PastTask(Record):
    id: TaskId
    logical_task_id: TaskId | None = None
    previous_task_id: TaskId | None = None
    family: str = ""
    repository: str = ""
    domain: Domain = "model_routing"
    partition: Partition = "development"
    group: str | None = None
    prompt: str = ""

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        if self.partition == "final" and not prompt_marks(self.prompt):
            raise ValueError("a final task needs its `prompt`, by which it is told from development ones")
        return self

    def request(self) -> TaskRequest:
        return TaskRequest(
            task=self.id,
            logical_id=self.logical_task_id or self.id,
            previous_id=self.previous_task_id,
            family=self.family,
            repository=repository_name(self.repository),
            domain=self.domain,
            partition=self.partition,
            group=self.group,
            marks=tuple(prompt_marks(self.prompt)),
        )


class PastRecord(Record):
    # The same id in two files is one record.
    id: str
    task: TaskId
    control: bool = False


class History(Record):
    schema: Literal["riido.history/1"]
    tasks: list[PastTask] = Field(default_factory=list)
    records: list[PastRecord] = Field(default_factory=list)
    # Sources that were listed as possible tasks. They are neither requests nor records.
    source_candidates: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        known = {task.id for task in self.tasks}
        seen = set()
        for record in self.records:
            if record.task not in known:
                raise ValueError(f"the record {record.id!r} names {record.task}, which is not in `tasks`")
            if record.id in seen:
                raise ValueError(f"two records have the id {record.id!r}")
            seen.add(record.id)
        return self
