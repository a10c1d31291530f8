"""Python's processor time for a verdict, and from that the cores that one controller can feed."""

import json
import os
import pickle
import resource
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import finish, report
from benchmarks.subjects import JOBS, shipped
from riido.batch.grading import Batch
from riido.batch.predictions import read_predictions
from riido.batch.results import ResultsFile
from riido.batch.running import run_batch
from riido.batch.shelves import FolderShelf
from riido.batch.workers.candidates import Settings, encode
from riido.batch.workers.processes import JOBS_A_PROCESS
from riido.core.progress import no_progress
from riido.verify.verdict import RequiredResults, ResultGroup
from riido.verify.verifier import Verifier

FEW, MANY = 4, 28
LARGE_TESTS, LARGE_VERDICTS = 20_000, 100


class Cost(NamedTuple):
    """Seconds of processor time."""

    own: float
    children: float


def spent():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(time.process_time(), children.ru_utime + children.ru_stime)


def new_predictions(subject, folder, count):
    path = folder / os.urandom(4).hex()
    patches = [subject.patch(text).decode() for text in subject.new_texts(count)]
    rows = [{"instance_id": subject.task.id, "model_patch": patch} for patch in patches]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def batch_cost(subject, folder, count, workers):
    predictions = new_predictions(subject, folder, count)
    before = spent()
    summary = run_batch(
        predictions,
        predictions.with_suffix(".jsonl"),
        tasks=None,
        jobs=JOBS,
        workers=workers,
        scheduler=None,
        settings=Settings(),
        note=print,
        progress=no_progress,
    )
    after = spent()
    assert summary.accepted == summary.verified == count, summary.reasons
    return Cost(after.own - before.own, after.children - before.children)


def with_many_tests(verdict):
    names = [f"TestTable/case_{number}_of_a_large_suite" for number in range(LARGE_TESTS)]
    results = {"example.com/large": dict.fromkeys(names, "passed")}
    must_keep = ResultGroup(passed=LARGE_TESTS, total=LARGE_TESTS, results=results)
    tests = RequiredResults(must_fix=ResultGroup(passed=0, total=0, results={}), must_keep=must_keep)
    return verdict.model_copy(update={"tests": tests})


def controller_seconds_for(verdict, subject, folder):
    """For each row, when a worker answers every one with this verdict."""
    predictions = new_predictions(subject, folder, LARGE_VERDICTS)
    sent = pickle.dumps(encode(verdict))

    def execute(candidates):
        for candidate in candidates:
            yield candidate.number, pickle.loads(sent)

    started = time.process_time()
    rows, _ = read_predictions(predictions)
    with closing(ResultsFile(folder / "large.jsonl")) as results:
        shelf = FolderShelf(subject.task.folder.parent, Settings())
        list(Batch(rows, shelf, results, Settings()).run(execute))
    return (time.process_time() - started) / LARGE_VERDICTS


def main(folder):
    # The smallest task is the hardest: its verdicts come fastest.
    subject = shipped("go55-humanize-ordinal64-v2", "ordinals.go")
    batch_cost(subject, folder, FEW, workers=1)
    # In one process, this includes the controller's small share.
    worker = batch_cost(subject, folder, MANY, workers=1).own / MANY
    few, many = (batch_cost(subject, folder, count, workers=JOBS) for count in (FEW, MANY))
    # The difference leaves out the workers' start.
    whole = (many.children - few.children) / (MANY - FEW)
    large = with_many_tests(Verifier(subject.task).verify(subject.task.reference))

    def report_cores(name, seconds, at_least):
        detail = f"{1000 * seconds:.2f} ms of Python, for a verdict of {1000 * whole:.0f} ms"
        report(name, whole / seconds, detail, at_least=at_least)

    report_cores("cores that one worker process can feed", worker, JOBS_A_PROCESS)
    report_cores("cores that the controller can feed", many.own / MANY, 64)
    report_cores(f"the same with {LARGE_TESTS:,} tests", controller_seconds_for(large, subject, folder), 64)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
    finish()
