"""Which candidate runs when, and in which process."""

import os
import select
import signal
import threading
import time
import weakref
from contextlib import closing, suppress
from pathlib import Path

import pytest

from riido.api import Refusal, Verifier
from riido.batch.grading import Batch
from riido.batch.local import overlapping
from riido.batch.predictions import PredictionRow
from riido.batch.results import ResultsFile
from riido.batch.shelves import FolderShelf
from riido.batch.workers.candidates import BatchCandidate, Settings
from riido.batch.workers.placement import Placement
from riido.core.system.threads import in_background, in_order
from riido.sandbox import Limits, Mount
from riido.sandbox.turns import Turn
from riido.verify.open_tasks import OpenTasks
from tests.batch.rows import distinct, results, save, start_batch
from tests.sandbox.test_sandbox import shell
from tests.support import write


def placement_of(tasks):
    return Placement([BatchCandidate(number, Path(name), b"") for number, name in enumerate(tasks)])


def test_a_tasks_candidates_go_where_it_is_built():
    placement = placement_of("aaaaaabbc")
    order = [(worker, placement.next_for(worker, 1, 2).candidate.task.name) for worker in "121212121"]
    assert ["".join(task for each, task in order if each == worker) for worker in "12"] == ["aaaaa", "bbca"]
    assert not placement


@pytest.mark.parametrize(("count", "threads"), [(2, [2, 2]), (6, [1, 1, 1, 1, 2, 3])])
def test_the_last_candidates_get_the_idle_processors(count, threads):
    placement = placement_of("a" * count)
    assert [placement.next_for("w", own_jobs=3, all_jobs=4).threads for _ in range(count)] == threads


def test_a_lost_workers_candidates_go_to_another():
    placement = placement_of("abb")
    lost = placement.next_for("lost", 1, 2).candidate
    placement.next_for("other", 1, 2)
    placement.put_back(lost)
    assert [placement.next_for("other", 1, 2).candidate.number for _ in range(2)] == [2, 0]
    assert not placement


def test_rows_are_verified_by_repository_and_task(twice, tmp_path):
    lock = (twice.folder / "task.lock.json").read_text()
    for name, repository in {"a-10": "x", "a-9": "x", "b": "y", "c": "x"}.items():
        source = f'source = {{ git = "https://example.com/{repository}", commit = "{"0" * 40}" }}'
        definition = f'schema = "riido.task/1"\nid = "{name}"\nmutable = ["*"]\n{source}\n'
        write(tmp_path / name, {"task.toml": definition, "task.lock.json": lock})
    names = ["b", "a-10", "c", "b", "a-9", "a-10"]
    rows = [PredictionRow(line, name, "m", b"%d" % line) for line, name in enumerate(names)]
    order = []

    def execute(candidates):
        for candidate in candidates:
            order.append(candidate.task.name)
            yield candidate.number, Refusal("unread", "only the order counts")

    with closing(ResultsFile(tmp_path / "out")) as out:
        list(Batch(rows, FolderShelf(tmp_path, Settings()), out, Settings()).run(execute))
    assert order == ["a-9", "a-10", "a-10", "c", "b", "b"]


def test_one_job_starts_another_verdict_while_a_test_sleeps(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "pipe").chmod(0o666)
    settings = {"mounts": [Mount(tmp_path / "pipe", "/pipe")], "limits": Limits(wall_seconds=30)}
    outcomes = overlapping(lambda script: shell(script, **settings), ["cat /pipe", "echo met > /pipe"], 1, 2)
    assert {outcome.stdout for outcome in outcomes} == {b"met\n", b""}


def test_no_more_jobs_are_busy_than_were_asked_for():
    verdicts, jobs, counts = set(), set(), set()

    def job(name):
        with Turn():
            jobs.add(name)
            time.sleep(0.005)
            counts.add((len(verdicts), len(jobs)))
            jobs.remove(name)

    def verdict(number):
        verdicts.add(number)
        list(in_order(job, [(number, package) for package in range(3)], 3))
        verdicts.remove(number)

    assert len(list(overlapping(verdict, range(4), 1, 3))) == 4
    assert counts == {(1, 1)}


def test_a_slow_task_holds_up_no_other_and_an_idle_one_is_let_go(twice):
    tasks, began, may_open, opened = OpenTasks(), threading.Event(), threading.Event(), []

    def open_now():
        verifier = Verifier(twice)
        opened.append(weakref.ref(verifier))
        return verifier

    def open_slowly():
        began.set()
        assert may_open.wait(60)
        return open_now()

    def verify(name, opener, patch):
        return tasks.verify(name, opener, lambda verifier: verifier.verify(patch))

    with in_background(lambda: verify("slow", open_slowly, twice.reference)) as slow:
        began.wait()
        assert [verify("quick", open_now, b"").reason for _ in range(2)] == ["no_change"] * 2
        may_open.set()
    assert slow.result().status == "accepted"
    assert [verifier() is not None for verifier in opened] == [True, False]


def children(pid):
    found = []
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError):
                found += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_text().split())
    return found


def descendants(pid):
    return [each for child in children(pid) for each in (child, *descendants(child))]


def workers_of(process):
    found = []
    for child in children(process.pid):
        with suppress(OSError):
            if b"riido.batch.workers.worker" in Path(f"/proc/{child}/cmdline").read_bytes():
                found.append(child)
    return found


@pytest.fixture
def start_workers(twice, tmp_path):
    def start(count, *more):
        rows = save(tmp_path / "in.jsonl", distinct(count))
        args = (rows, "--tasks", twice.folder.parent, "--workers", 2, *more, "--out", tmp_path / "out.jsonl")
        return start_batch(*args, stderr=log)

    with (tmp_path / "log").open("wb") as log:
        yield start


def test_dead_workers_cost_no_row(start_workers, tmp_path):
    with start_workers(6, "-v") as batch:
        # Their replacements are killed too, until the controller does the rest itself.
        while batch.poll() is None:
            for worker in workers_of(batch):
                with suppress(ProcessLookupError):
                    os.kill(worker, signal.SIGKILL)
            time.sleep(0.02)
    assert batch.returncode == 0
    assert [each["status"] for each in results(tmp_path / "out.jsonl")] == ["accepted", "rejected"] * 3
    log = (tmp_path / "log").read_text()
    assert "riido: worker 1: [1] " in log or "riido: worker 2: [1] " in log
    assert "worker 4 ended (signal 9)" in log
    assert "no worker is left" in log


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_workers_and_their_sandboxes_end_with_their_controller(start_workers, tmp_path, stop):
    with start_workers(12) as batch:
        assert len(workers_of(batch)) == 2
        processes = []
        for pid in descendants(batch.pid):
            with suppress(ProcessLookupError):
                processes.append(os.pidfd_open(pid))
        batch.send_signal(stop)
    assert len(processes) > 2
    for process in processes:
        assert select.select([process], [], [], 60)[0]
        os.close(process)
    assert len(results(tmp_path / "out.jsonl")) < 12
    assert "Traceback" not in (tmp_path / "log").read_text()
