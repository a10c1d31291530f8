"""What to run in the sandbox, and how it ended."""

import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from riido.core.limits import GIB, MIB

NOBODY = 65534
# The exit codes of a program that SIGKILL or SIGTERM ended.
KILLED = (137, 143)
Ending = Literal["exited", "cpu_limit", "wall_limit", "memory_limit", "scratch_limit", "killed"]


class Mount(NamedTuple):
    """A host path, seen at `target`.

    `rw` is for untrusted writers: its growth counts as scratch space. `shared` is for Go's own
    tools, which may write to it from several sandboxes at once. Under root the sandbox runs as
    nobody, so an `ro` source must be readable by all (its parents need not be).
    """

    source: Path
    target: str
    mode: Literal["ro", "rw", "shared"] = "ro"


class Limits(NamedTuple):
    """Each limit covers all of the job's processes together. Threads count as processes."""

    cpu_seconds: float = 600
    wall_seconds: float = 1800
    memory_bytes: int = 2 * GIB
    processes: int = 1024
    scratch_bytes: int = GIB
    output_bytes: int = MIB


class Job(NamedTuple):
    argv: Sequence[str]
    mounts: Sequence[Mount] = ()
    env: Mapping[str, str] = {}
    cwd: str = "/"
    limits: Limits = Limits()
    # With no bytes, it is /dev/null.
    stdin: bytes = b""
    # Empty folders in memory, besides /tmp, each as large as the scratch limit.
    scratch: Sequence[str] = ()
    # Files that exist only inside the sandbox, and never on a disk.
    files: Mapping[str, bytes] = {}
    # Symbolic links that exist only there, with their targets.
    links: Mapping[str, str] = {}
    # Open descriptors that the program inherits under the same numbers.
    pass_fds: Sequence[int] = ()
    # Show the system's programs and libraries (/usr, /nix/store and the like), read-only.
    host_programs: bool = False
    # Share the caller's network, in place of a private loopback.
    network: bool = False
    # Let the program listen below port 1024 on its private loopback.
    low_ports: bool = False
    # Let the program make sandboxes of its own.
    nested: bool = False
    # Under root, let the program read mounted files that only root can read.
    reads_as_caller: bool = False
    # The user and group that the program sees. To the host, it is the same user whatever this is.
    user: int = NOBODY
    umask: int = 0o022
    # Called when the sandbox exists, just before the program may start.
    on_start: Callable[[], object] | None = None
    # Mostly waits for a service, so it takes no turn, and its wall limit is real time. Its outcome is
    # reported whatever the machine lacked, since it cannot be run again for nothing.
    is_agent: bool = False
    # Ends when whoever waits for it has left (see `abandoning`).
    may_be_abandoned: bool = False
    # Hundreds like it may run at once for many minutes, so each is measured less often.
    is_one_of_many: bool = False
    # Once this is set, the job is ended as `killed`.
    ended_by: threading.Event | None = None
    # Added to its nice value, so that other jobs get the processors first.
    niceness: int = 0
    # What the log shows in place of `argv`. Set it if a user wrote the arguments: they may hold a secret.
    logged_as: Sequence[str] = ()


class Outcome(NamedTuple):
    """`killed` means that the sandbox itself was killed from outside.

    `exit_code` is None unless the program `exited`; a signal N shows as 128 + N. Output past the
    limit loses its middle. By the time that there is an outcome, every process has ended.
    """

    ending: Ending
    exit_code: int | None
    stdout: bytes
    stderr: bytes
    truncated: bool
    seconds: float

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0

    @property
    def described(self) -> str:
        """The exit status, or else what ended the program."""
        return f"exit {self.exit_code}" if self.ending == "exited" else self.ending
