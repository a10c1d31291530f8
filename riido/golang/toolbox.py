"""A sandbox that stays open for Go's tools and riido's helper. Nothing that they build runs in it.

Starting a sandbox for each compiler call would cost a tenth of a verdict's time.
"""

import atexit
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from riido.core import cache, files
from riido.core.command_log import LoggedCommand
from riido.core.errors import Unavailable
from riido.core.limits import GIB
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
_helpers: dict[tuple[str, Path], cache.Entry] = {}
_idle: dict[tuple[str, Path, bool], list[tuple[Session, int]]] = {}
os.register_at_fork(after_in_child=_idle.clear)


class Overrun(Exception):
    """The source made a tool pass a limit, or crash the helper (`exited`)."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class _ToolResult(msgspec.Struct):
    code: int
    output: str


class _ToolAnswer(msgspec.Struct):
    tool: _ToolResult


@atexit.register
def _close_idle() -> None:
    for sessions in _idle.values():
        while sessions:
            sessions.pop()[0].close()


def _helper(toolchain: Toolchain, cache_root: Path) -> cache.Entry:
    held = _helpers.get((toolchain.identity, cache_root))
    if held is None or not held.is_intact():
        held = command.own_program(toolchain, Path(__file__).parent / "facts" / "program", ".")
        _helpers[toolchain.identity, cache_root] = held
    return held


def _early_end(outcome: Outcome) -> Exception:
    if outcome.ending == "killed" or outcome.exit_code not in (None, _GO_PANIC):
        return faults.ended_early("riido's Go helper", outcome)
    return Overrun(outcome.ending)


class Toolbox:
    """Thread-safe: each request waits for a turn, and then takes an idle session, or starts one."""

    def __init__(self, toolchain: Toolchain, *, host_programs: bool = False) -> None:
        self.toolchain = toolchain
        self._root = cache.root()
        self._host_programs = host_programs
        self._helper = _helper(toolchain, self._root)

    def inside(self, path: Path | str) -> str:
        """Where the tools see a path of the cache."""
        return "/cache" + str(path).removeprefix(str(self._root))

    def outside(self, path: str) -> Path:
        return self._root / path.removeprefix("/cache/")

    def _take(self, idle: list[tuple[Session, int]]) -> tuple[Session, int]:
        while True:
            try:
                session, served = idle.pop()
            except IndexError:
                break
            if session.is_alive() and served < _REQUESTS_A_SESSION:
                return session, served
            session.close()
        mounts = [Mount(self.toolchain.root, command.GOROOT), Mount(self._helper.path, "/riido")]
        for kind in "tasks", "modules":
            mounts.append(Mount(files.make_folder(self._root / kind), f"/cache/{kind}"))
        mounts.append(Mount(files.make_folder(self._root / cache.SCRATCH), "/cache/scratch", "shared"))
        env = {"GOGC": "400", "GOMEMLIMIT": "2GiB", "GOMAXPROCS": "1"}
        return Session(
            Job(["/riido/facts"], mounts, env, limits=LIMITS, host_programs=self._host_programs)
        ), 0

    @contextmanager
    def _asked(self, request: Mapping[str, object], logged: LoggedCommand) -> Iterator[tuple[Session, bytes]]:
        """Yield the answer, with the session that gave it."""
        idle = _idle.setdefault((self.toolchain.identity, self._root, self._host_programs), [])
        with Turn() as turn, logged:
            session, served = self._take(idle)
            try:
                answer = session.ask(msgspec.json.encode(request), turn)
                if isinstance(answer, Outcome):
                    logged.ending = answer.described
                    raise _early_end(answer)
                logged.ending = "answered"
                yield session, answer
            except BaseException:
                session.close()
                raise
            idle.append((session, served + 1))

    def ask(self, request: Mapping[str, object]) -> bytes:
        logged = LoggedCommand(_log, "open sandbox", ["facts", *request])
        with self._asked(request, logged) as (_, answer):
            return answer

    def run(self, argv: Sequence[str], folder: str, threads: int) -> str | None:
        """Run one of Go's tools, and return its complaint if it fails."""
        # The tools are short-lived, so collecting garbage pays only when memory runs short.
        env = ["GOGC=off", "GOMEMLIMIT=1GiB", f"GOMAXPROCS={threads}", f"GOROOT={command.GOROOT}"]
        env += ["PATH=/usr/bin:/bin"] * self._host_programs
        logged = LoggedCommand(_log, "open sandbox", argv)
        with self._asked({"tool": {"argv": argv, "env": env, "dir": folder}}, logged) as (session, answer):
            result = msgspec.json.decode(answer, type=_ToolAnswer).tool
            logged.ending = f"exit {result.code}"
            if result.code:
                session.require_no_shortage(was_killed=result.code < 0)
        if result.code < 0:
            raise Unavailable("tool_killed", f"{argv[0]} was killed from outside", "Try again.")
        if result.code == 0:
            return None
        faults.require_sound_machine(LIMITS, host_programs=self._host_programs)
        return result.output or f"{argv[0]} failed"
