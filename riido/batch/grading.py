"""Run a file of predictions to its end, from wherever an earlier run stopped."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from riido.batch.local import Executor, Work
from riido.batch.predictions import BadRow, Row
from riido.batch.results import Kept, Result, ResultsFile
from riido.core import records
from riido.core.digests import key
from riido.core.errors import Refusal, RiidoError
from riido.core.shipped import code_digest
from riido.golang.toolchain import pins, releases
from riido.task.loading import DEFINITION_FILE, read_lock
from riido.verify.verdict import Verdict

# Rows are told apart by their place in this list, since an array may be all on one line.
Numbered = tuple[int, Row]


def task_ids(folder: Path) -> list[str]:
    if not folder.is_dir():
        raise Refusal("bad_path", f"{folder} is not a folder", "Name the folder that holds the tasks.")
    return [name for name in os.listdir(folder) if os.path.exists(f"{folder}/{name}/{DEFINITION_FILE}")]


def _task_key(folder: Path, go: str | None, go_root: Path | None) -> str | RiidoError:
    try:
        if not (folder / DEFINITION_FILE).exists():
            raise Refusal("unknown_task", f"there is no task at {folder}")
        lock = read_lock(folder)
        release = releases.release_name(go or lock.recipe.toolchain)
        toolchain = pins.pin_for(release) or releases.find(release, go_root).identity
    except RiidoError as error:
        return error
    return key(records.digest(lock), records.compact(toolchain), code_digest())


class Batch:
    """Invariants: each row ends with one verdict or one complaint. An unknown is never reused."""

    def __init__(
        self, rows: Sequence[Row], tasks: Path, results: ResultsFile, go: str | None, go_root: Path | None
    ) -> None:
        self._tasks, self._results = tasks, results
        self.bad: list[BadRow] = []
        self.done: dict[int, Kept] = {}
        self.verified = 0
        # Identical rows by their content, and those by task.
        self._groups: dict[str, list[Numbered]] = {}
        keys = {
            name: _task_key(tasks / name, go, go_root)
            for name in dict.fromkeys(row.instance_id for row in rows)
        }
        order = {name: index for index, name in enumerate(keys)}
        for number, row in sorted(enumerate(rows), key=lambda pair: order[pair[1].instance_id]):
            if isinstance(task := keys[row.instance_id], RiidoError):
                self._complain(row, task)
            else:
                self._groups.setdefault("blake3:" + key(task, row.patch), []).append((number, row))

    @property
    def remaining(self) -> int:
        return sum(number not in self.done for group in self._groups.values() for number, _ in group)

    def _complain(self, row: Row, error: RiidoError) -> None:
        self.bad.append(
            BadRow(
                line=row.line,
                code=error.code,
                message=error.message,
                instance_id=row.instance_id,
                model_name_or_path=row.model,
            )
        )

    def _in_order(self) -> None:
        numbers = sorted(self.done)
        self.done = dict(zip(numbers, self._results.rewrite(self.done[n] for n in numbers), strict=True))

    def resume(self, note: Callable[[str], object]) -> None:
        """Keep each earlier verdict that still answers a row."""
        unanswered: dict[tuple[str, str, str | None], list[Numbered]] = {}
        for content, group in self._groups.items():
            for number, row in reversed(group):
                unanswered.setdefault((content, row.instance_id, row.model), []).append((number, row))
        existing, superseded = self._results.existing(), []
        for kept in existing:
            rows = unanswered.get((kept.content, kept.instance_id, kept.model))
            if rows and kept.status != "verifier_unknown":
                number, row = rows.pop()
                self.done[number] = kept._replace(line=row.line)
            else:
                superseded.append(kept)
        if superseded:
            path = self._results.set_aside(superseded)
            note(f"moved {len(superseded)} earlier verdicts, unknown or of other content, to {path}")
            self._in_order()

    def _record(self, numbered: Numbered, content: str, verdict: Verdict, *, reused: bool) -> None:
        number, row = numbered
        fields = {name: getattr(verdict, name) for name in Verdict.model_fields}
        fields |= {"instance_id": row.instance_id, "model_name_or_path": row.model, "line": row.line}
        self.done[number] = self._results.append(Result(**fields, content=content, reused=reused))
        self.verified += not reused

    def _round(
        self,
        groups: Sequence[tuple[str, list[Numbered]]],
        execute: Executor,
        again: list[tuple[str, list[Numbered]]],
    ) -> Iterator[None]:
        firsts = (group[0][1] for _, group in groups)
        works = [Work(index, self._tasks / row.instance_id, row.patch) for index, row in enumerate(firsts)]
        for work, outcome in execute(works) if works else ():
            content, group = groups[work.number]
            for index, numbered in enumerate(group):
                if isinstance(outcome, RiidoError):
                    self._complain(numbered[1], outcome)
                elif index and outcome.status == "verifier_unknown":
                    again.append((content, [numbered]))
                    continue
                else:
                    self._record(numbered, content, outcome, reused=index > 0)
                yield

    def run(self, execute: Executor) -> Iterator[None]:
        """Yield once for each remaining row. At the end the file is in the order of the rows."""
        fresh = []
        for content, group in self._groups.items():
            waiting = [each for each in group if each[0] not in self.done]
            if len(waiting) == len(group):
                fresh.append((content, group))
            elif waiting:
                known = self._results.read(next(self.done[n] for n, _ in group if n in self.done))
                for numbered in waiting:
                    self._record(numbered, content, known, reused=True)
                    yield
        again: list[tuple[str, list[Numbered]]] = []
        yield from self._round(fresh, execute, again)
        yield from self._round(again, execute, [])
        self._in_order()
