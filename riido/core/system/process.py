"""The one way to run a trusted program. Untrusted code goes to `riido.sandbox`."""

import logging
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from riido.core import files, forks
from riido.core.errors import Unavailable, explain, is_of_machine
from riido.core.system.command_log import LoggedCommand
from riido.core.text import excerpt

_log = logging.getLogger(__name__)
_SIGNALS_OF_MACHINE = (signal.SIGKILL, signal.SIGXCPU, signal.SIGXFSZ, signal.SIGINT, signal.SIGTERM)


def is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def programs_on_path(name: str) -> Iterator[str]:
    for folder in os.get_exec_path():
        path = f"{folder}/{name}"
        if os.path.isabs(folder) and is_program(path):
            yield path


def find_program(name: str) -> str | None:
    return next(programs_on_path(name), None)


def _start(
    argv: Sequence[str | Path], env: Mapping[str, str] | None, cwd: Path | None, stdin: bytes, umask: int
) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    try:
        with files.in_memory(stdin) as given, forks.postponed:
            return subprocess.Popen(
                argv, env=env, cwd=cwd, stdin=given, stdout=pipe, stderr=pipe, umask=umask
            )
    except OSError as error:
        if is_of_machine(error):
            raise explain(error) from error
        message = f"cannot run {argv[0]}: {error.strerror} ({error.filename})"
        raise Unavailable("program_missing", message, "Run `riido doctor`.") from error


def run(
    argv: Sequence[str | Path],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: bytes = b"",
    check: bool = True,
    timeout: float | None = None,
    umask: int = -1,
) -> subprocess.CompletedProcess[bytes]:
    """Run quietly. A failure shows the command and what it said."""
    command = " ".join(map(str, argv))[:300]
    with LoggedCommand(_log, "host", argv) as logged, _start(argv, env, cwd, stdin, umask) as child:
        try:
            stdout, stderr = child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired as error:
            logged.ending = "wall_limit"
            raise Unavailable("program_timeout", f"`{command}` did not end within {timeout} s") from error
        finally:
            child.kill()
        code = child.returncode
        logged.ending = f"exit {code}" if code >= 0 else f"signal {-code}"
    # Callers that check for themselves would read this as the program's answer.
    if -code in _SIGNALS_OF_MACHINE:
        message = f"`{command}` was ended by {signal.Signals(-code).name}"
        remedy = "Check the machine's memory and `ulimit -a`, and try again."
        raise Unavailable("tool_killed", message, remedy)
    if check and code:
        raise Unavailable("program_failed", f"`{command}` exited with {code}: {excerpt(stderr or stdout)}")
    return subprocess.CompletedProcess(argv, code, stdout, stderr)
