"""Run one test binary in a sandbox of its own, and read what the driver recorded."""

import os
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from riido import sandbox
from riido.core.errors import Unavailable
from riido.core.limits import MIB
from riido.core.text import excerpt
from riido.golang import command
from riido.golang.plan import Binary
from riido.golang.project import Project, Workspace
from riido.sandbox import Job, Limits, Mount, Outcome

# Only the pages that are written take memory. This holds a million or so results.
CHANNEL_BYTES = 256 * MIB
_DRIVER_FAILED = 3
_EVENT = struct.Struct("<cII")


class Results(NamedTuple):
    package: str
    outcome: Outcome
    begun: list[str]
    passed: list[str]
    skipped: list[str]
    # With what each logged.
    failed: dict[str, str]
    # Tests that had an error, whether or not they ended.
    erred: dict[str, str]
    # Whether every test had its turn.
    finished: bool
    changed_go_mod: bool

    def unfinished(self) -> list[str]:
        ended = {*self.passed, *self.skipped, *self.failed}
        return [name for name in self.begun if name not in ended]


def read_events(data: bytes) -> dict[bytes, list[tuple[str, str]]]:
    """Group the driver's events, each a name and a text, by kind (see driver/channel.go.txt)."""
    events: dict[bytes, list[tuple[str, str]]] = {kind.encode(): [] for kind in "RBEPSFMD"}
    at = 0
    while at + _EVENT.size <= len(data):
        kind, name_size, text_size = _EVENT.unpack_from(data, at)
        name_start = at + _EVENT.size
        at = name_start + name_size + text_size
        if kind not in events or at > len(data):
            break
        name, text = data[name_start : at - text_size], data[at - text_size : at]
        events[kind].append((name.decode(errors="replace"), text.decode(errors="replace")))
    return events


def _job(
    project: Project, workspace: Workspace, binary: Binary, program: Path, channel: int, limits: Limits
) -> Job:
    folder = binary.folder.removeprefix(command.SOURCE)
    target = f"/riido/{binary.package.rpartition('/')[2]}.test"
    mounts = [Mount(program, target), Mount(Path(f"{workspace.tree}{folder}"), "/riido/original")]
    # Tests may read other packages' files, load time zones, and call the go command.
    mounts += [Mount(project.toolchain.root, command.GOROOT), Mount(project.modules.path, command.GOMODCACHE)]
    mounts += [Mount(workspace.tree, command.SOURCE)] if folder else []
    env = command.ENVIRONMENT | {"GOCACHE": "/tmp/gocache", "HOME": "/tmp", "RIIDO_CHANNEL": str(channel)}
    # By default the race detector waits a second before it lets a program exit.
    env |= {"GORACE": "atexit_sleep_ms=0"} if project.race else {}
    # With no -test.timeout there is no timer, so Go itself reports a deadlock at once.
    # driver/hooks.go.txt restores these arguments after start-up.
    argv = [target, "-test.paniconexit0"]
    return Job(
        argv,
        mounts,
        env,
        binary.folder,
        limits,
        scratch=[binary.folder],
        pass_fds=[channel],
        host_programs=project.race,
    )


def run_tests(
    project: Project,
    workspace: Workspace,
    binary: Binary,
    program: Path,
    excluded: Iterable[str],
    limits: Limits,
) -> Results:
    names = b"".join(name.encode() + b"\0" for name in excluded)
    start = 8 + len(names)
    with open(
        os.memfd_create("results", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING), "r+b", buffering=0
    ) as channel:
        channel.write(start.to_bytes(8, "little") + names)
        channel.truncate(CHANNEL_BYTES)
        outcome = sandbox.run(_job(project, workspace, binary, program, channel.fileno(), limits))
        end = min(int.from_bytes(os.pread(channel.fileno(), 8, 0), "little"), CHANNEL_BYTES)
        events = read_events(os.pread(channel.fileno(), max(end - start, 0), start))
    # Before the driver is ready, code under test can panic or spin, but cannot choose an exit code.
    if not events[b"R"] and outcome.exit_code == _DRIVER_FAILED:
        raise Unavailable("no_sandbox", excerpt(outcome.stderr), "riido needs Linux 5.14 or later.")
    begun, passed, skipped = ([name for name, _ in events[kind]] for kind in (b"B", b"P", b"S"))
    return Results(
        binary.package,
        outcome,
        begun,
        passed,
        skipped,
        dict(events[b"F"]),
        dict(events[b"E"]),
        bool(events[b"D"]),
        bool(events[b"M"]),
    )
