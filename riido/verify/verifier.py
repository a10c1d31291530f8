"""Judge candidates against one task."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from riido.core import forks
from riido.core.digests import tree_digest
from riido.core.errors import Refusal, Unavailable, explain, is_of_machine, out_of_memory
from riido.core.records.circumstance import since
from riido.core.system import linux
from riido.core.system.threads import processors
from riido.core.text import printable
from riido.golang import toolbox
from riido.golang.build.storage.trees import Changes
from riido.golang.testing.selection import Selection
from riido.golang.toolchain import releases
from riido.sandbox import budget, turns
from riido.task.loading import Task, load
from riido.verify.candidate.scope import SortedChanges
from riido.verify.candidate_build import open_build
from riido.verify.checks import allowances, guarding
from riido.verify.locking import fixes, protection
from riido.verify.pipeline import Pipeline, check_changes
from riido.verify.prepared_task import PreparedTask
from riido.verify.rules import CheckFailed, Ruling, machine_failed, rule_for
from riido.verify.service import require_candidate
from riido.verify.testing.suite import Demands
from riido.verify.testing.tally import tally
from riido.verify.verdict import Bindings, Diagnostic, Verdict

# What candidates built is kept for as long as their task is open, so it is opened again after this many.
_VERDICTS_AN_OPENING = 250

_under_way: set[int] = set()


@contextmanager
def _share_of_processors() -> Iterator[int]:
    """A lone verdict uses every processor. Among many, tools waste less time with one each."""
    own = budget.current.get()
    most = min(own.processors, processors()) if own else processors()
    _under_way.add(threading.get_ident())
    try:
        yield max(1, most // len(_under_way))
    finally:
        _under_way.discard(threading.get_ident())


def _digest(changes: Changes) -> str:
    return tree_digest({name: b"-" if data is None else b"+" + data for name, data in changes.items()})


def _machine_failed(fault: Unavailable | OSError) -> Ruling:
    error = fault if isinstance(fault, Unavailable) else explain(fault)
    return machine_failed(error.code, printable(f"{error.message}. {error.remedy}".strip()))


def _judge(pipeline: Pipeline, changes: Changes, threads: int | None, fail_fast: bool) -> Ruling:
    try:
        with _share_of_processors() as share:
            return pipeline.judge(changes, threads or share, fail_fast=fail_fast)
    except (Unavailable, OSError) as error:
        return _machine_failed(error)


def _judge_and_blame(pipeline: Pipeline, changes: Changes, threads: int | None, fail_fast: bool) -> Ruling:
    """If a tool fails, riido tries the reference. If that passes, a second failure is the candidate's."""
    ruling = _judge(pipeline, changes, threads, fail_fast)
    if ruling.rule.reason != "tool_failed":
        return ruling
    if not _judge(pipeline, pipeline.prepared.reference.taken, threads, fail_fast).is_accepted:
        return ruling
    again = _judge(pipeline, changes, threads, fail_fast)
    if again.rule.reason != "tool_failed":
        return again
    return Ruling(rule_for("build", "tool_failed"), again.diagnostics)


class Verifier:
    """Open a task once, then verify any number of candidates, from any number of threads.

    `task` is a shipped id, a folder or a loaded task. `go` tries another release than the lock's.
    `wall_seconds` replaces the wall limit of each test binary, which can only ever give an unknown.
    With `plain`, the go command builds each candidate: slower, and a check on riido's own build.
    With `fail_fast`, the tests stop at the first failure that decides the status.
    Call `close`, or use it in a `with` block.
    """

    def __init__(
        self,
        task: Task | str | Path,
        *,
        go: str | None = None,
        go_root: Path | None = None,
        wall_seconds: float | None = None,
        plain: bool = False,
        fail_fast: bool = False,
    ) -> None:
        self.task = task if isinstance(task, Task) else load(task)
        self._release = releases.release_name(go or self.task.lock.recipe.toolchain)
        self._go_root = go_root
        self._wall_seconds = wall_seconds
        self._plain = plain
        self._fail_fast = fail_fast
        self._pipeline: Pipeline | None = None
        self._uses = 0
        self._opening = forks.ThreadLock()

    def _new_pipeline(self) -> Pipeline:
        lock = self.task.lock
        toolchain = releases.find(self._release, self._go_root)
        prepared = PreparedTask(self.task, toolchain, lock.digests.source, lock.build, lock.special_files)
        # The first format does not say which tests call the go command.
        prepared.project.may_call_go = lock.schema == "riido.lock/1"
        if self._plain or lock.plain_because:
            prepared = prepared.on_plain_path()
        if self.task.definition.run == "required":
            prepared = prepared.running(Selection.holding(lock.required_tests))
        demands = Demands(lock.required_tests, lock.excluded_tests, lock.surroundings)
        protecting = lock.protection or protection.work_out(prepared, demands, self.task.lock_digest)
        prepared = prepared.with_support(protecting.support)
        to_fix = fixes.of_task(prepared, demands, lock, self.task.lock_digest)
        if self._wall_seconds:
            prepared.limits = prepared.limits._replace(wall_seconds=self._wall_seconds)
        return Pipeline(prepared, demands, protecting, to_fix)

    def _open(self) -> Pipeline:
        with self._opening:
            is_worn = self._uses >= _VERDICTS_AN_OPENING
            if self._pipeline is None or is_worn or not self._pipeline.prepared.project.is_intact():
                self._pipeline = self._new_pipeline()
                self._uses = 0
            self._uses += 1
            return self._pipeline

    def close(self) -> None:
        """Let go of every file and process that no verdict is using. A later call opens them again."""
        with self._opening:
            self._pipeline = None
        toolbox.close_idle()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def verify(
        self, candidate: Path | bytes, *, threads: int | None = None, fail_fast: bool = False
    ) -> Verdict:
        """Judge a folder, a patch file or a patch's bytes. Bad input raises `Refusal`."""
        require_candidate(candidate)
        fail_fast = fail_fast or self._fail_fast
        started = time.time()
        pipeline = found = digest = None
        try:
            linux.require()
            with turns.admitted():
                pipeline = self._open()
                found = pipeline.read(candidate)
                digest = _digest(found.taken)
                check_changes(found)
                ruling = _judge_and_blame(pipeline, found.taken, threads, fail_fast)
        except CheckFailed as failure:
            ruling = failure.ruling
        except MemoryError:
            ruling = _machine_failed(out_of_memory())
        except (Unavailable, OSError) as error:
            if pipeline and isinstance(error, OSError) and not is_of_machine(error):
                raise Refusal("unreadable", f"cannot read {error.filename}: {error.strerror}") from error
            ruling = _machine_failed(error)
        return self._verdict(ruling, pipeline, found, digest, started, fail_fast)

    async def verify_async(self, candidate: Path | bytes) -> Verdict:
        """The same, in one of the event loop's threads."""
        # Slow to import, and already loaded by whoever awaits this.
        import asyncio  # noqa: PLC0415

        return await asyncio.to_thread(self.verify, candidate)

    def require_base(self, folder: Path) -> None:
        """Refuse a folder that Go would not build as it does the task's source."""
        found = self._open().prepared.read(folder)
        if names := [*found.taken, *found.forbidden, *found.opaque]:
            message = f"{folder} is not the source of {self.task.id}: {names[0]} differs"
            raise Refusal("base_mismatch", message, "Make one with `riido task checkout`.")

    def guard_findings(self, candidate: Path | bytes) -> list[Diagnostic]:
        """What the guard would find in a candidate if only the base's own uses were allowed."""
        prepared = self._open().prepared
        with open_build(prepared, prepared.read(candidate).taken, processors()) as build:
            if not any(guarding.findings(build, build.changes)):
                return []
            return list(dict.fromkeys(guarding.unallowed(build, allowances.of_base(build))))

    def _verdict(
        self,
        ruling: Ruling,
        pipeline: Pipeline | None,
        found: SortedChanges | None,
        digest: str | None,
        started: float,
        fail_fast: bool,
    ) -> Verdict:
        lock = self.task.lock
        prepared = pipeline.prepared if pipeline else None
        must_fix = pipeline.fixes.must_fix if pipeline else lock.must_fix
        checks = ruling.check_results()
        if self.task.definition.format == "off":
            checks["format"] = "not_run"
        bindings = Bindings(
            lock=self.task.lock_digest,
            prompt=lock.digests.prompt,
            spec=lock.digests.spec,
            definition=lock.digests.definition,
            contract=lock.digests.contract,
            recipe=lock.digests.recipe,
            candidate=digest,
        )
        return Verdict(
            task=self.task.id,
            status=ruling.rule.status,
            reason=ruling.rule.reason,
            cause=ruling.rule.cause,
            terminal_passes=ruling.terminal_passes,
            tests=None if must_fix is None else tally(lock.required_tests, must_fix, ruling.runs),
            fail_fast=fail_fast,
            checks=checks,
            diagnostics=[*ruling.diagnostics],
            changed=[printable(name) for name in found.taken] if found else [],
            ignored=[printable(name) for name in found.ignored] if found else [],
            digests=bindings,
            language=prepared.language if prepared else lock.recipe.language,
            toolchain=self._release,
            locked_toolchain=None if self._release == lock.recipe.toolchain else lock.recipe.toolchain,
            output=[*ruling.output],
            circumstance=since(started, prepared.project.toolchain.identity if prepared else None),
        )
