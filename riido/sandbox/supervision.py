"""Start a sandbox, watch it, and see that nothing of it remains."""

import atexit
import json
import logging
import os
import select
import signal
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from io import FileIO

from riido.core import files, forks
from riido.core.limits import MIB
from riido.core.system import command_log
from riido.core.text import excerpt
from riido.sandbox import abandoning, allowances, bubblewrap, identity, installation, remedies, shortages
from riido.sandbox.job import KILLED, Ending, Job, Outcome
from riido.sandbox.lifetime import orphans, starting, watchdog
from riido.sandbox.metering import processes
from riido.sandbox.metering.meter import Meter, set_backstops
from riido.sandbox.turns import Turn

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS = 0.04
_SECONDS_BETWEEN_RARE_LOOKS = 0.25
_MOST_KEPT_OF_END = MIB


class _Capture:
    """The start and the end of a stream."""

    def __init__(self, most: int) -> None:
        self.kept = bytearray()
        self.truncated = False
        self._most = most

    def add(self, data: bytes) -> None:
        self.kept += data
        excess = len(self.kept) - self._most
        if excess > 0:
            middle = self._most - min(self._most // 2, _MOST_KEPT_OF_END)
            del self.kept[middle : middle + excess]
            self.truncated = True


def _pipe(stack: ExitStack) -> tuple[forks.Private, forks.Private]:
    reader, writer = forks.pipe()
    return stack.enter_context(closing(reader)), stack.enter_context(closing(writer))


def _gate(stack: ExitStack) -> FileIO:
    """A pipe whose reader is a writer too, so that riido's death does not open it."""
    with ExitStack() as ends:
        reader, _ = _pipe(ends)
        return stack.enter_context(FileIO(f"/proc/self/fd/{reader.fileno()}", "r+"))


def _write_all(pipe: forks.Private, data: bytes) -> None:
    with open(pipe.fileno(), "wb", closefd=False) as buffered:
        buffered.write(data)


def _end_group(process: starting.Process) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _lower_priority(pid: int, niceness: int) -> None:
    # Some containers refuse it, and the job is right without it.
    with suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, pid, os.nice(0) + niceness)


class Sandbox:
    """A started job. Closing `stack` ends whatever is left of it."""

    def __init__(self, stack: ExitStack, job: Job, stdin: int) -> None:
        if job.may_be_abandoned:
            abandoning.check()
        processes.require_own_proc()
        # Its refusals say more than those of the steps below would.
        allowances.here()
        parent = starting.parent(stack)
        namespace = stack.enter_context(identity.assume(job))
        after_bubblewrap = stack.enter_context(ExitStack())
        their_options, options = _pipe(stack)
        status, their_status = _pipe(stack)
        gate = _gate(stack)
        stdout, their_stdout = _pipe(stack)
        stderr, their_stderr = _pipe(stack)
        # Under root the program is not their owner, and could not open /dev/stdout by name.
        for stream in their_stdout, their_stderr:
            os.fchmod(stream.fileno(), 0o622)
        inherited = [*job.pass_fds, their_options.fileno(), gate.fileno(), their_status.fileno()]

        def hand_over(data: bytes) -> int:
            inherited.append(stack.enter_context(files.in_memory(data)))
            return inherited[-1]

        words = bubblewrap.options(job, hand_over)
        words += ["--block-fd", str(gate.fileno()), "--json-status-fd", str(their_status.fileno())]
        if namespace is None:
            words.append("--unshare-user")
        else:
            inherited.append(namespace)
            words += ["--userns", str(namespace)]
            if job.reads_as_caller:
                words += ["--cap-add", "CAP_DAC_READ_SEARCH"]

        self._job = job
        self.meter = Meter(job)
        self._counters = shortages.counters()
        self.stdout = _Capture(job.limits.output_bytes)
        self._stderr = _Capture(job.limits.output_bytes)
        self._report = _Capture(1 << 16)
        self._status = status.fileno()
        self._open = {stdout.fileno(): self.stdout, stderr.fileno(): self._stderr, self._status: self._report}
        self._first_process: int | None = None
        self.pid = 0
        # Options go by pipe: it keeps variables out of `ps`, and holds bubblewrap until it is watched.
        argv = [installation.program(), "--args", str(their_options.fileno()), "--", *job.argv]
        streams = stdin, their_stdout.fileno(), their_stderr.fileno()
        self.process = parent.start(stack, starting.Command(argv, streams, inherited, job.umask))
        stack.enter_context(watchdog.watching(-self.process.pid))
        stack.callback(_end_group, self.process)
        for end in their_options, their_status, their_stdout, their_stderr:
            end.close()
        shortages.make_room(self.process.pid)

        # A sandbox that fails this early is explained later, by what bubblewrap said.
        with suppress(BrokenPipeError, ProcessLookupError, json.JSONDecodeError):
            _write_all(options, b"".join(os.fsencode(word) + b"\0" for word in words))
            options.close()
            self.pid = self._read_first_pid()
            self._first_process = os.pidfd_open(self.pid)
            after_bubblewrap.callback(os.close, self._first_process)
            after_bubblewrap.callback(parent.collect, self._first_process)
            after_bubblewrap.callback(orphans.end, self._first_process)
            stack.enter_context(watchdog.watching(self.pid))
            stack.callback(orphans.end, self._first_process)
            set_backstops(self.pid, job.limits)
            if job.niceness:
                _lower_priority(self.pid, job.niceness)
            if job.on_start:
                job.on_start()
            gate.write(b"\n")

    def _read_first_pid(self) -> int:
        """The first line of bubblewrap's report names the first process in the sandbox."""
        while b"\n" not in self._report.kept:
            data = os.read(self._status, 4096)
            if not data:
                break
            self._report.add(data)
        first_line = self._report.kept.partition(b"\n")[0]
        return int(json.loads(first_line)["child-pid"])

    def restart(self) -> None:
        self.meter.restart(self.pid)
        self._counters = shortages.counters()

    def require_no_shortage(self, *, was_killed: bool) -> None:
        shortages.require_none_since(self._counters)
        # The kernel kills at a limit on processor time, which does not start again with a request.
        used = self.meter.cpu_seconds_in_all if was_killed else self.meter.cpu_seconds
        shortages.require_limits(
            self._job.limits, host_programs=self._job.host_programs, cpu_seconds_used=used
        )

    def watch(self, turn: Turn | None, *, until_line: bool = False) -> Ending | None:
        """Collect output until every writer is gone, or else until a whole line has come (None)."""
        ending: Ending | None = None
        first = self._first_process
        waiting = select.poll()
        for descriptor in self._open:
            waiting.register(descriptor, select.POLLIN)
        between_looks = _SECONDS_BETWEEN_RARE_LOOKS if self._job.is_one_of_many else _SECONDS_BETWEEN_LOOKS
        next_look = time.monotonic() + between_looks
        while self._open:
            for descriptor, _ in waiting.poll(between_looks * 1000):
                if data := os.read(descriptor, 1 << 16):
                    self._open[descriptor].add(data)
                else:
                    waiting.unregister(descriptor)
                    del self._open[descriptor]
            if first is None:
                continue
            if until_line and self.stdout.kept.endswith(b"\n"):
                return None
            # The status pipe closes when bubblewrap ends, which it does when the program does.
            if self._status in self._open and time.monotonic() >= next_look:
                next_look = time.monotonic() + between_looks
                if self._job.may_be_abandoned:
                    abandoning.check()
                is_ended = self._job.ended_by and self._job.ended_by.is_set()
                ending = "killed" if is_ended else self.meter.passed_limit(self.pid)
                if turn:
                    turn.report(is_asleep=self.meter.clock.is_asleep)
            if ending or self._status not in self._open:
                orphans.end(first)
                first = None
        return ending or "exited"

    def outcome(self, ending: Ending) -> Outcome:
        code = self.process.wait()
        if ending == "exited" and code < 0:
            ending = "killed"
        if code and ending in ("exited", "killed", "wall_limit") and not self._job.is_agent:
            self.require_no_shortage(was_killed=ending != "wall_limit" and code in KILLED)
            if ending == "wall_limit" and self.meter.was_starved:
                shortages.require_processor()
        # bubblewrap reports an exit code only for a program that it started, on a pipe of its own.
        if ending == "exited" and b'"exit-code"' not in self._report.kept:
            raise remedies.failure(excerpt(bytes(self._stderr.kept)))
        return Outcome(
            ending,
            exit_code=code if ending == "exited" else None,
            stdout=bytes(self.stdout.kept),
            stderr=bytes(self._stderr.kept),
            truncated=self.stdout.truncated or self._stderr.truncated,
            seconds=time.monotonic() - self.meter.clock.started,
        )


def run(job: Job) -> Outcome:
    """Run a job to its end, when it has its turn.

    Raises `Unavailable` if its program never started, or failed while the machine was short of something.
    """
    with (
        Turn(is_needed=not job.is_agent) as turn,
        command_log.LoggedCommand(_log, "sandbox", job.logged_as or job.argv) as logged,
        ExitStack() as stack,
    ):
        stdin = stack.enter_context(files.in_memory(job.stdin)) if job.stdin else subprocess.DEVNULL
        sandbox = Sandbox(stack, job, stdin)
        outcome = sandbox.outcome(sandbox.watch(turn) or "exited")
        logged.ending = outcome.described
        return outcome


def require_working() -> None:
    """Try a job, and raise `Unavailable` with the remedy if this machine cannot run one."""
    run(Job([os.path.realpath("/bin/sh"), "-c", ":"], host_programs=True))


@atexit.register
def close_idle() -> None:
    """Give up what is kept for later jobs, as far as no job uses it."""
    identity.close_idle()
    starting.close_idle()
    watchdog.stop_if_idle()


class Session:
    """A trusted program that stays in its sandbox and answers one line with one line.

    The limits on time start again with each request.
    """

    def __init__(self, job: Job) -> None:
        _log.debug("a sandbox stays open for %s", command_log.shown(job.logged_as or job.argv))
        with ExitStack() as stack:
            theirs, self._requests = _pipe(stack)
            self._sandbox = Sandbox(stack, job, theirs.fileno())
            theirs.close()
            self.close = stack.pop_all().close

    def is_alive(self) -> bool:
        return self._sandbox.process.poll() is None

    def require_no_shortage(self, *, was_killed: bool) -> None:
        """Raise `Unavailable` if the machine may be why the last answer tells of a failure."""
        self._sandbox.require_no_shortage(was_killed=was_killed)

    def ask(self, line: bytes, turn: Turn | None = None) -> bytes | Outcome:
        """Return the answer, or how the program ended without giving one."""
        self._sandbox.restart()
        with suppress(BrokenPipeError):
            _write_all(self._requests, line + b"\n")
        if ending := self._sandbox.watch(turn, until_line=True):
            return self._sandbox.outcome(ending)
        answer = bytes(self._sandbox.stdout.kept)
        self._sandbox.stdout.kept.clear()
        return answer
