"""Call the sources in the sandbox. Each gets its inputs as lines of data, and answers line by line.

Nothing here reads an expected value. The sandbox holds one executable, and no other file of the audit.
"""

import fcntl
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from riido import sandbox
from riido.audit.formats import limits
from riido.audit.formats.dataset import Dataset, Pairing, pairings
from riido.audit.formats.plan import AuditPlan
from riido.audit.programs import compiling
from riido.core import records
from riido.core.errors import Unavailable
from riido.core.limits import MIB
from riido.core.progress import Advance, ignore_step
from riido.core.system.threads import in_order, processors
from riido.sandbox import Job, Limits, Mount, Outcome

# The driver's timers end it with the signals 32 and 34.
_PROCESSOR_TIMER = 128 + 32
_WALL_TIMER = 128 + 34
_LEAST_START_SECONDS = 1
_LEAST_WALL_SECONDS = 5


class Stop(NamedTuple):
    """How a call ended that gave no answer. riido saw this itself, so no candidate can imitate it."""

    reason: str
    exit_code: int | None = None
    message: str | None = None

    def cell(self) -> bytes:
        fields = {"stopped": self.reason, "exit_code": self.exit_code, "message": self.message}
        return records.compact({name: value for name, value in fields.items() if value is not None})


Answer = bytes | Stop


class _Callee(NamedTuple):
    """Where a source is: its executable, and its number among that program's sources."""

    executable: Path
    function: int


def _wall_seconds(processor_seconds: float) -> float:
    """The floor keeps a busy machine from deciding a short limit."""
    return max(3 * processor_seconds, _LEAST_WALL_SECONDS)


def _crash_message(stderr: bytes) -> str | None:
    """The runtime's last word, without the addresses that differ from run to run."""
    said = re.findall(r"(?m)^(?:fatal error|panic): .{,200}", stderr.decode(errors="replace"))
    if not said:
        return None
    return re.sub("0x[0-9a-f]+", "0x?", said[-1])


def _stop(outcome: Outcome, plan: AuditPlan) -> Stop:
    if outcome.ending == "killed":
        raise Unavailable("sandbox_killed", "the sandbox was killed from outside", "Run it again.")
    if outcome.ending != "exited":
        return Stop(outcome.ending)
    if outcome.exit_code == _PROCESSOR_TIMER:
        return Stop("cpu_limit")
    # A candidate may exit with the timer's code, but not sooner than the timer would have.
    if outcome.exit_code == _WALL_TIMER and outcome.seconds >= _wall_seconds(plan.timeout_seconds):
        return Stop("wall_limit")
    return Stop("crashed", outcome.exit_code, _crash_message(outcome.stderr))


def _process_limits(plan: AuditPlan, calls: int) -> Limits:
    """The driver times each call. These are for its start, and for a candidate that stops its timers."""
    call = plan.timeout_seconds
    start = max(call, _LEAST_START_SECONDS)
    return Limits(
        cpu_seconds=start + 2 * calls * call,
        wall_seconds=_wall_seconds(start) + 2 * calls * _wall_seconds(call),
        memory_bytes=plan.memory_mib * MIB,
        scratch_bytes=limits.ANSWERS.most + MIB,
    )


@contextmanager
def _sealed_file(lines: Sequence[bytes]) -> Iterator[int]:
    """Yield the descriptor of a file that no candidate can change."""
    with open(os.memfd_create("inputs", os.MFD_ALLOW_SEALING), "wb") as file:
        file.write(b"\n".join([*lines, b""]))
        file.flush()
        fcntl.fcntl(file, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE | fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW)
        yield file.fileno()


def _run_driver(plan: AuditPlan, callee: _Callee, inputs: int, calls: int) -> tuple[bytes, Outcome]:
    """Run it on the `calls` lines that are left, from where the descriptor `inputs` stands."""
    processor_ns = int(plan.timeout_seconds * 1e9)
    wall_ns = int(_wall_seconds(plan.timeout_seconds) * 1e9)
    with open(os.memfd_create("answers"), "rb") as answers:
        settings = (callee.function, inputs, answers.fileno(), processor_ns, wall_ns)
        job = Job(
            ["/program", *map(str, settings)],
            [Mount(callee.executable, "/program")],
            {},
            "/tmp",
            _process_limits(plan, calls),
            pass_fds=(inputs, answers.fileno()),
        )
        outcome = sandbox.run(job)
        answers.seek(0)
        return answers.read(), outcome


def _try_start(plan: AuditPlan, executable: Path) -> Stop | None:
    """The driver's timers begin after every `init`, so a run with no input shows first that those end."""
    with _sealed_file([]) as nothing:
        said, outcome = _run_driver(plan, _Callee(executable, 0), nothing, calls=0)
    return None if said else _stop(outcome, plan)


def _ask(plan: AuditPlan, callee: _Callee, lines: Sequence[bytes], source: str) -> list[Answer]:
    answers: list[Answer] = []
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    size = 0
    with _sealed_file(lines) as inputs:
        while len(answers) < len(lines):
            left = len(lines) - len(answers)
            os.lseek(inputs, offsets[len(answers)], os.SEEK_SET)
            said, outcome = _run_driver(plan, callee, inputs, left)
            size += len(said)
            limits.ANSWERS.check(size, f"the source {source!r}")
            # The driver begins with an empty line. The last piece is unfinished, or more than was asked.
            answers += said.split(b"\n", left + 1)[1:-1]
            if len(answers) < len(lines):
                answers.append(_stop(outcome, plan))
    return answers


def observe(
    plan: AuditPlan, dataset: Dataset, built: Path, advance: Advance = ignore_step
) -> list[list[Answer]]:
    """Answer each pairing, in a process of its own. After a stop, a new one takes the next case."""
    cases = {item.id: item.cases for item in dataset.properties}
    executables = compiling.executables(plan.build, built)
    callees = {}
    for program, executable in zip(plan.build.programs, executables, strict=True):
        for function, source in enumerate(program.sources):
            callees[source] = _Callee(executable, function)
    starts = in_order(lambda executable: _try_start(plan, executable), executables, processors())
    stops_at_start = dict(zip(executables, starts, strict=True))

    def answer(pairing: Pairing) -> list[Answer]:
        callee = callees[pairing.source]
        lines = [case.input for case in cases[pairing.property]]
        if stop := stops_at_start[callee.executable]:
            return [stop] * len(lines)
        return _ask(plan, callee, lines, pairing.source)

    answers = []
    for answered in in_order(answer, pairings(dataset.rows), processors()):
        answers.append(answered)
        advance()
    return answers
