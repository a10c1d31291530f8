"""One whole batch: read the predictions, resume, judge the rest, and count."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from riido.batch import missing_tasks
from riido.batch.grading import Batch, task_ids
from riido.batch.predictions import read_predictions
from riido.batch.results import ResultsFile
from riido.batch.summary import BatchSummary, summarise
from riido.batch.workers import cluster, processes
from riido.batch.workers.candidates import Executor, Settings
from riido.core.progress import Progress
from riido.core.shipped import RECIPES
from riido.golang.toolchain.releases import release_name


def run_batch(
    predictions: Path,
    out: Path,
    *,
    tasks: Path | None,
    jobs: int | None,
    workers: int | None,
    scheduler: str | None,
    settings: Settings,
    note: Callable[[str], object],
    progress: Progress,
) -> BatchSummary:
    """With no `tasks`, rows name shipped tasks. With no `scheduler`, this machine judges them."""
    started = time.monotonic()
    folder = (tasks or RECIPES / "tasks").absolute()
    known = task_ids(folder)
    if settings.go:
        settings = settings._replace(go=release_name(settings.go))
    rows, bad = read_predictions(predictions)
    execute: Executor
    if scheduler:
        # A folder of this machine means nothing on another.
        theirs = settings._replace(go_root=None)
        execute = partial(cluster.execute, address=scheduler, settings=theirs, note=note)
    else:
        execute = partial(processes.execute, settings=settings, jobs=jobs, processes=workers, note=note)
    with closing(ResultsFile(out)) as results:
        batch = Batch(rows, folder, results, settings)
        batch.resume(note)
        resumed = len(batch.done)
        results.keep_bad_rows([])
        with progress("verifying", batch.remaining) as advance:
            for _ in batch.run(execute):
                advance()
        bad = missing_tasks.explained(sorted(bad + batch.bad, key=lambda row: row.line), folder)
        results.keep_bad_rows(bad)
    return summarise(
        [(rows[number], result) for number, result in batch.done.items()],
        bad,
        known,
        verified=batch.verified,
        resumed=resumed,
        seconds=time.monotonic() - started,
    )
