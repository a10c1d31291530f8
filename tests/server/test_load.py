"""A full queue, clients that leave, workers that end, and the server's own end."""

import os
import select
import shutil
import signal
from pathlib import Path

import pytest

from riido.api import Client, lock_task
from riido.batch.workers.candidates import BatchCandidate
from riido.core.system.threads import in_background
from riido.server.backlog import LiveBacklog
from tests.batch.test_cluster import cluster  # noqa: F401
from tests.batch.test_scheduling import workers_of
from tests.samples import RIGHT, WRONG, body, make_task, patch
from tests.server.support import answer_on, asking, serving, sleeping

SPINNING = body("for n == 1 {", "}")


@pytest.fixture(scope="module")
def patient_tasks(tmp_path_factory):
    """Its limits end no test while this module runs."""
    return lock_task(
        make_task(tmp_path_factory.mktemp("patient") / "twice", seconds=600), runs=1
    ).folder.parent


def test_a_full_queue_refuses_and_a_client_that_leaves_frees_its_place(patient_tasks):
    with serving(patient_tasks, "--jobs", 1, "--queue", 1) as server:
        running = server.send("/verify", asking(SPINNING))
        server.await_health(running=1)
        waiting = server.send("/verify", asking(RIGHT))
        server.await_health(waiting=1)
        refusal = server.send("/verify", asking(RIGHT)).getresponse()
        assert (refusal.status, refusal.getheader("Retry-After")) == (429, "1")
        waiting.close()
        server.await_health(running=1, waiting=0)
        waiting = server.send("/verify", asking(WRONG))
        server.await_health(waiting=1)
        with in_background(lambda: Client(server.url).verify("twice", patch(RIGHT))) as retrying:
            while b'riido_responses_total{status="429"} 1.0' in server.ask("/metrics")[1]:
                pass
            running.close()
        assert (answer_on(waiting)[1]["status"], retrying.result().status) == ("rejected", "accepted")
        assert b"riido_abandoned_total 2.0" in server.ask("/metrics")[1]


def test_sigterm_finishes_the_work_in_hand_and_a_lost_worker_loses_none(patient_tasks):
    with serving(patient_tasks, "--jobs", 1) as server:
        sent = [server.send("/verify", asking(edits)) for edits in (sleeping(2), sleeping(2), WRONG)]
        while (load := server.ask("/health")[1])["running"] == 0 or load["running"] + load["waiting"] < 3:
            assert not select.select([sent[0].sock], [], [], 0)[0], "the first was answered too soon"
        for _ in range(2):
            [worker] = workers_of(server.process)
            os.kill(worker, signal.SIGKILL)
            while workers_of(server.process) in ([], [worker]):
                pass
            while server.ask("/health")[1]["running"] == 0:
                pass
        os.killpg(server.process.pid, signal.SIGTERM)
        assert [answer_on(each)[1]["status"] for each in sent] == ["accepted", "accepted", "rejected"]
        assert server.process.wait() == 0


def test_tasks_that_are_added_or_locked_again_are_served_by_id_and_by_folder(twice, tmp_path):
    with serving(tmp_path) as server:
        assert server.ask("/verify", asking({}))[0] == 404
        folder = shutil.copytree(twice.folder, tmp_path / "renamed")
        assert server.ask("/tasks")[1] == {"tasks": ["twice"]}
        for name in "twice", "renamed":
            assert server.ask("/verify", asking({}, name))[1]["digests"]["lock"] == twice.lock_digest
        (folder / "prompt.md").write_text("Double it.\n")
        again = lock_task(folder, runs=1)
        assert (
            server.ask("/verify", asking({}))[1]["digests"]["lock"] == again.lock_digest != twice.lock_digest
        )


def test_work_goes_to_dask(cluster, tasks):  # noqa: F811
    address, workers = cluster
    with serving(tasks, "--scheduler", address) as server:
        server.await_health(jobs=2)
        assert workers_of(server.process) == []
        workers[0].kill()
        many = {"candidates": [asking(RIGHT), asking(WRONG), asking(WRONG, fail_fast=True)]}
        verdicts = [each["verdict"] for each in server.ask("/verify/batch", many)[1]["results"]]
    found = [(each["status"], each["output"], "fail_fast" in each) for each in verdicts]
    assert found == [("accepted", [], False), ("rejected", [], False), ("rejected", [], True)]


def add(backlog, tasks):
    return backlog.add([BatchCandidate(0, Path(name), b"") for name in tasks])


def test_a_worker_stays_on_its_task_but_no_newcomer_overtakes_a_round():
    backlog = LiveBacklog()
    add(backlog, "aba")
    order = [backlog.next_for("w", 1, 1).candidate.number]
    add(backlog, "ab")
    while assignment := backlog.next_for("w", 1, 1):
        order.append(assignment.candidate.number)
    assert order == [0, 2, 1, 4, 3]


def test_a_withdrawn_candidate_reaches_no_worker():
    backlog = LiveBacklog()
    add(backlog, "abc")
    backlog.next_for("w", 1, 1)
    add(backlog, "d")
    assert [backlog.withdraw(number) for number in (0, 1, 3)] == [False, True, True]
    assert backlog.next_for("w", 1, 1).candidate.number == 2
    assert (backlog.next_for("w", 1, 1), backlog.waiting, backlog.running) == (None, 0, 2)


def test_a_candidate_that_ends_every_worker_gets_an_error():
    backlog = LiveBacklog()
    [ticket] = add(backlog, "a")
    tries = 0
    while assignment := backlog.next_for(tries, 1, 1):
        backlog.put_back(assignment.candidate)
        tries += 1
    assert (tries, ticket.outcome.result().code, len(backlog)) == (3, "worker_failed", 0)
