"""Printing. Results go to standard output; notes and progress go to standard error."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from riido.core import records
from riido.core.text import printable

__all__ = ["note", "printable", "progress", "show", "show_json", "show_table"]

_SECONDS_BETWEEN_LOG_LINES = 10


def show(text: str) -> None:
    sys.stdout.buffer.write(printable(text).encode() + b"\n")
    sys.stdout.buffer.flush()


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def show_json(value: object) -> None:
    sys.stdout.buffer.write(records.canonical(value))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, one line a row, which `grep` and `awk` can read too."""
    lines = [[" ".join(printable(str(cell)).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    show("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each step: a bar on a terminal, occasional lines in a log."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2) as bar:
            task = bar.add_task(escape(printable(label)), total=total)
            yield lambda: bar.advance(task)
        return
    started = logged = time.monotonic()
    done = 0

    def advance() -> None:
        nonlocal done, logged
        done += 1
        if (now := time.monotonic()) - logged > _SECONDS_BETWEEN_LOG_LINES and done < total:
            logged = now
            note(f"{label}: {done}/{total}, about {(now - started) / done * (total - done):.0f} s left")

    yield advance
