"""The results file: a verdict a line, appended as each comes, so that a kill loses none."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from riido.batch import limits
from riido.batch.predictions import BadRow, PredictionRow
from riido.batch.workers.candidates import EncodedVerdict
from riido.core import files, journal, records
from riido.core.errors import Refusal
from riido.verify.verdict import Verdict
from riido.verify.withholding import outcome_only

# Keys are sorted, so this is how every line starts.
_START = b'{"cause":'


class BatchResult(Verdict):
    instance_id: str
    model_name_or_path: str | None
    # The row's line in the predictions.
    line: int
    # Stands for the task's lock, the toolchain, the verifier and the patch.
    content: str
    # Whether the verdict was first reached for an identical row.
    reused: bool
    # The row's own, with each byte that is not UTF-8 spelled out. Absent if it is withheld, and from the
    # results of riido 0.1.0.
    patch: str | None = Field(default=None, exclude_if=lambda patch: patch is None)


def _with_patch(withheld: Sequence[str]) -> list[str]:
    """An accepted patch is as good as the reference, so none stays beside a withheld verdict."""
    return sorted({*withheld, "patch"})


def withheld_result(result: BatchResult) -> BatchResult:
    result = outcome_only(result)
    return result.model_copy(update={"patch": None, "withheld": _with_patch(result.withheld)})


class KeptResult(NamedTuple):
    """Enough of a result to resume and to count. The rest stays on disk."""

    # Where its line is in the file. The size leaves out the line end.
    start: int
    size: int
    instance_id: str
    model: str | None
    line: int
    content: str
    status: str
    reason: str
    cause: str | None
    fail_fast: bool
    is_withheld: bool = False
    sealed: bool | None = None


def _kept(start: int, size: int, result: BatchResult) -> KeptResult:
    return KeptResult(
        start=start,
        size=size,
        instance_id=result.instance_id,
        model=result.model_name_or_path,
        line=result.line,
        content=result.content,
        status=result.status,
        reason=result.reason,
        cause=result.cause,
        fail_fast=result.fail_fast,
        is_withheld=bool(result.withheld),
        sealed=result.sealed,
    )


def _line(
    row: PredictionRow, content: str, verdict: EncodedVerdict, reused: bool, sealed: bool | None
) -> bytes:
    """The canonical JSON of a `BatchResult`."""
    added: dict[str, object] = {
        "instance_id": row.instance_id,
        "model_name_or_path": row.model,
        "line": row.line,
        "content": content,
        "reused": reused,
    }
    if verdict.withheld:
        added["withheld"] = _with_patch(verdict.withheld)
    else:
        added["patch"] = row.patch.decode(errors="backslashreplace")
    if sealed is not None and "sealed" not in verdict.members:
        added["sealed"] = sealed
    members = verdict.members | {name: records.compact(value) for name, value in added.items()}
    return b"{%b}" % b",".join(b'"%b":%b' % (name.encode(), members[name]) for name in sorted(members))


def is_cut_short(line: journal.JournalLine) -> bool:
    """Another program's file may also lack its last line end, and must stay as it is."""
    return line.is_torn and _START.startswith(line.data[: len(_START)])


def bad_rows_path(results: Path) -> Path:
    """The rows without a verdict are kept beside the results, so that a report has the batch's scores."""
    real = results.resolve()
    return real.with_name(f"{real.name}.bad-rows")


def read_bad_rows(results: Path) -> list[BadRow]:
    path = bad_rows_path(results)
    if not path.exists():
        return []
    lines = journal.read(path, limits.RESULTS)
    return [records.decode(line.data, BadRow, f"{path}, line {line.number}") for line in lines]


def _writer(path: Path) -> journal.JournalWriter:
    busy = Refusal("output_busy", f"another batch is writing {path}", "Wait for it.")
    return journal.JournalWriter(path, busy=busy)


class ResultsFile:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_file():
            raise Refusal("bad_path", f"{path} is not a regular file", "Name a file for the results.")
        self._path = path.resolve()
        files.make_folder(self._path.parent)
        self._journal = _writer(self._path)

    def close(self) -> None:
        with closing(self._journal):
            self._journal.sync()

    def existing(self) -> list[KeptResult]:
        """Read what an earlier run wrote, and drop a last line that a kill cut short."""
        found = []
        for line in journal.read(self._path, limits.RESULTS):
            if is_cut_short(line):
                self._journal.drop(line)
            elif line.data.strip():
                try:
                    result = records.parse(line.data, BatchResult)
                except records.Invalid as error:
                    message = f"{self._path} exists, and its line {line.number} is not a batch's verdict"
                    raise Refusal("output_exists", message, "Name a new path.") from error
                found.append(_kept(line.start, len(line.data), result))
        return found

    def read(self, kept: KeptResult) -> BatchResult:
        return records.parse(self._journal.read_at(kept.start, kept.size), BatchResult)

    def append(
        self, row: PredictionRow, content: str, verdict: EncodedVerdict, *, reused: bool, sealed: bool | None
    ) -> KeptResult:
        """`sealed` is what the batch knows of the row's task."""
        line = _line(row, content, verdict, reused, sealed)
        return KeptResult(
            start=self._journal.append(line, durable=False),
            size=len(line),
            instance_id=row.instance_id,
            model=row.model,
            line=row.line,
            content=content,
            status=verdict.status,
            reason=verdict.reason,
            cause=verdict.cause,
            fail_fast=verdict.fail_fast,
            is_withheld=bool(verdict.withheld),
            sealed=sealed,
        )

    def withhold(self, kept: KeptResult) -> KeptResult:
        """Append the result again, withheld. The whole one stays until the file is rewritten."""
        result = withheld_result(self.read(kept))
        line = records.compact(result)
        return _kept(self._journal.append(line, durable=False), len(line), result)

    def set_aside(self, kept: Collection[KeptResult]) -> Path:
        """Copy verdicts that no longer answer any row to a file beside this one."""
        path = self._path.with_name(f"{self._path.name}.superseded")
        with closing(_writer(path)) as superseded:
            for each in kept:
                superseded.append(self._journal.read_at(each.start, each.size), durable=False)
            superseded.sync()
        return path

    def keep_bad_rows(self, bad: Collection[BadRow]) -> None:
        """They replace those of an earlier run."""
        if bad:
            journal.write(bad_rows_path(self._path), map(records.compact, bad), replace=True)
        else:
            bad_rows_path(self._path).unlink(missing_ok=True)

    def _with_line_number(self, kept: KeptResult, number: int) -> bytes:
        if kept.line == number:
            return self._journal.read_at(kept.start, kept.size)
        return records.compact(self.read(kept).model_copy(update={"line": number}))

    def rewrite(self, kept: Sequence[KeptResult], line_numbers: Sequence[int]) -> list[KeptResult]:
        """Replace the file, in one step, by these verdicts with the lines that their rows now have."""
        written: list[KeptResult] = []

        def lines() -> Iterator[bytes]:
            at = 0
            for each, number in zip(kept, line_numbers, strict=True):
                line = self._with_line_number(each, number)
                written.append(each._replace(start=at, size=len(line), line=number))
                at += len(line) + len(b"\n")
                yield line

        self._journal.rewrite(lines())
        return written
