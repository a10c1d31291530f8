"""What a client and a server say to each other, as JSON."""

import base64
import binascii
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from riido.core.errors import Refusal
from riido.core.records import ForeignRecord, Record
from riido.task.definition import TaskId

TOKEN_VARIABLE = "RIIDO_TOKEN"


class VerifyRequest(Record):
    """Give either `patch` or `patch_base64`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"task": "shlex-join", "patch": ""}]})

    task: TaskId
    patch: str | None = Field(default=None, description="A unified diff.")
    patch_base64: str | None = Field(default=None, description="Its exact bytes, which need not be UTF-8.")
    fail_fast: bool = Field(default=False, description="Stop at the first failure that decides the status.")

    @model_validator(mode="after")
    def _require_one_patch(self) -> Self:
        if (self.patch is None) == (self.patch_base64 is None):
            raise ValueError("give either `patch` or `patch_base64`")
        return self

    def patch_bytes(self) -> bytes:
        if self.patch_base64 is None:
            return (self.patch or "").encode()
        try:
            # `base64` breaks its output into lines.
            return base64.b64decode("".join(self.patch_base64.split()), validate=True)
        except (binascii.Error, ValueError) as error:
            raise Refusal("bad_request", f"`patch_base64` is not base64: {error}") from error


class BatchRequest(Record):
    candidates: list[VerifyRequest]


class Problem(ForeignRecord):
    """Why there is no verdict."""

    code: str
    message: str
    remedy: str
    cause: Literal["candidate", "request", "environment"]


class Failure(ForeignRecord):
    error: Problem


class Health(ForeignRecord):
    status: Literal["ok", "no_workers"]
    riido: str = Field(description="The server's version.")
    running: int
    waiting: int
    most_waiting: int
    jobs: int = Field(description="How many verdicts keep its processors busy.")


class TaskList(ForeignRecord):
    tasks: list[str]


class TaskIdentity(ForeignRecord):
    id: str
    lock: str = Field(description="The digest of its lock, as a verdict gives it.")
    key: str = Field(description="Stands for all that decides a verdict but the patch.")
    partition: str | None = Field(default=None, description="Any but `development` is sealed.")
    withholds: bool = Field(default=False, description="Whether its verdicts hold only digests and outcomes.")
