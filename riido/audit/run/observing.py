"""Call the sources in the sandbox. Each gets its inputs as lines of data, and answers line by line.

Nothing here reads an expected value. The sandbox holds one executable, and no other file of the audit.
"""

import fcntl
import os
import re
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from riido import sandbox
from riido.audit.formats import limits
from riido.audit.formats.dataset import Dataset, pairings
from riido.audit.formats.plan import AuditPlan
from riido.core import records
from riido.core.errors import Unavailable
from riido.core.limits import MIB
from riido.core.progress import Advance, ignore_step
from riido.core.threads import in_order, processors
from riido.sandbox import Job, Limits, Mount, Outcome

# The driver's timers end it with these signals.
_PROCESSOR_TIMER, _WALL_TIMER = 128 + 32, 128 + 34
_LEAST_START_SECONDS, _LEAST_WALL_SECONDS = 1, 5


class Stop(NamedTuple):
    """How a call ended that gave no answer. riido saw this itself, so no candidate can imitate it."""

    reason: str
    exit_code: int | None = None
    message: str | None = None

    def cell(self) -> bytes:
        fields = {"stopped": self.reason, "exit_code": self.exit_code, "message": self.message}
        return records.compact({name: value for name, value in fields.items() if value is not None})


Answer = bytes | Stop


def _wall_seconds(processor_seconds: float) -> float:
    """The floor keeps a busy machine from deciding a short limit."""
    return max(3 * processor_seconds, _LEAST_WALL_SECONDS)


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
    said = re.findall(r"(?m)^(?:fatal error|panic): .{,200}", outcome.stderr.decode(errors="replace"))
    return Stop("crashed", outcome.exit_code, re.sub("0x[0-9a-f]+", "0x?", said[-1]) if said else None)


def _serve(plan: AuditPlan, program: Path, function: int, inputs: int, calls: int) -> tuple[bytes, Outcome]:
    """Run one driver on the `calls` lines that are left, from where the descriptor `inputs` stands."""
    start, call = max(plan.timeout_seconds, _LEAST_START_SECONDS), plan.timeout_seconds
    # The driver times each call. These limits are for its start, and for a candidate that stops its timers.
    most = Limits(
        cpu_seconds=start + 2 * calls * call,
        wall_seconds=_wall_seconds(start) + 2 * calls * _wall_seconds(call),
        memory_bytes=plan.memory_mib * MIB,
        scratch_bytes=limits.ANSWERS.most + MIB,
    )
    with open(os.memfd_create("answers"), "rb") as answers:
        settings = (function, inputs, answers.fileno(), int(call * 1e9), int(_wall_seconds(call) * 1e9))
        argv, descriptors = ["/program", *map(str, settings)], (inputs, answers.fileno())
        outcome = sandbox.run(Job(argv, [Mount(program, "/program")], {}, "/tmp", most, pass_fds=descriptors))
        answers.seek(0)
        return answers.read(), outcome


def _try_start(plan: AuditPlan, program: Path) -> Stop | None:
    """The driver's timers begin after every `init`, so a run with no input shows first that those end."""
    with open(os.memfd_create("inputs"), "rb") as nothing:
        said, outcome = _serve(plan, program, 0, nothing.fileno(), calls=0)
    return None if said else _stop(outcome, plan)


def _ask(plan: AuditPlan, program: Path, function: int, lines: Sequence[bytes], place: str) -> list[Answer]:
    answers: list[Answer] = []
    offsets, size = [0, *accumulate(len(line) + 1 for line in lines)], 0
    with open(os.memfd_create("inputs", os.MFD_ALLOW_SEALING), "wb") as inputs:
        inputs.write(b"\n".join([*lines, b""]))
        inputs.flush()
        fcntl.fcntl(inputs, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE | fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW)
        while left := len(lines) - len(answers):
            os.lseek(inputs.fileno(), offsets[len(answers)], os.SEEK_SET)
            said, outcome = _serve(plan, program, function, inputs.fileno(), left)
            limits.ANSWERS.check(size := size + len(said), place)
            answers += said.split(b"\n", left + 1)[1:-1]
            if len(answers) < len(lines):
                answers.append(_stop(outcome, plan))
    return answers


def observe(
    plan: AuditPlan, dataset: Dataset, built: Path, advance: Advance = ignore_step
) -> list[list[Answer]]:
    """Answer each pair of `asked`, in a process of its own. After a stop, a new one takes the next case."""
    lines = {item.id: [case.input for case in item.cases] for item in dataset.properties}
    programs = [built / str(number) for number in range(len(plan.build.programs))]
    places = {
        source: (number, function)
        for number, program in enumerate(plan.build.programs)
        for function, source in enumerate(program.sources)
    }

    def answer(pair: tuple[str, str]) -> list[Answer]:
        (number, function), given = places[pair[0]], lines[pair[1]]
        if stop := failed_starts[number]:
            return [stop] * len(given)
        return _ask(plan, programs[number], function, given, f"the source {pair[0]!r}")

    failed_starts = list(in_order(lambda program: _try_start(plan, program), programs, processors()))
    answers = []
    for answered in in_order(answer, pairings(dataset.rows), processors()):
        answers.append(answered)
        advance()
    return answers
