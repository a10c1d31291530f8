"""Real modules as tasks, endless new candidates for them, and the same work done by `go test`."""

import json
import os
import queue
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import RIIDO
from riido.core import cache, files, records
from riido.golang.modules import downloads
from riido.golang.toolchain import releases
from riido.patch import apply, diffs
from riido.task import sources
from riido.task.loading import Task, load
from riido.task.lock import LOCK_FILE
from riido.verify.locking import locker

JOBS = 2
TOOLCHAIN = releases.find()


class Subject(NamedTuple):
    task: Task
    base: dict[str, bytes]
    solved: dict[str, bytes]
    file: str

    def new_texts(self, count):
        """Each differs from any that either side has compiled before."""
        added = (
            b"\n// %s\n"
            if self.task.definition.shape and self.task.definition.shape.append_function
            else b"\nfunc new%s() {}\n"
        )
        return [self.solved[self.file] + added % os.urandom(8).hex().encode() for _ in range(count)]

    def patch(self, text):
        return diffs.diff({self.file: self.base[self.file]}, {self.file: text})


def shipped(name, file):
    task = load(name)
    base = sources.base_tree(task)
    return Subject(task, base, apply.apply(base, task.reference), file)


def published(folder, module, version, checksum, file, packages=("./...",)):
    """The task is to undo a change that keeps one file from compiling."""
    solved = downloads.module_tree(TOOLCHAIN, module, version, checksum)
    base = solved | {file: solved[file] + b"\nvar _ = undefined\n"}
    repository = files.make_folder(folder / "source")
    diffs.commit_tree(repository, base)
    commit = (repository / ".git/refs/heads/main").read_text().strip()
    definition = f"""schema = "riido.task/1"
id = "{folder.name}"
mutable = ["*.go"]
packages = {json.dumps(packages)}
source = {{ git = "source", commit = "{commit}" }}
"""
    parts = {"task.toml": definition.encode(), "prompt.md": b"Make it compile.\n"}
    files.write_tree(folder, parts | {"reference.patch": diffs.diff(base, solved)})
    return Subject(locker.lock(folder, runs=2), base, solved, file)


def without_tests(subject):
    """Rewrite a task's lock so that each binary is built and started, and runs no test."""
    lock = subject.task.lock
    declared = b"\n".join(text for name, text in subject.solved.items() if name.endswith("_test.go")).decode(
        errors="replace"
    )
    names = sorted(
        {
            line[5:].partition("(")[0]
            for line in declared.splitlines()
            if line.startswith(("func Test", "func Fuzz", "func Example"))
        }
    )
    excluded = dict.fromkeys({*lock.required_tests, *lock.excluded_tests}, names)
    emptied = lock.model_copy(update={"required_tests": {}, "excluded_tests": excluded})
    records.write(subject.task.folder / LOCK_FILE, emptied, replace=True)


class GoTest:
    """`go test -json -count=1` with no sandbox, in one working copy for each job."""

    def __init__(self, subject, folder, gocache):
        self._subject, self._copies = subject, queue.SimpleQueue()
        self._modules = downloads.dependencies(TOOLCHAIN, subject.solved)
        self.env = {
            "PATH": f"{TOOLCHAIN.root}/bin",
            "GOCACHE": str(gocache),
            "GOPATH": str(folder / "gopath"),
        }
        self.env |= {
            "GOMODCACHE": str(self._modules.path),
            "GOTOOLCHAIN": "local",
            "GOPROXY": "off",
            "CGO_ENABLED": "0",
        }
        for job in range(JOBS):
            files.write_tree(folder / f"copy{job}", subject.solved | subject.task.contract)
            self._copies.put(folder / f"copy{job}")

    def run(self, text, *options):
        copy = self._copies.get()
        (copy / self._subject.file).write_bytes(text)
        excluded = {name for names in self._subject.task.lock.excluded_tests.values() for name in names}
        skipped = [f"-skip=^({'|'.join(sorted({name.partition('/')[0] for name in excluded}))})$"] * bool(
            excluded
        )
        argv = [TOOLCHAIN.root / "bin/go", "test", "-json", "-count=1", *skipped, *options]
        done = subprocess.run(
            [*argv, *(self._subject.task.definition.packages or ["./..."])],
            cwd=copy,
            env=self.env,
            capture_output=True,
        )
        self._copies.put(copy)
        failures = [line for line in done.stdout.splitlines() if b'fail"' in line or b"build-output" in line]
        assert done.returncode == 0, (failures[:9], done.stderr)

    def seconds(self, count, *options):
        texts, started = self._subject.new_texts(count), time.perf_counter()
        with ThreadPoolExecutor(JOBS) as pool:
            list(pool.map(lambda text: self.run(text, *options), texts))
        return time.perf_counter() - started


def warm_go_test(subject, folder):
    held = cache.entry("gocache", "benchmarks")
    baseline = GoTest(subject, folder, held.path)
    baseline.held = held
    baseline.seconds(JOBS, "-run=^$")
    return baseline


def timed_riido(*args):
    """Run a whole command. Return its seconds, the peak memory of its own process in MB, and its JSON."""
    code = "import atexit, sys\nfrom riido.cli.main import main\n"
    code += "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr))\nmain()"
    started = time.perf_counter()
    done = subprocess.run([RIIDO[0], "-c", code, *map(str, args), "--json"], capture_output=True, text=True)
    seconds = time.perf_counter() - started
    assert done.returncode == 0, (done.stdout[:3000], done.stderr[:3000])
    return seconds, int(done.stderr.partition("VmHWM:")[2].split()[0]) / 1000, json.loads(done.stdout)


def timed_batch(subject, folder: Path, count, *options):
    """Seconds and megabytes of `riido batch` on new candidates."""
    name = os.urandom(4).hex()
    rows = (
        {"instance_id": subject.task.folder.name, "model_patch": subject.patch(text).decode()}
        for text in subject.new_texts(count)
    )
    (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    places = ["--tasks", subject.task.folder.parent, "--out", folder / f"{name}.jsonl"]
    seconds, megabytes, summary = timed_riido("batch", folder / name, *places, "--jobs", JOBS, *options)
    assert summary["accepted"] == summary["verified"] == count, summary["reasons"]
    return seconds, megabytes
