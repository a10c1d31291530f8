"""One whole batch: read the predictions, resume, judge the rest, and count."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from riido.batch.grading import Batch
from riido.batch.on_server import ServerShelf
from riido.batch.predictions import read_predictions
from riido.batch.results import ResultsFile
from riido.batch.shelves import FolderShelf, Shelf
from riido.batch.summary import BatchSummary, summarise
from riido.batch.workers import cluster, processes
from riido.batch.workers.candidates import Executor, Settings
from riido.core.progress import Progress
from riido.golang.toolchain.releases import release_name


def run_batch(
    predictions: Path,
    out: Path,
    *,
    tasks: Path | None,
    jobs: int | None,
    workers: int | None,
    scheduler: str | None,
    server: str | None = None,
    settings: Settings,
    note: Callable[[str], object],
    progress: Progress,
) -> BatchSummary:
    """With no `tasks`, rows name shipped ones. With no `scheduler` or `server`, this machine judges them."""
    started = time.monotonic()
    if settings.go:
        settings = settings._replace(go=release_name(settings.go))
    shelf: Shelf
    execute: Executor
    if server:
        shelf = ServerShelf(server, tasks, jobs, settings)
        execute = shelf.execute
    elif scheduler:
        shelf = FolderShelf(tasks, settings)
        execute = partial(cluster.execute, address=scheduler, settings=settings, note=note)
    else:
        shelf = FolderShelf(tasks, settings)
        execute = partial(processes.execute, settings=settings, jobs=jobs, processes=workers, note=note)
    known = shelf.ids()
    rows, bad = read_predictions(predictions)
    with closing(ResultsFile(out)) as results:
        batch = Batch(rows, shelf, results, settings)
        batch.resume(note)
        resumed = len(batch.done)
        results.keep_bad_rows([])
        with progress("verifying", batch.remaining) as advance:
            for _ in batch.run(execute):
                advance()
        bad = shelf.explained(sorted(bad + batch.bad, key=lambda row: row.line))
        results.keep_bad_rows(bad)
    return summarise(
        [(rows[number], result) for number, result in batch.done.items()],
        bad,
        known,
        verified=batch.verified,
        resumed=resumed,
        seconds=time.monotonic() - started,
    )
