"""Printing. Results go to standard output; notes and progress go to standard error."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from riido.core.progress import Advance
from riido.core.text import printable

__all__ = ["note", "printable", "progress", "show", "show_json", "show_table"]

_SECONDS_BETWEEN_LOG_LINES = 10


def show(text: str) -> None:
    sys.stdout.buffer.write(printable(text).encode() + b"\n")
    sys.stdout.buffer.flush()


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def show_json(value: object) -> None:
    # pydantic is slow to import, and `riido task exec` does without it.
    from riido.core import records  # noqa: PLC0415

    sys.stdout.buffer.write(records.canonical(value))


def _on_one_line(cell: object) -> str:
    return " ".join(printable(str(cell)).split())


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, one line a row, which `grep` and `awk` can read too."""
    table = [list(map(_on_one_line, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(padded).rstrip())
    show("\n".join(lines))


@contextmanager
def progress(label: str, total: int) -> Iterator[Advance]:
    """Yield a function to call after each step: a bar on a terminal, occasional lines in a log."""
    if sys.stderr.isatty():
        # rich is slow to import, and only a terminal needs it.
        from riido.cli import progress_bar  # noqa: PLC0415

        with progress_bar.shown(label, total) as advance_bar:
            yield advance_bar
        return
    started = logged = time.monotonic()
    done = 0

    def advance() -> None:
        nonlocal done, logged
        done += 1
        now = time.monotonic()
        if now - logged > _SECONDS_BETWEEN_LOG_LINES and done < total:
            logged = now
            seconds_left = (now - started) / done * (total - done)
            note(f"{label}: {done}/{total}, about {seconds_left:.0f} s left")

    yield advance
