"""`riido batch --scheduler`, with a real scheduler and worker processes on loopback."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace

import pytest
from distributed import Client

from riido.api import Verifier, lock_task, verify_all
from riido.batch.workers import bundles
from riido.batch.workers.candidates import Settings
from riido.core import records
from riido.core.shipped import code_digest
from tests.batch.rows import distinct, results, save, start_batch
from tests.samples import CONTRACT, make_task
from tests.support import ROOT, riido_json


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:

        def start(module, *args):
            argv = [
                sys.executable,
                "-m",
                f"distributed.cli.{module}",
                "--host",
                "127.0.0.1",
                "--no-dashboard",
            ]
            argv += [
                "--dashboard-address",
                "127.0.0.1:0",
                "--scheduler-file",
                tmp_path / "scheduler.json",
                *args,
            ]
            process = stack.enter_context(subprocess.Popen(argv, cwd=ROOT, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("dask_scheduler", "--port", "0")
        workers = [start("dask_worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=120) as client:
            client.wait_for_workers(2)
            address = client.scheduler.address
        yield address, workers


def test_a_cluster_gives_the_local_verdicts_and_survives_a_lost_worker(cluster, twice, tmp_path):
    address, workers = cluster
    rows, out = distinct(8), tmp_path / "out.jsonl"
    tasks = shutil.copytree(twice.folder, tmp_path / "tasks/twice").parent
    with start_batch(
        save(tmp_path / "in.jsonl", rows),
        "--tasks",
        tasks,
        "--scheduler",
        address,
        "--fail-fast",
        "--out",
        out,
    ) as batch:
        # Workers need nothing of the controller's disk.
        shutil.rmtree(tasks)
        workers[0].kill()
    assert batch.returncode == 0
    singles = verify_all(Verifier(twice, fail_fast=True), [row["model_patch"].encode() for row in rows])
    for result, single in zip(results(out), singles, strict=True):
        expected = json.loads(records.compact(single.observation()))
        assert {name: result[name] for name in expected} == expected


def test_a_worker_checks_what_it_is_sent(twice):
    bundle = bundles.pack(twice)
    assert bundles.verify(bundle, twice.lock_digest, code_digest(), Settings(), b"").reason == "no_change"
    contract = {name: data.replace(b"{21, 42}", b"{21, 43}") for name, data in twice.contract.items()}
    edited = bundles.pack(replace(twice, contract=contract))
    assert bundles.verify(edited, twice.lock_digest, code_digest(), Settings(), b"").code == "task_changed"
    assert bundles.verify(bundle, "sha256:other", code_digest(), Settings(), b"").code == "task_changed"
    assert bundles.verify(bundle, twice.lock_digest, "other", Settings(), b"").code == "worker_differs"


def test_a_worker_gets_any_bytes_and_a_setting_that_equals_its_default(tmp_path):
    odd = {'testdata/é "\\\n\u2028😀': bytes(range(256)), "testdata/empty": b""}
    folder = make_task(tmp_path / "twice", contract=CONTRACT | odd, settings="memory_mib = 2048", seconds=60)
    task = lock_task(folder)
    # The worker compares each part that it unpacks with the lock's digest.
    verdict = bundles.verify(bundles.pack(task), task.lock_digest, code_digest(), Settings(), task.reference)
    assert verdict.status == "accepted"


def test_a_bad_address_is_named(twice, tmp_path):
    args = (
        save(tmp_path / "in.jsonl", distinct(1)),
        "--tasks",
        twice.folder.parent,
        "--out",
        tmp_path / "out",
    )
    assert (
        riido_json("batch", *args, "--scheduler", "nonsense://", expect=2)["error"]["code"]
        == "invalid_setting"
    )
