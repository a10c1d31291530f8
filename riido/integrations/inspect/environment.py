"""Inspect's sandbox: riido's shell, in a new checkout for each sample.

Files are read and written by commands in the sandbox, so no link there can lead to the host.
"""

import errno
import os
import posixpath
from contextlib import nullcontext
from typing import Any, Literal, overload

from anyio import CancelScope, to_thread
from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    sandboxenv,
)
from inspect_ai.util import concurrency as at_most
from pydantic import BaseModel

from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.integrations.inspect.samples import task_id_of
from riido.sandbox import Outcome, turns
from riido.sandbox.job import KILLED, NOBODY
from riido.shell import limits
from riido.shell.running import commands
from riido.shell.shell import Shell
from riido.task.catalog import TaskFolder

_USERS = (None, "agent", str(NOBODY))
_FILE_SECONDS = 180
# Programs then name an error in the C library's own words.
_PLAIN_MESSAGES = {"LC_ALL": "C"}
_READ = 'exec head -c "$1" < "$2"'
_ROOM_FOR_MESSAGE = 1024
_WRITE = 'mkdir -p -- "$1" && exec cat > "$2"'
# Inspect documents three errors for files, and shows the model only those.
_FILE_ERRORS = {
    errno.ENOENT: FileNotFoundError,
    errno.ENOTDIR: FileNotFoundError,
    errno.EEXIST: FileNotFoundError,
    errno.ELOOP: FileNotFoundError,
    errno.ENAMETOOLONG: FileNotFoundError,
    errno.EISDIR: IsADirectoryError,
    errno.EACCES: PermissionError,
    errno.EPERM: PermissionError,
    errno.EROFS: PermissionError,
}


class ShellConfig(BaseModel, frozen=True):
    # The folder of tasks. None stands for the shipped ones.
    tasks: str | None = None


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _file_error(outcome: Outcome, file: str) -> OSError:
    said = _text(outcome.stderr).strip()
    for number, kind in _FILE_ERRORS.items():
        if said.endswith(os.strerror(number)):
            return kind(number, os.strerror(number), file)
    return OSError(f"{file}: {said or outcome.described}")


def _was_not_permitted(outcome: Outcome) -> bool:
    said = _text(outcome.stderr)
    is_from_starter = outcome.exit_code == commands.CANNOT_RUN and said.startswith(f"{commands.STARTER}: ")
    return is_from_starter and os.strerror(errno.EACCES) in said


def _open_shell(config: BaseModel | str | None, task_id: str) -> Shell:
    tasks = config.tasks if isinstance(config, ShellConfig) else config
    if isinstance(tasks, BaseModel):
        message = f"riido's sandbox cannot use a {type(tasks).__name__}"
        raise Refusal("invalid_setting", message, "Give it a ShellConfig.")
    return Shell(TaskFolder(tasks).locate(task_id))


@sandboxenv(name="riido")
class ShellEnvironment(SandboxEnvironment):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.shell = shell
        # Inspect lets a sample go on after the machine has failed a command. It must not be scored then.
        self.fault: RiidoError | None = None

    @classmethod
    async def sample_init(
        cls, task_name: str, config: BaseModel | str | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        return {"default": cls(await to_thread.run_sync(_open_shell, config, task_id_of(metadata)))}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: BaseModel | str | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        with CancelScope(shield=True):
            for environment in environments.values():
                await to_thread.run_sync(environment.as_type(cls).shell.close)

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        return ShellConfig(**config)

    def default_polling_interval(self) -> float:
        return 0.2

    def _failed(self, fault: RiidoError) -> SandboxUnavailableError:
        """The model may read this, so the message leaves out the host's paths."""
        self.fault = fault
        return SandboxUnavailableError(f"the machine could not run the command ({fault.code})")

    async def _run(self, argv: list[str], user: str | None, timeout: float, **options: Any) -> Outcome:
        if user not in _USERS:
            raise SandboxUserUnsupportedError(f"commands run as the user agent, and cannot run as {user}")
        try:
            outcome = await self.shell.run_async(argv, timeout=timeout, **options)
        except RiidoError as error:
            if error.code not in ("bad_command", "limit_exceeded"):
                raise self._failed(error) from error
            # The model may have written such a command.
            said = error.message.encode(errors="replace")
            return Outcome("exited", commands.CANNOT_RUN, b"", said, truncated=False, seconds=0)
        if outcome.ending == "killed":
            raise self._failed(Unavailable("tool_killed", "a command was killed from outside"))
        if outcome.ending == "wall_limit":
            printed = _text(outcome.stdout + outcome.stderr)
            raise SandboxTimeoutError(commands.why_ended(outcome, timeout), printed or None, reason="command")
        return outcome

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        seconds = min(timeout or limits.SECONDS.most, limits.SECONDS.most)
        most = min(SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE, limits.STREAM.most)
        async with at_most("riido", turns.places()) if concurrency else nullcontext():
            outcome = await self._run(
                cmd, user, seconds, stdin=input or b"", cwd=cwd, env=env, output_bytes=most
            )
        stdout, stderr = _text(outcome.stdout), _text(outcome.stderr)
        if outcome.truncated:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE_STR, stdout + stderr)
        if _was_not_permitted(outcome):
            raise PermissionError(errno.EACCES, stderr.strip())
        if outcome.exit_code is None:
            return ExecResult(False, KILLED[0], stdout, f"{stderr}\n{commands.why_ended(outcome, seconds)}\n")
        return ExecResult(outcome.succeeded, outcome.exit_code, stdout, stderr)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        argv = ["bash", "-c", _WRITE, "bash", posixpath.dirname(file) or ".", file]
        outcome = await self._run(argv, user, _FILE_SECONDS, stdin=contents, env=_PLAIN_MESSAGES)
        if not outcome.succeeded:
            raise _file_error(outcome, file)

    @overload
    async def read_file(self, file: str, text: Literal[True] = True, *, user: str | None = None) -> str: ...

    @overload
    async def read_file(self, file: str, text: Literal[False], *, user: str | None = None) -> bytes: ...

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        most = min(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE, limits.STREAM.most)
        argv = ["bash", "-c", _READ, "bash", str(most + 1), file]
        # An error's message must fit too.
        kept = max(most, _ROOM_FOR_MESSAGE)
        outcome = await self._run(argv, user, _FILE_SECONDS, env=_PLAIN_MESSAGES, output_bytes=kept)
        if not outcome.succeeded:
            raise _file_error(outcome, file)
        if outcome.truncated or len(outcome.stdout) > most:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return outcome.stdout.decode() if text else outcome.stdout
