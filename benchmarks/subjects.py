"""Real modules as tasks, endless new candidates for them, and the same work done by `go test`."""

import json
import os
import queue
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import RIIDO
from riido.core import cache, files
from riido.golang.modules import downloads
from riido.golang.toolchain import releases
from riido.patch import apply, diffs
from riido.task import sources
from riido.task.loading import Task, load
from riido.verify.locking import locker

JOBS = 2
TOOLCHAIN = releases.find()
# Some tests expect to be refused a file, which root is only without its capabilities.
OWN_NETWORK = [shutil.which("bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--cap-drop", "ALL"]


class Subject(NamedTuple):
    task: Task
    base: dict[str, bytes]
    solved: dict[str, bytes]
    file: str

    def new_texts(self, count, *, is_right=True):
        """Each differs from any that either side has compiled before."""
        added = (
            b"\n// %s\n"
            if self.task.definition.shape and self.task.definition.shape.append_function
            else b"\nfunc new%s() {}\n"
        )
        start = self.solved[self.file] if is_right else self.base[self.file]
        return [start + added % os.urandom(8).hex().encode() for _ in range(count)]

    def candidates(self, count, *, is_right=True):
        return [Candidate(self, text, is_right) for text in self.new_texts(count, is_right=is_right)]

    def patch(self, text):
        return diffs.diff({self.file: self.base[self.file]}, {self.file: text})


class Candidate(NamedTuple):
    subject: Subject
    # Of the subject's file.
    text: bytes
    is_right: bool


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


def _top_level(tests):
    names = {name.partition("/")[0] for names in tests.values() for name in names}
    return f"^({'|'.join(sorted(names))})$"


def _choice_of_tests(task):
    if task.definition.run == "required":
        return [f"-run={_top_level(task.lock.required_tests)}"]
    return [f"-skip={_top_level(task.lock.excluded_tests)}"] if task.lock.excluded_tests else []


class GoTest:
    """`go test -json -count=1 -vet=off`, in one working copy for each job.

    It has no sandbox, but a network of its own, since tests may listen on fixed ports.
    """

    def __init__(self, subject, folder, gocache):
        self._subject = subject
        self._modules = downloads.dependencies(TOOLCHAIN, subject.solved)
        self.env = {
            "PATH": f"{TOOLCHAIN.root}/bin",
            "GOCACHE": str(gocache),
            "GOPATH": str(folder / "gopath"),
            "GOMODCACHE": str(self._modules.path),
            "GOTOOLCHAIN": "local",
            "GOPROXY": "off",
            "CGO_ENABLED": "0",
        }
        # Each is a folder, with what it holds.
        self._copies = queue.SimpleQueue()
        for job in range(JOBS):
            tree = subject.solved | subject.task.contract
            files.write_tree(folder / f"copy{job}", tree)
            self._copies.put((folder / f"copy{job}", tree))

    def run(self, text, *options, subject=None, passes=True):
        """Another `subject` must have the same files. Only those that differ are written."""
        subject = subject or self._subject
        tree = subject.solved | subject.task.contract | {subject.file: text}
        copy, held = self._copies.get()
        for name, content in tree.items():
            if content != held[name]:
                (copy / name).write_bytes(content)
        argv = [*OWN_NETWORK, TOOLCHAIN.root / "bin/go", "test", "-json", "-count=1", "-vet=off"]
        argv += [*_choice_of_tests(subject.task), *options, *(subject.task.definition.packages or ["./..."])]
        done = subprocess.run(argv, cwd=copy, env=self.env, capture_output=True)
        self._copies.put((copy, tree))
        failures = [line for line in done.stdout.splitlines() if b'fail"' in line or b"build-output" in line]
        assert (done.returncode == 0) == passes, (failures[:9], done.stderr)
        assert b"FailedBuild" not in done.stdout, failures[:9]

    def timed(self, candidates, *options):
        def run(candidate):
            self.run(candidate.text, *options, subject=candidate.subject, passes=candidate.is_right)

        started = time.perf_counter()
        with ThreadPoolExecutor(JOBS) as pool:
            list(pool.map(run, candidates))
        return time.perf_counter() - started

    def seconds(self, count, *options):
        return self.timed(self._subject.candidates(count), *options)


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


def timed_candidates(candidates, folder: Path, *options):
    """Seconds and megabytes of `riido batch`. The candidates' tasks are all in one folder."""
    name = os.urandom(4).hex()
    rows = (
        {"instance_id": each.subject.task.folder.name, "model_patch": each.subject.patch(each.text).decode()}
        for each in candidates
    )
    (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    places = ["--tasks", candidates[0].subject.task.folder.parent, "--out", folder / f"{name}.jsonl"]
    seconds, megabytes, summary = timed_riido("batch", folder / name, *places, "--jobs", JOBS, *options)
    right = sum(each.is_right for each in candidates)
    assert (summary["accepted"], summary["rejected"]) == (right, len(candidates) - right), summary["reasons"]
    assert summary["verified"] == len(candidates)
    return seconds, megabytes


def timed_batch(subject, folder: Path, count, *options):
    return timed_candidates(subject.candidates(count), folder, *options)
