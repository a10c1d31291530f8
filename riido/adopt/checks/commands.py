"""Run each `verify:` command in the sandbox, on a copy of the commit, with no network."""

import re
from collections.abc import Sequence
from pathlib import Path
from queue import SimpleQueue

from riido import sandbox
from riido.adopt.checks import judging, sandboxing
from riido.adopt.checks.commit_copy import CommitCopy
from riido.adopt.proposal import Check
from riido.adopt.snapshot import Snapshot
from riido.core import cache, records
from riido.core.errors import Unavailable
from riido.core.progress import Advance
from riido.core.system import threads

_LONGEST_ARGUMENT = 100_000
# How a JSON array starts, even a broken one. `[ -f x ]` and `[ "$a" ]` are shell text.
_JSON_ARRAY = re.compile(r"""\[("|'|\s+"[^"]*"\s*,|\s+"[^"$]*"\s*\]$|\s*\]$)""")
_RUN_BY_BASH_OR_SH = 'exec "$(command -v bash || echo /bin/sh)" -c -- "$1" verify'


def _argv(command: str) -> list[str] | None:
    """None for a broken JSON array."""
    if not _JSON_ARRAY.match(command):
        # Of several lines, each must pass.
        script = f"set -e\n{command}" if "\n" in command else command
        return ["/bin/sh", "-c", _RUN_BY_BASH_OR_SH, "sh", script]
    try:
        words = records.parse(command, list[str])
    except records.Invalid:
        return None
    if not words or any("\0" in word for word in words):
        return None
    # Through a shell, so that a missing program ends in exit 127 here too.
    return ["/bin/sh", "-c", 'exec "$@"', "verify", *words]


def _logged_as(command: str) -> list[str]:
    """Past the program's name, a command may spell out a secret."""
    program = re.match(r'(?:\[")?([\w./-]+)', command)
    return ["verify:", program[1], "..."] if program else ["verify:", "..."]


def _run(command: str, job: sandbox.Job, copy: CommitCopy) -> Check:
    if len(command.encode()) > _LONGEST_ARGUMENT:
        return judging.not_started(command, f"it is longer than {_LONGEST_ARGUMENT:,} bytes")
    argv = _argv(command)
    if argv is None:
        return judging.not_started(command, "it is not a valid JSON array of strings")
    try:
        mounts = [*copy.clean_mounts(), *job.mounts]
        outcome = sandbox.run(job._replace(argv=argv, mounts=mounts, logged_as=_logged_as(command)))
    except Unavailable as error:
        return judging.not_started(command, f"{error}. {error.remedy}".strip())
    return judging.judge(command, outcome)


class _Checker:
    """Runs one command at a time, and uses its copies again for the next."""

    def __init__(self, job: sandbox.Job, snapshot: Snapshot, base: str | None, folder: Path) -> None:
        self._job = job
        self._at_head = CommitCopy(snapshot.repository, snapshot.commit, folder / "head")
        self._at_base = CommitCopy(snapshot.repository, base, folder / "base") if base else None

    def check(self, command: str) -> Check:
        check = _run(command, self._job, self._at_head)
        if self._at_base is None or check.status != "passed":
            return check
        before = _run(command, self._job, self._at_base)
        return judging.against_base(check, before, self._at_base.commit)


def run_all(
    commands: Sequence[str],
    snapshot: Snapshot,
    base: str | None,
    settings: sandboxing.CheckSettings,
    jobs: int,
    advance: Advance,
) -> dict[str, Check]:
    jobs = min(jobs, len(commands), threads.processors())
    idle: SimpleQueue[_Checker] = SimpleQueue()

    def run(command: str) -> Check:
        checker = idle.get()
        try:
            return checker.check(command)
        finally:
            idle.put(checker)

    results = {}
    with cache.scratch() as folder:
        job = sandboxing.job_for(snapshot, settings, folder)
        for number in range(jobs):
            idle.put(_Checker(job, snapshot, base, folder / str(number)))
        for check in threads.as_completed(run, commands, jobs):
            results[check.command] = check
            advance()
    return results
