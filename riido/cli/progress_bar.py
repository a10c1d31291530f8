"""A progress bar on a terminal's standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from riido.core.progress import Advance
from riido.core.text import printable


@contextmanager
def shown(label: str, total: int) -> Iterator[Advance]:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2) as bar:
        task = bar.add_task(escape(printable(label)), total=total)
        yield lambda: bar.advance(task)
