"""Judge candidates against one task."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from riido.core import forks
from riido.core.digests import tree_digest
from riido.core.errors import Refusal, Unavailable, explain, is_of_machine, out_of_memory
from riido.core.records.circumstance import since
from riido.core.text import printable
from riido.core.threads import processors
from riido.golang.build.project import Changes
from riido.golang.toolchain import releases
from riido.sandbox import turns
from riido.task.loading import Task, load
from riido.verify.candidate.scope import Sorted
from riido.verify.candidate_build import trial_of
from riido.verify.checks import allowances, inspection
from riido.verify.pipeline import Checks
from riido.verify.prepared_task import Workbench, require_scope
from riido.verify.rules import Ruling, Stop
from riido.verify.verdict import CHECKS, Bindings, Diagnostic, Verdict

_under_way: set[int] = set()


@contextmanager
def _share_of_processors() -> Iterator[int]:
    """A lone verdict uses every processor. Among many, tools waste less time with one each."""
    _under_way.add(threading.get_ident())
    try:
        yield max(1, processors() // len(_under_way))
    finally:
        _under_way.discard(threading.get_ident())


def _digest(changes: Changes) -> str:
    return tree_digest({name: b"-" if data is None else b"+" + data for name, data in changes.items()})


def _unknown(fault: Unavailable | OSError) -> Ruling:
    error = fault if isinstance(fault, Unavailable) else explain(fault)
    faults = (Diagnostic(message=printable(f"{error.message}. {error.remedy}".strip())),)
    return Ruling(
        check="pins", status="verifier_unknown", reason=error.code, cause="environment", diagnostics=faults
    )


class Verifier:
    """Open a task once, then verify any number of candidates, from any number of threads.

    `task` is a shipped id, a folder or a loaded task. `go` tries another release than the lock's.
    `wall_seconds` replaces the wall limit of each test binary, which can only ever give an unknown.
    With `plain`, the go command builds each candidate: slower, and a check on riido's own build.
    """

    def __init__(
        self,
        task: Task | str | Path,
        *,
        go: str | None = None,
        go_root: Path | None = None,
        wall_seconds: float | None = None,
        plain: bool = False,
    ) -> None:
        self.task = task if isinstance(task, Task) else load(task)
        self._release = releases.release_name(go or self.task.lock.recipe.toolchain)
        self._go_root, self._wall_seconds, self._plain = go_root, wall_seconds, plain
        self._checks: Checks | None = None
        self._opening = forks.ThreadLock()

    def _open(self) -> Checks:
        with self._opening:
            if self._checks is None or not self._checks.bench.project.is_intact():
                toolchain = releases.find(self._release, self._go_root)
                bench = Workbench(self.task, toolchain, self.task.lock.digests.source)
                self._checks = Checks(self.task, bench, plain=self._plain)
                if self._wall_seconds:
                    self._checks.bench.limits = bench.limits._replace(wall_seconds=self._wall_seconds)
            return self._checks

    def _judge(self, checks: Checks, changes: Changes, threads: int | None) -> Ruling:
        try:
            with _share_of_processors() as share:
                return checks.apply(changes, threads or share)
        except (Unavailable, OSError) as error:
            return _unknown(error)

    def _judge_and_blame(self, checks: Checks, changes: Changes, threads: int | None) -> Ruling:
        """If a tool fails, riido tries the reference. If that passes, a second failure is the candidate's."""
        ruling = self._judge(checks, changes, threads)
        if ruling.reason != "tool_failed":
            return ruling
        if self._judge(checks, checks.bench.reference.taken, threads).status != "accepted":
            return ruling
        again = self._judge(checks, changes, threads)
        return replace(again, check="build", cause="candidate") if again.reason == ruling.reason else again

    def verify(self, candidate: Path | bytes, *, threads: int | None = None) -> Verdict:
        """Judge a folder, a patch file or a patch's bytes. Bad input raises `Refusal`."""
        if not isinstance(candidate, bytes | Path):
            raise TypeError("a candidate is a pathlib.Path, or a patch as bytes")
        if isinstance(candidate, Path) and not os.path.exists(candidate):
            raise Refusal(
                "bad_path", f"the candidate {candidate} does not exist", "Name a folder or a patch."
            )
        started = time.time()
        bench = found = digest = None
        try:
            with turns.admitted():
                checks = self._open()
                bench = checks.bench
                found = bench.read(candidate)
                digest = _digest(found.taken)
                require_scope(found)
                ruling = self._judge_and_blame(checks, found.taken, threads)
        except Stop as stop:
            ruling = stop.ruling
        except MemoryError:
            ruling = _unknown(out_of_memory())
        except (Unavailable, OSError) as error:
            if bench and isinstance(error, OSError) and not is_of_machine(error):
                raise Refusal("unreadable", f"cannot read {error.filename}: {error.strerror}") from error
            ruling = _unknown(error)
        return self._verdict(ruling, bench, found, digest, started)

    async def verify_async(self, candidate: Path | bytes) -> Verdict:
        """The same, in one of the event loop's threads."""
        import asyncio

        return await asyncio.to_thread(self.verify, candidate)

    def require_base(self, folder: Path) -> None:
        """Refuse a folder that Go would not build as it does the task's source."""
        found = self._open().bench.read(folder)
        if names := [*found.taken, *found.forbidden, *found.opaque]:
            message = f"{folder} is not the source of {self.task.id}: {names[0]} differs"
            raise Refusal("base_mismatch", message, "Make one with `riido task checkout`.")

    def guard_findings(self, candidate: Path | bytes) -> list[Diagnostic]:
        """What the guard would find in a candidate if only the base's own uses were allowed."""
        bench = self._open().bench
        with trial_of(bench, bench.read(candidate).taken, processors()) as trial:
            if not any(inspection.findings(trial, trial.changes)):
                return []
            return list(dict.fromkeys(inspection.unallowed(trial, allowances.of_base(trial))))

    def _verdict(
        self,
        ruling: Ruling,
        bench: Workbench | None,
        found: Sorted | None,
        digest: str | None,
        started: float,
    ) -> Verdict:
        lock, at = self.task.lock, CHECKS.index(ruling.check)
        checks = dict.fromkeys(CHECKS[:at], "passed") | dict.fromkeys(CHECKS[at:], "not_run")
        checks[ruling.check] = {"accepted": "passed", "rejected": "failed"}.get(ruling.status, "unknown")
        if self.task.definition.format == "off":
            checks["format"] = "not_run"
        bound = {
            name: getattr(lock.digests, name)
            for name in ("prompt", "spec", "definition", "contract", "recipe")
        }
        return Verdict(
            task=self.task.id,
            status=ruling.status,
            reason=ruling.reason,
            cause=ruling.cause,
            terminal_passes=ruling.terminal_passes,
            checks=checks,  # type: ignore[arg-type]
            diagnostics=[*ruling.diagnostics],
            changed=[printable(name) for name in found.taken] if found else [],
            ignored=[printable(name) for name in found.ignored] if found else [],
            digests=Bindings(lock=self.task.lock_digest, candidate=digest, **bound),
            language=bench.language if bench else lock.recipe.language,
            toolchain=self._release,
            locked_toolchain=None if self._release == lock.recipe.toolchain else lock.recipe.toolchain,
            output=[*ruling.output],
            circumstance=since(started, bench.project.toolchain.identity if bench else None),
        )
