"""The results file: a verdict a line, appended as each comes, so that a kill loses none."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from riido.batch import limits
from riido.core import files, journal, records
from riido.core.errors import Refusal
from riido.verify.verdict import Verdict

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
    )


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
            # Another program's file may also lack its last line end, and must stay as it is.
            starts_as_result = _START.startswith(line.data[: len(_START)])
            if line.is_torn and starts_as_result:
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

    def append(self, result: BatchResult) -> KeptResult:
        line = records.compact(result)
        start = self._journal.append(line, durable=False)
        return _kept(start, len(line), result)

    def set_aside(self, kept: Collection[KeptResult]) -> Path:
        """Copy verdicts that no longer answer any row to a file beside this one."""
        path = self._path.with_name(f"{self._path.name}.superseded")
        with closing(_writer(path)) as superseded:
            for each in kept:
                superseded.append(self._journal.read_at(each.start, each.size), durable=False)
            superseded.sync()
        return path

    def rewrite(self, kept: Iterable[KeptResult]) -> list[KeptResult]:
        """Replace the file, in one step, by these verdicts with their present line numbers."""
        written: list[KeptResult] = []

        def lines() -> Iterator[bytes]:
            at = 0
            for each in kept:
                line = records.compact(self.read(each).model_copy(update={"line": each.line}))
                written.append(each._replace(start=at, size=len(line)))
                at += len(line) + len(b"\n")
                yield line

        self._journal.rewrite(lines())
        return written
