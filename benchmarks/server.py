"""`riido serve` against `go test` and `riido batch`, and over a long run. Name parts to run only those."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

from benchmarks.measure import RIIDO, finish, report, seconds
from benchmarks.subjects import JOBS, shipped, timed_batch, timed_riido, warm_go_test
from riido.api import Client

SMALL = {
    "humanize": ("go55-humanize-ordinal64-v2", "ordinals.go"),
    "go-units": ("units-size-overflow", "size.go"),
    "go-version": ("version-numeric-prerelease", "version.go"),
}
CLIENTS = 256
RUNS = 15
LONG_RUN, SAMPLES = 5000, 10


@contextmanager
def serving(*options):
    argv = [*RIIDO, "serve", "--json", "--port", "0", "--jobs", str(JOBS), *options]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"], process.pid
        finally:
            process.terminate()


def accept(client, subject, patch):
    verdict = client.verify(subject.task.id, patch)
    assert verdict.status == "accepted", verdict


def new_patches(subject, count, **options):
    return [subject.patch(text) for text in subject.new_texts(count, **options)]


def one_verdict(label, subject, url, folder):
    go_test, client, rounds = warm_go_test(subject, folder), Client(url), []
    accept(client, subject, *new_patches(subject, 1))
    for text in subject.new_texts(RUNS):
        by_api, by_command = new_patches(subject, 2)
        (folder / "patch").write_bytes(by_command)
        api = seconds(lambda patch=by_api: accept(client, subject, patch))
        command = timed_riido("verify", subject.task.id, folder / "patch", "--server", url)[0]
        rounds.append((api, command, seconds(lambda text=text: go_test.run(text))))
    api, command, go = map(median, zip(*rounds, strict=True))
    report(f"{label}, one verdict by Client", go / api, f"{api:.3f} s, go test {go:.3f} s", at_least=2)
    report(f"{label}, one verdict by verify --server", go / command, f"{command:.3f} s, go test {go:.3f} s")


def one(folder):
    with serving() as (url, _):
        for label, task in SMALL.items():
            one_verdict(label, shipped(*task), url, folder / label)


def crowd(folder):
    subject = shipped(*SMALL["humanize"])
    timed_batch(subject, folder, JOBS)
    with serving() as (url, _), ThreadPoolExecutor(CLIENTS) as clients:

        def served(patches):
            list(clients.map(lambda patch: accept(Client(url), subject, patch), patches))

        served(new_patches(subject, JOBS))
        pairs = []
        for _ in range(3):
            patches = new_patches(subject, CLIENTS)
            pairs.append(
                (seconds(lambda each=patches: served(each)), timed_batch(subject, folder, CLIENTS)[0])
            )
    server, batch = map(sum, zip(*pairs, strict=True))
    detail = ", ".join(f"{ours:.1f} s against {theirs:.1f} s" for ours, theirs in pairs)
    report(f"{CLIENTS} clients against riido batch", batch / server, detail, at_least=0.95)


def held_by(pid):
    """The megabytes and the descriptors of a process and of all below it."""
    megabytes = descriptors = 0
    with suppress(OSError):
        megabytes += int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6
        descriptors += len(os.listdir(f"/proc/{pid}/fd"))
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in (thread / "children").read_text().split():
                more_megabytes, more_descriptors = held_by(child)
                megabytes += more_megabytes
                descriptors += more_descriptors
    return megabytes, descriptors


def long(folder):
    """Three tasks take turns in two open places, and the queue is too small for the clients."""
    subjects = [shipped(*task) for task in SMALL.values()]
    counts, held = Counter(), []
    with serving("--queue", "32", "--open-tasks", "2") as (url, pid), ThreadPoolExecutor(48) as clients:
        client = Client(url)

        def ask(number):
            subject = subjects[number % len(subjects)]
            is_right = number % 4 != 0
            verdict = client.verify(subject.task.id, *new_patches(subject, 1, is_right=is_right))
            assert (verdict.status == "accepted", verdict.cause == "environment") == (is_right, False), (
                verdict
            )
            return verdict.status

        for _ in range(SAMPLES):
            counts.update(clients.map(ask, range(LONG_RUN // SAMPLES)))
            time.sleep(0.5)
            held.append(held_by(pid))
            print(f"{counts.total()} verdicts: {held[-1][0]:.0f} MB, {held[-1][1]} descriptors", flush=True)
        metrics = urllib.request.urlopen(f"{url}/metrics").read().decode()
    print(dict(counts), *re.findall(r"(?m)^riido_responses_total.*", metrics), sep="\n")
    for place, what in enumerate(["megabytes", "descriptors"]):
        first, last = (
            max(each[place] for each in half) for half in (held[: SAMPLES // 2], held[SAMPLES // 2 :])
        )
        report(f"{what}, second half against first", last / first, f"{last:.0f}, {first:.0f}", at_most=1.05)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["one", "crowd", "long"]:
        with tempfile.TemporaryDirectory() as name:
            {"one": one, "crowd": crowd, "long": long}[part](Path(name))
    finish()
