"""Run an agent's commands in a checkout, each in a new sandbox."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from riido.core import cache
from riido.core.errors import Refusal, explain
from riido.core.system.threads import DaemonExecutor
from riido.sandbox import Outcome
from riido.shell import checkouts, jobs, secrets, task_go, warming
from riido.shell.limits import DEFAULT_OUTPUT_BYTES, DEFAULT_SECONDS
from riido.shell.running.commands import Command
from riido.shell.running.lending import Checkout
from riido.shell.running.ready import ReadyShell
from riido.task.checkout import checkout as check_out
from riido.task.loading import Task, load


@contextmanager
def _explaining() -> Iterator[None]:
    """An `OSError` of the host's would pass for one about the agent's files."""
    try:
        yield
    except OSError as error:
        raise explain(error) from error


def _command(
    argv: Sequence[str],
    stdin: bytes | str,
    cwd: str | os.PathLike[str] | None,
    env: Mapping[str, str] | None,
    timeout: float,
    output_bytes: int,
) -> Command:
    data = stdin.encode() if isinstance(stdin, str) else stdin
    return Command(argv, data, os.fspath(cwd or ""), env or {}, timeout, output_bytes)


class Shell:
    """A task's Go, offline, in one checkout. Any number of threads and coroutines may run commands.

    `task` is a shipped id, a folder or a loaded task. `folder` is a checkout of it. With no folder, the
    shell makes a checkout of its own, and removes it when it closes.
    """

    def __init__(self, task: Task | str | Path, folder: str | Path | None = None) -> None:
        self.task = task if isinstance(task, Task) else load(task)
        self._changed = threading.Condition()
        self._running = 0
        self._is_closed = False
        with _explaining(), ExitStack() as stack:
            if folder is None:
                self.folder = stack.enter_context(cache.scratch()).resolve() / "checkout"
                check_out(self.task, self.folder)
            else:
                self.folder = Path(os.path.realpath(folder))
                secrets.require_apart(self.task, self.folder)
                checkouts.require_repository(self.folder)
            go = task_go.of(self.task)
            common = jobs.common_job(self.task, go)
            warm = warming.of(self.task, go, common)
            checkout = Checkout(self.folder)
            checkouts.adopt(checkout, self.task.id, warm.path)
            name = checkout.name()
            kept = checkouts.kept_folders(name, warm.path)
            if folder is None:
                stack.callback(checkouts.discard, kept.path)
            mounts = [*common.mounts, *checkouts.mounts(checkout, kept.path, warm.path)]
            self.ready = ReadyShell(common._replace(mounts=mounts), checkout, name, kept.path)
            # These keep what is mounted from being trimmed.
            self._held = [go, warm, kept]
            cache.trim_when_due()
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """End the commands that still run, and let go of the cache."""
        with self._changed:
            was_closed, self._is_closed = self._is_closed, True
            self._changed.wait_for(lambda: not self._running)
        if not was_closed:
            self._cleanup.close()
            self._held.clear()

    @contextmanager
    def _counted(self) -> Iterator[None]:
        with self._changed:
            if self._is_closed:
                raise Refusal("shell_closed", f"the shell in {self.folder} is closed", "Open a new one.")
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _run(self, command: Command, cancelled: threading.Event) -> Outcome:
        with _explaining(), self._counted():
            return self.ready.run(command, lambda: self._is_closed or cancelled.is_set())

    def run(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes | str = b"",
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float = DEFAULT_SECONDS,
        output_bytes: int = DEFAULT_OUTPUT_BYTES,
    ) -> Outcome:
        """Run a program to its end. Whatever it does is in the outcome; only riido's own failures raise.

        `cwd` is a path in the sandbox, from the checkout. `env` adds to the shell's variables.
        """
        return self._run(_command(argv, stdin, cwd, env, timeout, output_bytes), threading.Event())

    async def run_async(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes | str = b"",
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float = DEFAULT_SECONDS,
        output_bytes: int = DEFAULT_OUTPUT_BYTES,
    ) -> Outcome:
        """The same, for asyncio. Cancelling it ends the command."""
        # Slow to import, and already loaded by whoever awaits this.
        import asyncio  # noqa: PLC0415

        command = _command(argv, stdin, cwd, env, timeout, output_bytes)
        cancelled = threading.Event()
        # The loop's own few threads would make commands wait for each other.
        with DaemonExecutor(1) as executor:
            running = asyncio.wrap_future(executor.submit(lambda: self._run(command, cancelled)))
            try:
                return await asyncio.shield(running)
            except asyncio.CancelledError:
                cancelled.set()
                await asyncio.wait([running])
                raise
