"""Start a sandbox, watch it, and see that nothing of it remains."""

import fcntl
import os
import select
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from io import FileIO

import msgspec

from riido.core.text import excerpt
from riido.sandbox import bubblewrap, identity
from riido.sandbox.job import Ending, Job, Outcome
from riido.sandbox.meter import Meter, set_backstops

_SECONDS_BETWEEN_LOOKS = 0.04


class _Capture:
    """The start and the end of a stream."""

    def __init__(self, most: int) -> None:
        self.kept = bytearray()
        self.truncated = False
        self._most = most

    def add(self, data: bytes) -> None:
        self.kept += data
        if (excess := len(self.kept) - self._most) > 0:
            middle = self._most - min(self._most // 2, 1 << 20)
            del self.kept[middle : middle + excess]
            self.truncated = True


def _pipe(stack: ExitStack) -> tuple[FileIO, FileIO]:
    reader, writer = os.pipe()
    return stack.enter_context(FileIO(reader, "r")), stack.enter_context(FileIO(writer, "w"))


def _memory_file(stack: ExitStack, data: bytes) -> int:
    descriptor = os.memfd_create("riido")
    stack.callback(os.close, descriptor)
    os.pwrite(descriptor, data, 0)
    return descriptor


def _kill_on_close(lifeline: FileIO, target: int) -> None:
    """Have the kernel kill `target` when riido's end of the pipe closes, however riido ends.

    bubblewrap's --die-with-parent alone misses a parent that dies while the sandbox is being set up.
    """
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, target)
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _end_all(first_process: int) -> None:
    """The first process of a PID namespace ends only after the kernel has ended all the others."""
    with suppress(ProcessLookupError):
        signal.pidfd_send_signal(first_process, signal.SIGKILL)
    waiting = select.poll()
    waiting.register(first_process, select.POLLIN)
    waiting.poll()


def _watch(streams: dict[int, _Capture], status: int, meter: Meter, pid: int, first: int | None) -> Ending:
    """Collect output until every writer is gone. `status` closes when bubblewrap ends with the program."""
    ending: Ending | None = None
    waiting, open_streams = select.poll(), {*streams}
    for descriptor in streams:
        waiting.register(descriptor, select.POLLIN)
    next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
    while open_streams:
        for descriptor, _ in waiting.poll(_SECONDS_BETWEEN_LOOKS * 1000):
            if data := os.read(descriptor, 1 << 16):
                streams[descriptor].add(data)
            else:
                waiting.unregister(descriptor)
                open_streams.remove(descriptor)
        if first is not None and status in open_streams and time.monotonic() >= next_look:
            next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            ending = meter.passed_limit(pid)
        if first is not None and (ending or status not in open_streams):
            _end_all(first)
            first = None
    return ending or "exited"


def run(job: Job) -> Outcome:
    """Run a job to its end. Raises `Unavailable` if its program never started."""
    with ExitStack() as stack:
        namespace = stack.enter_context(identity.assume(job))
        pipes = [_pipe(stack) for _ in range(6)]
        (their_options, options), (their_gate, gate), (lifeline, _) = pipes[:3]
        (status, their_status), (stdout, their_stdout), (stderr, their_stderr) = pipes[3:]
        inherited = [
            *job.pass_fds,
            *(end.fileno() for end in (their_options, their_gate, their_status, lifeline)),
        ]

        def hand_over(data: bytes) -> int:
            inherited.append(_memory_file(stack, data))
            return inherited[-1]

        words = bubblewrap.options(job, hand_over)
        words += ["--block-fd", str(their_gate.fileno()), "--json-status-fd", str(their_status.fileno())]
        words += ["--sync-fd", str(lifeline.fileno())]
        if namespace is None:
            words.append("--unshare-user")
        else:
            inherited.append(namespace)
            words += ["--userns", str(namespace), *["--cap-add", "CAP_DAC_READ_SEARCH"] * job.reads_as_caller]

        meter = Meter(job)
        # Options go by pipe: it keeps variables out of `ps`, and holds bubblewrap until the lifeline is set.
        process = subprocess.Popen(
            [bubblewrap.program(), "--args", str(their_options.fileno()), "--", *job.argv],
            stdin=_memory_file(stack, job.stdin),
            stdout=their_stdout,
            stderr=their_stderr,
            pass_fds=inherited,
            env={},
            cwd="/",
            umask=0o022,
            start_new_session=True,
        )
        stack.callback(process.wait)
        stack.callback(process.kill)
        _kill_on_close(lifeline, -process.pid)
        for end in their_options, their_gate, their_status, their_stdout, their_stderr:
            end.close()

        pid, first_process, report = 0, None, _Capture(1 << 16)
        # A sandbox that fails this early is explained below, by what bubblewrap said.
        with suppress(BrokenPipeError, ProcessLookupError, msgspec.DecodeError):
            with open(options.fileno(), "wb", closefd=False) as buffered:
                buffered.write(b"".join(os.fsencode(word) + b"\0" for word in words))
            options.close()
            while b"\n" not in report.kept and (data := status.read(4096)):
                report.add(data)
            pid = msgspec.json.decode(report.kept.partition(b"\n")[0])["child-pid"]
            first_process = os.pidfd_open(pid)
            stack.callback(os.close, first_process)
            stack.callback(_end_all, first_process)
            _kill_on_close(lifeline, pid)
            set_backstops(pid, job.limits)
            if job.on_start:
                job.on_start()
            gate.write(b"\n")

        out, err = _Capture(job.limits.output_bytes), _Capture(job.limits.output_bytes)
        streams = {stdout.fileno(): out, stderr.fileno(): err, status.fileno(): report}
        ending = _watch(streams, status.fileno(), meter, pid, first_process)
        code = process.wait()
    if ending == "exited" and code < 0:
        ending = "killed"
    # bubblewrap reports an exit code only for a program that it started, on a pipe that the program lacks.
    if ending == "exited" and b'"exit-code"' not in report.kept:
        raise bubblewrap.failure(excerpt(bytes(err.kept)))
    seconds = time.monotonic() - meter.started
    exit_code = code if ending == "exited" else None
    return Outcome(
        ending, exit_code, bytes(out.kept), bytes(err.kept), out.truncated or err.truncated, seconds
    )
