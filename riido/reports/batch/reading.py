"""Read the results of one or more batches, with one verdict in memory at a time."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from riido.batch import limits, scores
from riido.batch.predictions import BadRow
from riido.batch.results import BatchResult, is_cut_short, read_bad_rows
from riido.core import journal, records
from riido.core.errors import Refusal
from riido.core.text import first_few
from riido.reports.batch import verdicts
from riido.reports.batch.sealed import Withholding

MOST_VERDICTS = 10_000
# Characters of patches in one page. Its verdicts share them evenly, within the next two bounds.
_PAGE_CHARACTERS = 20_000_000
_FEWEST_CHARACTERS, _MOST_CHARACTERS = 2000, 1_000_000


class Selection(NamedTuple):
    """Which rows to report. An empty collection stands for all."""

    tasks: Collection[str] = ()
    models: Collection[str] = ()

    def has(self, task: str | None, model: str) -> bool:
        return (not self.tasks or task in self.tasks) and (not self.models or model in self.models)


class _Found(NamedTuple):
    path: Path
    line: int
    model: str
    result: BatchResult


class BatchResults:
    """The counts are of every selected verdict, and `shown` holds the first `MOST_VERDICTS` of them."""

    def __init__(self, paths: Sequence[Path], selection: Selection, withholding: Withholding) -> None:
        self._withholding = withholding
        self.paths = paths
        self.selection = selection
        self.samples: list[scores.Sample] = []
        self.statuses: Counter[str] = Counter()
        # By status and reason, and then by model.
        self.reasons: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self.shown: list[verdicts.VerdictView] = []
        self.bad_rows: list[tuple[Path, BadRow]] = []
        self._cut_short: set[Path] = set()
        self._locks: dict[str, set[str]] = defaultdict(set)
        self._read()

    def _unnamed(self, path: Path) -> str:
        """Some predictions name no model, and then each file stands for one."""
        return scores.UNNAMED if len(self.paths) == 1 else str(path)

    def _selected(self) -> Iterator[_Found]:
        for path in self.paths:
            for line in journal.read(path, limits.RESULTS):
                if not line.data.strip():
                    continue
                try:
                    result = records.parse(line.data, BatchResult)
                except records.Invalid as error:
                    if is_cut_short(line):
                        self._cut_short.add(path)
                        continue
                    why = records.complaint(error, BatchResult)
                    message = f"{path}, line {line.number}, is not a batch's verdict: {why}"
                    raise Refusal("invalid_file", message, "Name what `riido batch --out` wrote.") from error
                model = result.model_name_or_path or self._unnamed(path)
                if self.selection.has(result.instance_id, model):
                    yield _Found(path, line.number, model, result)

    @cached_property
    def _sealed(self) -> dict[str, bool]:
        """Of each task whose results say. It takes a pass of its own, which only older results need."""
        said: dict[str, bool] = {}
        for found in self._selected():
            task, sealed = found.result.instance_id, found.result.sealed
            if sealed is not None:
                said[task] = sealed or said.get(task, False)
        return said

    def _count(self) -> int:
        if self.selection.tasks or self.selection.models:
            return sum(1 for _ in self._selected())
        return sum(1 for path in self.paths for _ in journal.read(path, limits.RESULTS))

    def _read(self) -> None:
        share = _PAGE_CHARACTERS // max(1, self._count())
        characters = max(_FEWEST_CHARACTERS, min(share, _MOST_CHARACTERS))
        for path, line, model, whole in self._selected():
            result = self._withholding.of_result(whole, lambda task: self._sealed.get(task))
            self.samples.append(scores.of_verdict(model, result.instance_id, result.status, result.cause))
            self.statuses[result.status] += 1
            self.reasons[result.status, result.reason][model] += 1
            self._locks[result.instance_id].add(result.digests.lock)
            if len(self.shown) < MOST_VERDICTS:
                anchor, place = f"verdict{len(self.shown) + 1}", f"{path}, line {line}"
                self.shown.append(verdicts.view(result, model, anchor, place, characters))
        for path in self.paths:
            unnamed = self._unnamed(path)
            for row in read_bad_rows(path):
                if self.selection.has(row.instance_id, row.model_name_or_path or unnamed):
                    self.bad_rows.append((path, self._withholding.of_bad_row(row)))
                    self.samples += scores.of_bad_rows([row], unnamed)

    def warnings(self) -> list[str]:
        found = []
        for path in self.paths:
            if journal.is_locked(path):
                found.append(f"A batch is still writing {path}, so these scores are not final.")
            elif path in self._cut_short:
                found.append(f"The last line of {path} is cut short. Run its batch again to finish it.")
        if mixed := sorted(task for task, locks in self._locks.items() if len(locks) > 1):
            found.append(f"The verdicts of {first_few(mixed, 5)} come from different locks of the task.")
        if len(self.shown) < self.statuses.total():
            found.append(
                f"Scores and reasons count all {self.statuses.total():,} verdicts, and the first "
                f"{len(self.shown):,} are listed. Choose others with --task or --model."
            )
        return found + self._withholding.notices()
