"""`riido batch` against the fastest honest `go test`, on four kinds of work and eight real modules."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.bug_fixes import BUGS, SCALES, Repository
from benchmarks.measure import finish, report
from benchmarks.subjects import JOBS, timed_batch, timed_candidates, warm_go_test


def right_candidates(repository, subject, count):
    return subject.candidates(count)


def two_right_in_eight(repository, subject, count):
    return [subject.candidates(1, is_right=number % 4 == 1)[0] for number in range(count)]


def one_for_each_new_task(repository, subject, count):
    return [repository.at_new_commit(subject).candidates(1)[0] for _ in range(count)]


class Work(NamedTuple):
    title: str
    task: Callable
    candidates: Callable
    count: int
    target: float
    least_for_a_module: float | None = None
    fails_fast: bool = False


WORK = {
    "listed": Work("a task's listed tests", Repository.with_listed_tests, right_candidates, 12, 2.5),
    "training": Work("training", Repository.with_all_tests, two_right_in_eight, 8, 2, fails_fast=True),
    "unseen": Work("tasks new to the cache", Repository.with_listed_tests, one_for_each_new_task, 8, 2),
    "all": Work("right candidates, all tests", Repository.with_all_tests, right_candidates, 4, 1.5, 1),
}


def ratio(work, name, folder):
    """`go test` runs half of the candidates before riido and half after, since the machine's speed drifts."""
    repository = Repository(name, folder)
    subject = work.task(repository)
    with tempfile.TemporaryDirectory(dir=folder) as place:
        baseline = warm_go_test(subject, Path(place))
        timed_batch(subject, Path(place), 1)
        candidates = work.candidates(repository, subject, work.count * SCALES.get(name, 1))
        half = len(candidates) // 2
        go_options, options = (["-failfast"], ["--fail-fast"]) if work.fails_fast else ([], [])
        go = baseline.timed(candidates[:half], *go_options)
        riido, _ = timed_candidates(candidates, Path(place), *options)
        go += baseline.timed(candidates[half:], *go_options)
    tests = sum(map(len, subject.task.lock.required_tests.values()))
    detail = f"{len(candidates)} candidates, {tests} tests: {riido:.1f} s, go test {go:.1f} s"
    report(f"  {name}", go / riido, detail, at_least=work.least_for_a_module)
    return go / riido


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--modules", nargs="+", choices=BUGS, default=list(BUGS))
    parser.add_argument("--keep", type=Path, help="keep the tasks in this folder, for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.keep or Path(temporary)).absolute()
        for work in map(WORK.get, arguments.work):
            ratios = [ratio(work, name, folder) for name in arguments.modules]
            report(work.title, geometric_mean(ratios), f"geometric mean, {JOBS} jobs", at_least=work.target)
    finish()


if __name__ == "__main__":
    main()
