"""The second rung: run each `verify:` command in the sandbox, on a copy of the commit, with no network."""

import os
import re
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event
from typing import NamedTuple

from riido import sandbox
from riido.adopt import limits
from riido.adopt.checks import copies, vacuity
from riido.adopt.checks.host_tools import Userland
from riido.adopt.proposal import Check
from riido.adopt.snapshot import Snapshot
from riido.core import cache, files, records
from riido.core.errors import Unavailable
from riido.core.progress import Advance
from riido.core.text import excerpt

_NOT_EXECUTABLE, _NOT_FOUND = 126, 127
_LONGEST_ARGUMENT = 100_000
# Only hints: what a command prints cannot turn its failure into something milder.
_HINTS = {
    "node_modules/[.](vite|cache)": "it needs a folder in node_modules: run it once in your shell first",
    "Read-only file system|EROFS": "it tried to change a tool or a dependency folder",
    "GOPROXY=off|Network is unreachable|Could not resolve host|name resolution|EAI_AGAIN|ENOTCACHED"
    "|offline mode": "it may need the network, or a dependency that is not installed",
}


class Settings(NamedTuple):
    seconds: float = 600
    paths: Sequence[Path] = ()
    variables: Sequence[str] = ()


def _argv(command: str) -> list[str] | None:
    """None for a broken JSON array. `[ -f x ]` is shell text."""
    if not re.match(r"""\[("|'|\s+"[^"]*"\s*,|\s+"[^"$]*"\s*\]$|\s*\]$)""", command):
        # Of several lines, each must pass.
        script = "set -e\n" * ("\n" in command) + command
        return ["/bin/sh", "-c", 'exec "$(command -v bash || echo /bin/sh)" -c -- "$1" verify', "sh", script]
    try:
        words = records.parse(command, list[str])
    except records.Invalid:
        return None
    return ["/bin/sh", "-c", 'exec "$@"', "verify", *words] if words and "\0" not in "".join(words) else None


def judge(command: str, outcome: sandbox.Outcome) -> Check:
    said = (outcome.stdout + b"\n" + outcome.stderr).decode(errors="replace")
    code, output = outcome.exit_code, excerpt(said)
    if code is None:
        return Check(
            command=command,
            status="could_not_run",
            reason=f"it was stopped ({outcome.ending})",
            exit_code=None,
            output=output,
        )
    if code in (_NOT_EXECUTABLE, _NOT_FOUND):
        last = excerpt(said.strip().rpartition("\n")[2], 200) or "a program is missing or not executable"
        return Check(
            command=command,
            status="could_not_run",
            reason=f"{last} (exit {code})",
            exit_code=code,
            output=output,
        )
    idle = vacuity.no_test_ran(said)
    if code == 0:
        return Check(
            command=command,
            status="vacuous" if idle else "passed",
            reason=idle or "exit 0",
            exit_code=code,
            output=output,
        )
    hint = next((hint for pattern, hint in _HINTS.items() if re.search(pattern, said)), idle)
    return Check(
        command=command,
        status="failed",
        reason=f"exit {code}" + f"; {hint}" * bool(hint),
        exit_code=code,
        output=output,
    )


def _run(command: str, job: sandbox.Job, copy: copies.Copy) -> Check:
    if len(command.encode()) > _LONGEST_ARGUMENT:
        return Check(
            command=command, status="could_not_run", reason=f"it is longer than {_LONGEST_ARGUMENT:,} bytes"
        )
    if (argv := _argv(command)) is None:
        return Check(
            command=command, status="could_not_run", reason="it is not a valid JSON array of strings"
        )
    # Past the program's name, a command may spell out a secret.
    program = re.match(r'(?:\[")?([\w./-]+)', command)
    logged_as = ["verify:", program[1], "..."] if program else ["verify:", "..."]
    job = job._replace(argv=argv, mounts=[*copy.mounts(), *job.mounts], logged_as=logged_as)
    try:
        return judge(command, sandbox.run(job))
    except Unavailable as error:
        return Check(command=command, status="could_not_run", reason=f"{error}. {error.remedy}".strip())


def _against_base(check: Check, before: Check, base: str) -> Check:
    if before.status == "passed":
        return check.model_copy(
            update={"status": "vacuous", "reason": f"it passes at the base {base[:12]} too"}
        )
    there = before.status.replace("_", " ")
    return check.model_copy(update={"reason": f"exit 0; at the base {base[:12]}: {there} ({before.reason})"})


def _job(snapshot: Snapshot, settings: Settings, folder: Path) -> sandbox.Job:
    user = Userland(snapshot.repository, settings.paths, settings.variables)
    files.write_new(folder / "nothing", b"")
    uses_go = any(name.endswith(".go") for name in snapshot.files)
    go_cache = copies.go_cache(user.go_cache if uses_go else None, folder / "go")
    return sandbox.Job(
        argv=(),
        mounts=[*user.mounts(folder / "nothing", files.make_folder(folder / "empty")), *go_cache],
        env={**user.env, "GOCACHE": copies.GO_CACHE},
        cwd=str(snapshot.repository),
        limits=sandbox.Limits(
            cpu_seconds=settings.seconds * 2 * (os.cpu_count() or 1),
            wall_seconds=settings.seconds,
            memory_bytes=limits.VERIFY_MEMORY.most,
            processes=4096,
            scratch_bytes=limits.VERIFY_SCRATCH.most,
        ),
        scratch=user.scratch,
        files=user.files,
        host_programs=True,
        reads_as_caller=True,
    )


def run_all(
    commands: Sequence[str],
    snapshot: Snapshot,
    base: str | None,
    settings: Settings,
    jobs: int,
    advance: Advance,
) -> dict[str, Check]:
    results: dict[str, Check] = {}
    waiting, stopping = SimpleQueue[str](), Event()
    for command in commands:
        waiting.put(command)

    def work(job: sandbox.Job, folder: Path) -> None:
        now = copies.Copy(snapshot.repository, snapshot.commit, folder / "now")
        then = copies.Copy(snapshot.repository, base or snapshot.commit, folder / "base")
        while not stopping.is_set():
            try:
                command = waiting.get_nowait()
            except Empty:
                return
            results[command] = check = _run(command, job, now)
            if base and check.status == "passed":
                results[command] = _against_base(check, _run(command, job, then), base)
            advance()

    workers = min(jobs, len(commands), len(os.sched_getaffinity(0)))
    # This pool does not wait for its threads, so an interrupt ends riido, and with it each sandbox.
    with cache.scratch() as folder, ThreadPool(workers) as pool:
        job = _job(snapshot, settings, folder)
        try:
            pool.starmap(work, [(job, folder / str(number)) for number in range(workers)], chunksize=1)
        finally:
            stopping.set()
    return results
