"""Run one test binary in a sandbox of its own, and read what the driver recorded."""

import os
import struct
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from riido import sandbox
from riido.core.errors import Unavailable
from riido.core.limits import MIB
from riido.core.text import excerpt
from riido.golang import command
from riido.golang.build.plan import Binary
from riido.golang.build.project import Project, Workspace
from riido.sandbox import Job, Limits, Mount, Outcome, shortages

# Only the pages that are written take memory. This holds a million or so results.
CHANNEL_BYTES = 256 * MIB
_DRIVER_FAILED = 3
_EVENT = struct.Struct("<cII")


class Order(IntEnum):
    """How the code under test walks its small maps (see driver/walks.go.txt)."""

    FORWARD = 0
    BACKWARD = 1
    # The places in the code take turns, since two backward walks in a row would cancel out.
    ALTERNATING = 2
    RANDOM = 3


class Settings(NamedTuple):
    limits: Limits
    # The files, besides those named _test.go, whose code belongs to the tests.
    judges: Collection[str] = ()
    # The file, the first line and the last of each declaration that the candidate or the reference changes.
    changed_lines: Collection[tuple[str, int, int]] = ()
    excluded: Collection[str] = ()
    order: Order = Order.FORWARD
    # Whether TestMain is told of success although tests failed.
    forgives: bool = False


class Event(NamedTuple):
    kind: str
    name: str
    text: str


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
    # What was done to the things that the tests rely on, and to which (see driver/watch.go.txt).
    acts: set[tuple[str, str]]
    # For each kind of walk over a map, the top-level tests under way then. "" stands for none.
    walks: dict[str, set[str]]

    def unfinished(self) -> list[str]:
        ended = {*self.passed, *self.skipped, *self.failed}
        return [name for name in self.begun if name not in ended]


def read_events(data: bytes) -> Iterator[Event]:
    """See driver/channel.go.txt. An event that a crash cut short ends them."""
    at = 0
    while at + _EVENT.size <= len(data):
        kind, name_size, text_size = _EVENT.unpack_from(data, at)
        name_start = at + _EVENT.size
        at = name_start + name_size + text_size
        if kind not in b"RBEPSFMDAW" or at > len(data):
            break
        name, text = data[name_start : at - text_size], data[at - text_size : at]
        yield Event(kind.decode(), name.decode(errors="replace"), text.decode(errors="replace"))


def _walks(events: Iterable[Event]) -> dict[str, set[str]]:
    walks: dict[str, set[str]] = {}
    under_way: set[str] = set()
    for kind, name, _ in events:
        if kind == "W":
            walks.setdefault(name, set()).update(under_way or [""])
        elif kind == "B" and "/" not in name:
            under_way.add(name)
        elif kind in "PSF":
            under_way.discard(name)
    return walks


def _encoded(settings: Settings, workspace: Workspace, binary: Binary) -> bytes:
    """What `apply` in driver/channel.go.txt reads."""
    entries = [f"F{binary.folder.removeprefix(command.SOURCE)}", f"O{settings.order.value}"]
    entries += [f"X{name}" for name in settings.excluded]
    entries += [f"C{name}" for name in workspace.changes]
    entries += [f"J{name}" for name in settings.judges]
    entries += [f"N{first} {last} {command.SOURCE}/{name}" for name, first, last in settings.changed_lines]
    if settings.forgives:
        entries.append("L")
    return b"".join(entry.encode() + b"\0" for entry in entries)


def _job(
    project: Project, workspace: Workspace, binary: Binary, program: Path, channel: int, limits: Limits
) -> Job:
    folder = binary.folder.removeprefix(command.SOURCE)
    target = f"/riido/{binary.package.rpartition('/')[2]}.test"
    mounts = [Mount(program, target), Mount(workspace.tree, "/riido/original")]
    # Tests may read other packages' files, load time zones, and call the go command.
    mounts += [Mount(project.toolchain.root, command.GOROOT), Mount(project.modules.path, command.GOMODCACHE)]
    mounts += [Mount(workspace.tree, command.SOURCE)] if folder else []
    env = command.ENVIRONMENT | {"GOCACHE": "/tmp/gocache", "HOME": "/tmp", "RIIDO_CHANNEL": str(channel)}
    # By default the race detector waits a second before it lets a program exit.
    env |= {"GORACE": "atexit_sleep_ms=0"} if project.race else {}
    # With no -test.timeout there is no timer, so Go itself reports a deadlock at once.
    # driver/testing.go.txt restores these arguments after start-up.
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
    project: Project, workspace: Workspace, binary: Binary, program: Path, settings: Settings
) -> Results:
    given = _encoded(settings, workspace, binary)
    start, counters = 8 + len(given), shortages.counters()
    with open(
        os.memfd_create("results", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING), "r+b", buffering=0
    ) as channel:
        channel.write(start.to_bytes(8, "little") + given)
        channel.truncate(CHANNEL_BYTES)
        outcome = sandbox.run(_job(project, workspace, binary, program, channel.fileno(), settings.limits))
        end = min(int.from_bytes(os.pread(channel.fileno(), 8, 0), "little"), CHANNEL_BYTES)
        events = list(read_events(os.pread(channel.fileno(), max(end - start, 0), start)))
    of_kind: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for kind, name, text in events:
        of_kind[kind].append((name, text))
    # Before the driver is ready, code under test can panic or spin, but cannot choose an exit code.
    if not of_kind["R"] and outcome.exit_code == _DRIVER_FAILED:
        raise Unavailable("no_sandbox", excerpt(outcome.stderr), "riido needs Linux 5.14 or later.")
    # The sandbox looks for a shortage only after a failing exit code, which a forgiving run does not have.
    if of_kind["F"] and outcome.succeeded:
        shortages.require_none_since(counters)
        shortages.require_limits(settings.limits, host_programs=project.race)
    begun, passed, skipped = ([name for name, _ in of_kind[kind]] for kind in "BPS")
    return Results(
        binary.package,
        outcome,
        begun,
        passed,
        skipped,
        failed=dict(of_kind["F"]),
        erred=dict(of_kind["E"]),
        finished=bool(of_kind["D"]),
        changed_go_mod=bool(of_kind["M"]),
        acts=set(of_kind["A"]),
        walks=_walks(events),
    )
