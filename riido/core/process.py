"""The one way to run a trusted program. Untrusted code goes to `riido.sandbox`."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from riido.core.errors import Unavailable
from riido.core.text import excerpt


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
    try:
        done = subprocess.run(
            argv, env=env, cwd=cwd, input=stdin, capture_output=True, timeout=timeout, umask=umask
        )
    except OSError as error:
        message = f"cannot run {argv[0]}: {error.strerror} ({error.filename})"
        raise Unavailable("program_missing", message, "Run `riido doctor`.") from error
    except subprocess.TimeoutExpired as error:
        raise Unavailable("program_timeout", f"`{command}` did not end within {timeout} s") from error
    if check and done.returncode:
        said = excerpt(done.stderr or done.stdout)
        raise Unavailable("program_failed", f"`{command}` exited with {done.returncode}: {said}")
    return done
