"""One whole batch: read the predictions, resume, judge the rest, and count."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from riido.batch import cluster, local
from riido.batch.grading import Batch, task_ids
from riido.batch.predictions import read_predictions
from riido.batch.results import ResultsFile
from riido.batch.summary import BatchSummary, summarise
from riido.core.progress import Progress
from riido.core.shipped import RECIPES
from riido.core.system.threads import processors
from riido.golang.toolchain.releases import release_name


def run_batch(
    predictions: Path,
    out: Path,
    *,
    tasks: Path | None,
    jobs: int | None,
    scheduler: str | None,
    go: str | None,
    go_root: Path | None,
    note: Callable[[str], object],
    progress: Progress,
) -> BatchSummary:
    """With no `tasks`, rows name shipped tasks. With no `scheduler`, this machine judges them."""
    started = time.monotonic()
    folder = (tasks or RECIPES / "tasks").absolute()
    known = task_ids(folder)
    release = release_name(go) if go else None
    rows, bad = read_predictions(predictions)
    execute: local.Executor
    if scheduler:
        execute = partial(cluster.execute, address=scheduler, go=go, note=note)
    else:
        execute = partial(local.execute, jobs=jobs or processors(), go=go, go_root=go_root)
    with closing(ResultsFile(out)) as results:
        batch = Batch(rows, folder, results, release, go_root)
        batch.resume(note)
        resumed = len(batch.done)
        with progress("verifying", batch.remaining) as advance:
            for _ in batch.run(execute):
                advance()
    return summarise(
        list(batch.done.values()),
        bad + batch.bad,
        known,
        verified=batch.verified,
        resumed=resumed,
        seconds=time.monotonic() - started,
    )
