"""The cache's size beside Go's own caches, what a further task adds, and a batch over more tasks than fit."""

import json
import os
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from benchmarks.measure import finish, report
from benchmarks.subjects import TOOLCHAIN, GoTest, Subject, published, timed_candidates
from riido.core import files
from riido.core.limits import GIB, MIB
from riido.patch import diffs
from riido.verify.locking import locker

GIN = "github.com/gin-gonic/gin"
VERSIONS = {
    "v1.11.0": "h1:OW/6PLjyusp2PPXtyxKHU0RbX6I/l28FTdDlae5ueWk=",
    "v1.12.0": "h1:b3YAbrZtnf8N//yjKeU2+MQsh2mY5htkZidOM7O0wG8=",
    "v1.13.0": "h1:a8uvyImj3VM1vHlkAuJB8f4/pr9CnhLzMrtb2+k3pM8=",
}
BULKY_TASKS, BULK = 30, 12 * MIB


def on_disk(*folders):
    """In MiB, as `du` counts: with folders, and a file with several names once."""
    # It complains of files that go while it looks, and still gives the sum.
    printed = subprocess.run(["du", "-csB1", *folders], capture_output=True, text=True).stdout
    return int(printed.split()[-2]) / MIB


def in_cache(cache, subjects, folder, cap_mib=10 * 1024):
    """The seconds of one right candidate for each. Neither side's toolchain is counted."""
    settings = {"RIIDO_CACHE": cache, "RIIDO_CACHE_GIB": cap_mib * MIB / GIB, "RIIDO_GOROOTS": TOOLCHAIN.root}
    with patch.dict(os.environ, {name: str(value) for name, value in settings.items()}):
        seconds, _ = timed_candidates([subject.candidates(1)[0] for subject in subjects], folder)
    return seconds


def go_caches(subjects, folder):
    """What `go test` leaves, from empty caches. It fetches only the modules that it needs."""
    modules, gocache = folder / "gomod", folder / "gocache"
    for subject in subjects:
        copies = folder / f"go-{subject.task.id}"
        go_test = GoTest(subject, copies, gocache)
        go_test.env["GOMODCACHE"] = str(modules)
        # The tests have no network, so the fetching comes first.
        online = {**os.environ, **go_test.env, "GOFLAGS": "-modcacherw", "GOSUMDB": "off"}
        online["GOPROXY"] = os.environ.get("GOPROXY", "")
        listing = [TOOLCHAIN.root / "bin/go", "list", "-deps", "-test", *subject.task.definition.packages]
        subprocess.run(listing, cwd=copies / "copy0", env=online, check=True, capture_output=True)
        go_test.seconds(1)
    return on_disk(modules, gocache)


def sizes(folder):
    def gin(version, file):
        name = f"gin-{version.replace('.', '-')}-{Path(file).stem}"
        return published(folder / "tasks" / name, GIN, version, VERSIONS[version], file, ["."])

    subjects, cache = [gin(version, "errors.go") for version in VERSIONS], folder / "cache"
    in_cache(cache, subjects, folder)
    ours, theirs = on_disk(cache), go_caches(subjects, folder)
    detail = f"{ours:.0f} MiB against {theirs:.0f}, for {len(subjects)} versions of gin"
    report("the cache, over Go's module and build caches", ours / theirs, detail, at_most=1.2)
    in_cache(cache, [gin(max(VERSIONS), "path.go")], folder)
    report("MiB for a further task", on_disk(cache) - ours, "another change to gin", at_most=10)


def bulky(folder):
    """A small module with data that no other task has."""
    solved = {
        "go.mod": b"module example.com/bulky\n\ngo 1.21\n",
        "one.go": b"package bulky\n\nconst One = 1\n",
        "one_test.go": b'package bulky\n\nimport "testing"\n\nfunc TestOne(t *testing.T) { _ = One }\n',
        "data/bulk": os.urandom(BULK),
    }
    base = solved | {"one.go": b"package bulky\n"}
    files.write_tree(folder / "source", base)
    definition = f'schema = "riido.task/1"\nid = {json.dumps(folder.name)}\nmutable = ["*.go"]\n'
    parts = {
        "task.toml": f'{definition}source = {{ path = "source" }}\n'.encode(),
        "prompt.md": b"Declare `One`.\n",
        "reference.patch": diffs.diff(base, solved),
    }
    files.write_tree(folder, parts)
    return Subject(locker.lock(folder, runs=1), base, solved, "one.go")


@contextmanager
def watching(cache):
    """Yield a list that gets the cache's size a few times a second, and once more at the end."""
    seen, done = [], threading.Event()

    def watch():
        while not done.wait(0.25):
            seen.append(on_disk(cache))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield seen
    finally:
        done.set()
        watcher.join()
    seen.append(on_disk(cache))


def capped(folder):
    first, *others = (bulky(folder / "bulky" / f"task-{number}") for number in range(2 * BULKY_TASKS + 1))
    cache = folder / "capped"
    in_cache(cache, [first], folder)
    # Room for what the tasks share, and for about a third of them.
    cap = on_disk(cache) + BULKY_TASKS * BULK / MIB / 3
    with watching(cache) as seen:
        tight = in_cache(cache, others[:BULKY_TASKS], folder, cap)
    report(
        "the largest size, over the cap", max(seen) / cap, f"{cap:.0f} MiB, {BULKY_TASKS} tasks", at_most=1
    )
    with watching(cache):
        free = in_cache(cache, others[BULKY_TASKS:], folder)
    report("time with the cap, over time without", tight / free, f"{tight:.1f} s, {free:.1f} s", at_most=1.25)


if __name__ == "__main__":
    for part in sizes, capped:
        with tempfile.TemporaryDirectory() as name:
            part(Path(name))
    finish()
