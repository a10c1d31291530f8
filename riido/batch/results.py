"""The results file: a verdict a line, appended as each comes, so that a kill loses none."""

import fcntl
import os
from collections.abc import Collection, Iterable, Iterator
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from riido.batch import limits
from riido.core import files, records
from riido.core.errors import Refusal
from riido.verify.verdict import Verdict

# Keys are sorted, so this is how every line starts.
_START = b'{"cause":'


class Result(Verdict):
    instance_id: str
    model_name_or_path: str | None
    # The row's line in the predictions.
    line: int
    # Stands for the task's lock, the toolchain, the verifier and the patch.
    content: str
    # Whether the verdict was first reached for an identical row.
    reused: bool


class Kept(NamedTuple):
    """Enough of a result to resume and to count. The rest stays on disk."""

    start: int
    size: int
    instance_id: str
    model: str | None
    line: int
    content: str
    status: str
    reason: str
    cause: str | None


def _kept(start: int, size: int, of: Result) -> Kept:
    row = (of.instance_id, of.model_name_or_path, of.line)
    return Kept(start, size, *row, of.content, of.status, of.reason, of.cause)


class ResultsFile:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_file():
            raise Refusal("bad_path", f"{path} is not a regular file", "Name a file for the results.")
        self._path = files.make_folder(path.resolve().parent) / path.resolve().name
        self._file = self._claim()

    def _claim(self) -> FileIO:
        file = FileIO(self._path, "a+")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            file.close()
            raise Refusal("output_busy", f"another batch is writing {self._path}", "Wait for it.") from error
        return file

    def close(self) -> None:
        os.fsync(self._file.fileno())
        self._file.close()

    def existing(self) -> list[Kept]:
        """Read what an earlier run wrote, and drop a last line that a kill cut short."""
        limits.RESULTS.check(self._path.stat().st_size, self._path)
        found, at = [], 0
        with self._path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if not line.endswith(b"\n") and _START.startswith(line[: len(_START)]):
                    self._file.truncate(at)
                elif line.strip():
                    try:
                        found.append(_kept(at, len(line), records.parse(line, Result)))
                    except records.Invalid as error:
                        message = f"{self._path} exists, and its line {number} is not a batch's verdict"
                        raise Refusal("output_exists", message, "Name a new path.") from error
                at += len(line)
        return found

    def _lines(self, kept: Iterable[Kept]) -> Iterator[bytes]:
        return (os.pread(self._file.fileno(), each.size, each.start) for each in kept)

    def read(self, kept: Kept) -> Result:
        return records.parse(next(self._lines([kept])), Result)

    def append(self, result: Result) -> Kept:
        line, start = records.compact(result) + b"\n", self._file.seek(0, os.SEEK_END)
        with open(self._file.fileno(), "ab", closefd=False) as buffered:
            buffered.write(line)
        return _kept(start, len(line), result)

    def set_aside(self, kept: Collection[Kept]) -> Path:
        """Copy verdicts that no longer answer any row to a file beside this one."""
        path = self._path.with_name(f"{self._path.name}.superseded")
        with path.open("ab") as file:
            file.writelines(self._lines(kept))
        files.sync(path)
        return path

    def rewrite(self, kept: Iterable[Kept]) -> list[Kept]:
        """Replace the file, in one step, by these verdicts with their present line numbers."""
        written: list[Kept] = []

        def lines() -> Iterator[bytes]:
            at = 0
            for each in kept:
                line = records.compact(self.read(each).model_copy(update={"line": each.line})) + b"\n"
                written.append(each._replace(start=at, size=len(line)))
                at += len(line)
                yield line

        files.write_atomic(self._path, lines(), replace=True, mode=self._path.stat().st_mode & 0o777)
        self._file.close()
        self._file = self._claim()
        return written
