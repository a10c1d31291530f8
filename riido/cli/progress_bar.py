"""A progress bar on a terminal's standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from riido.core.progress import Advance
from riido.core.text import printable


@contextmanager
def shown(label: str, total: int) -> Iterator[Advance]:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2) as bar:
        task = bar.add_task(escape(printable(label)), total=total)
        yield lambda: bar.advance(task)


@contextmanager
def with_words() -> Iterator[Callable[[int, int, str], None]]:
    """Yield a function that draws the bar, given the steps done, their total and the words beside it."""
    columns = BarColumn(bar_width=20), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("")

        def draw(done: int, total: int, words: str) -> None:
            bar.update(task, completed=done, total=total, description=words, refresh=True)

        yield draw
