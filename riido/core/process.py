"""The one way to run a trusted program. Untrusted code goes to `riido.sandbox`."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from riido.core import files, forks
from riido.core.errors import Unavailable, explain, is_of_machine
from riido.core.text import excerpt

_SIGNALS_OF_MACHINE = (signal.SIGKILL, signal.SIGXCPU, signal.SIGXFSZ)


def find_program(name: str) -> str | None:
    paths = (f"{folder}/{name}" for folder in os.get_exec_path() if os.path.isabs(folder))
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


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
    pipe = subprocess.PIPE
    try:
        with files.in_memory(stdin) as given, forks.postponed:
            child = subprocess.Popen(
                argv, env=env, cwd=cwd, stdin=given, stdout=pipe, stderr=pipe, umask=umask
            )
    except OSError as error:
        if is_of_machine(error):
            raise explain(error) from error
        message = f"cannot run {argv[0]}: {error.strerror} ({error.filename})"
        raise Unavailable("program_missing", message, "Run `riido doctor`.") from error
    with child:
        try:
            stdout, stderr = child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired as error:
            raise Unavailable("program_timeout", f"`{command}` did not end within {timeout} s") from error
        finally:
            child.kill()
    done = subprocess.CompletedProcess(argv, child.returncode, stdout, stderr)
    # Callers that check for themselves would read this as the program's answer.
    if -done.returncode in _SIGNALS_OF_MACHINE:
        message = f"`{command}` was ended by {signal.Signals(-done.returncode).name}"
        raise Unavailable(
            "tool_killed", message, "Check the machine's memory and `ulimit -a`, and try again."
        )
    if check and done.returncode:
        said = excerpt(done.stderr or done.stdout)
        raise Unavailable("program_failed", f"`{command}` exited with {done.returncode}: {said}")
    return done
