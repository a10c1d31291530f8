"""A sandbox that stays open for Go's tools and riido's helper. Nothing that they build runs in it.

Starting a sandbox for each compiler call would cost a tenth of a verdict's time. The helper, which is
facts/program, answers each line of JSON with one line, and starts the tools.
"""

import atexit
import base64
import json
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from riido import sandbox
from riido.core import cache, files, records
from riido.core.errors import Unavailable
from riido.core.limits import GIB
from riido.core.system.command_log import LoggedCommand
from riido.golang import command, faults
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Job, Limits, Mount, Outcome, Session
from riido.sandbox.job import Ending
from riido.sandbox.turns import Turn

_log = logging.getLogger(__name__)
# For each request.
LIMITS = Limits(300, 900, memory_bytes=4 * GIB, processes=8192, scratch_bytes=4 * GIB, output_bytes=GIB)
# The kernel's limit on processor time does not start again, so a session is retired before it nears it.
_REQUESTS_A_SESSION = 2000
_GO_PANIC = 2
_HELPER_SOURCE = Path(__file__).parent / "facts" / "program"


class Overrun(Exception):
    """The source made a tool pass a limit, or crash the helper (`exited`)."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


@dataclass
class _ToolResult:
    """The code is -1 if a signal ended the tool."""

    code: int
    output: str


class _UsedSession(NamedTuple):
    session: Session
    requests_served: int


# By the toolchain's identity and the cache's root.
_helpers: dict[tuple[str, Path], cache.Entry] = {}
# By the same, and by whether the session sees the host's programs. All toolboxes share them.
_idle: dict[tuple[str, Path, bool], list[_UsedSession]] = {}
os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def close_idle() -> None:
    """End every process, and close every descriptor, that is kept only for later jobs.

    Other threads may be at work: what they use stays, and a later job starts what it needs.
    """
    for sessions in list(_idle.values()):
        with suppress(IndexError):
            while True:
                sessions.pop().session.close()
    sandbox.close_idle()


def helper_program(toolchain: Toolchain, cache_root: Path) -> cache.Entry:
    """The folder that holds riido's Go helper, as the file `facts`."""
    held = _helpers.get((toolchain.identity, cache_root))
    if held is None or not held.is_intact():
        held = command.own_program(toolchain, _HELPER_SOURCE, ".", keeps_library=False)
        _helpers[toolchain.identity, cache_root] = held
    return held


def _early_end(outcome: Outcome) -> Exception:
    """Source can make the helper pass a limit or panic. Any other end is the machine's doing."""
    if outcome.ending == "killed" or outcome.exit_code not in (None, _GO_PANIC):
        return faults.ended_early("riido's Go helper", outcome)
    return Overrun(outcome.ending)


def _as_go_reads(data: bytes) -> str:
    return base64.b64encode(data).decode()


class Toolbox:
    """Thread-safe: each request waits for a turn, and then takes an idle session, or starts one."""

    def __init__(self, toolchain: Toolchain, *, host_programs: bool = False) -> None:
        self.toolchain = toolchain
        self._root = cache.root()
        self._host_programs = host_programs
        self._helper = helper_program(toolchain, self._root)

    def inside(self, path: Path | str) -> str:
        """Where the tools see a path of the cache."""
        return "/cache" + str(path).removeprefix(str(self._root))

    def _start(self) -> Session:
        mounts = [Mount(self.toolchain.root, command.GOROOT), Mount(self._helper.path, "/riido")]
        for kind in "tasks", "unpacked", cache.OBJECTS:
            folder = files.make_folder(self._root / kind)
            mounts.append(Mount(folder, self.inside(folder)))
        scratch = files.make_folder(self._root / cache.SCRATCH)
        mounts.append(Mount(scratch, self.inside(scratch), "shared"))
        env = {"GOGC": "400", "GOMEMLIMIT": "2GiB", "GOMAXPROCS": "1"}
        return Session(Job(["/riido/facts"], mounts, env, limits=LIMITS, host_programs=self._host_programs))

    def _take(self, idle: list[_UsedSession]) -> _UsedSession:
        while True:
            # Another thread may take the last one between a look at the list and the pop.
            try:
                used = idle.pop()
            except IndexError:
                return _UsedSession(self._start(), 0)
            if used.session.is_alive() and used.requests_served < _REQUESTS_A_SESSION:
                return used
            used.session.close()

    @contextmanager
    def _asked(self, request: Mapping[str, object], logged: LoggedCommand) -> Iterator[tuple[Session, bytes]]:
        """Yield the answer, with the session that gave it."""
        line = json.dumps(request, default=_as_go_reads).encode()
        idle = _idle.setdefault((self.toolchain.identity, self._root, self._host_programs), [])
        with Turn() as turn, logged:
            session, served = self._take(idle)
            try:
                answer = session.ask(line, turn)
                if isinstance(answer, Outcome):
                    logged.ending = answer.described
                    raise _early_end(answer)
                logged.ending = "answered"
                yield session, answer
            except BaseException:
                session.close()
                raise
            idle.append(_UsedSession(session, served + 1))

    def ask(self, request: Mapping[str, object]) -> bytes:
        """Send the helper a request, made of JSON's types and bytes. facts/program/main.go has the keys."""
        logged = LoggedCommand(_log, "open sandbox", ["facts", *request])
        with self._asked(request, logged) as (_, answer):
            return answer

    def run(self, argv: Sequence[str], threads: int) -> str | None:
        """Run one of Go's tools, and return its complaint if it fails."""
        # The tools are short-lived, so collecting garbage pays only when memory runs short.
        env = ["GOGC=off", "GOMEMLIMIT=1GiB", f"GOMAXPROCS={threads}", f"GOROOT={command.GOROOT}"]
        if self._host_programs:
            env.append("PATH=/usr/bin:/bin")
        logged = LoggedCommand(_log, "open sandbox", argv)
        with self._asked({"tool": {"argv": argv, "env": env, "dir": "/"}}, logged) as (session, answer):
            result = records.parse(answer, dict[str, _ToolResult])["tool"]
            logged.ending = f"exit {result.code}"
            if result.code == 0:
                return None
            session.require_no_shortage(was_killed=result.code < 0)
        if result.code < 0:
            raise Unavailable("tool_killed", f"{argv[0]} was killed from outside", "Try again.")
        faults.require_sound_machine(LIMITS, host_programs=self._host_programs)
        return result.output or f"{argv[0]} failed"
