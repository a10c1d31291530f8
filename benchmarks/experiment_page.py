"""An experiment's page at 4,800 slots, with diffs and traces of the sizes that agents leave.

The attempts are made up, from the source of Go's library, in the formats of Codex and Claude Code.
Name a folder to keep the ledgers and the pages there.
"""

import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

from benchmarks.measure import RIIDO, finish, report, seconds
from riido.core import files
from riido.core.digests import sha256
from riido.core.limits import KIB, MIB
from riido.experiments.ledger import rules, storage
from riido.experiments.limits import TRACE
from riido.experiments.plan.profile import Profile
from riido.golang.toolchain import releases
from tests import browser
from tests.experiments import synthetic
from tests.reports.experiment import samples
from tests.support import git

MIDDLE, LARGE = 480, 4800
PROFILES = {name: Profile(adapter=name, model="made-up", effort="low") for name in ("claude", "codex")}
SOLVED = {"claude": 0.62, "codex": 0.57}
# Slots share so many attempts' files, by hard links.
KINDS_OF_ATTEMPT = 40
# One in so many has a trace at the limit. It is odd, so that the profiles take turns.
SLOTS_FOR_A_HUGE_TRACE = 479
RUNS = 5


class Author:
    """Seeded attempts: a diff of 10 to 100 KiB, and a trace of 30 to 400 KiB."""

    def __init__(self):
        self.random = random.Random(16)
        sources = sorted((releases.find().root / "src/net/http").glob("*.go"))
        self.lines = [line for path in sources for line in path.read_text().splitlines()]

    def code(self, lines):
        start = self.random.randrange(len(self.lines) - lines)
        return self.lines[start : start + lines]

    def hunk(self):
        marks = " " * 3 + "-" * self.random.randrange(6) + "+" * self.random.randrange(1, 25) + " " * 3
        lines = [mark + line for mark, line in zip(marks, self.code(len(marks)), strict=True)]
        return "\n".join(["@@ -100,9 +100,20 @@", *lines, ""])

    def diff(self):
        size, patch = self.random.uniform(10, 100) * KIB, ""
        while len(patch) < size:
            name = f"http/part{len(patch)}.go"
            patch += (
                f"diff --git a/{name} b/{name}\nindex 1234567..89abcde 100644\n--- a/{name}\n+++ b/{name}\n"
            )
            patch += "".join(self.hunk() for _ in range(self.random.randrange(1, 20)))
        return patch.encode()

    def events(self, adapter, number):
        said = f"The handler drops the header on a redirect, so I will look at its caller ({number})."
        command = f"sed -n '{number},+60p' http/server.go && go test ./http -run 'TestRedirect'"
        output = "\n".join(self.code(self.random.randrange(5, 160)))
        name = f"call_{number}"
        if adapter == "codex":
            call = {"id": name, "type": "command_execution", "command": shlex.join(["bash", "-c", command])}
            result = {"aggregated_output": output, "exit_code": 0, "status": "completed"}
            return [
                {"type": "item.completed", "item": {"id": "said", "type": "agent_message", "text": said}},
                {"type": "item.started", "item": call | {"status": "in_progress"}},
                {"type": "item.completed", "item": call | result},
            ]
        call = {"type": "tool_use", "id": name, "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": name, "content": output}
        return [
            {"type": "assistant", "message": {"content": [{"type": "text", "text": said}, call]}},
            {"type": "user", "message": {"content": [result]}, "tool_use_result": {"stdout": output}},
        ]

    def trace(self, adapter, size):
        trace = bytearray()
        while len(trace) < size:
            trace += samples.json_lines(*self.events(adapter, len(trace)))
        return bytes(trace[: TRACE.most])

    def attempt(self, folder, adapter, sign, trace_size=None):
        failing = {f"TestRedirect/case_{n}": "\n".join(self.code(12)) for n in range(4) if sign == "-"}
        kept = {
            storage.CANDIDATE: self.diff(),
            storage.VERDICT: samples.verdict_with(failing, [f"TestOther{n}" for n in range(300)]),
            storage.STDOUT: self.trace(adapter, trace_size or self.random.uniform(30, 400) * KIB),
        }
        files.write_tree(folder, kept)
        return folder, sha256(kept[storage.CANDIDATE])


@mock.patch("os.fsync", lambda descriptor: None)
def fill(repository, slots):
    """Leave a plan and its full ledger, and return the size of the attempts' files."""
    author, made, size = Author(), {}, 0
    tasks = [f"http-{author.random.getrandbits(48):012x}" for _ in range(slots // 2)]
    plan = samples.plan_of(tasks, PROFILES, concurrency=32)
    folder = synthetic.write_plan(repository / f"plan-{slots}", plan)
    with storage.ledger_of(folder, plan, repository / f"ledger-{slots}").controlled() as ledger:
        ledger.append(synthetic.GATES)
        for slot, binding in enumerate(plan.bindings(), 1):
            sign = "+" if author.random.random() < SOLVED[binding.profile] else "-"
            is_huge = slot % SLOTS_FOR_A_HUGE_TRACE == 0
            kind = f"{binding.profile}{sign}{'huge' if is_huge else slot % KINDS_OF_ATTEMPT}"
            if kind not in made:
                place = repository / f"attempts-{slots}" / kind
                made[kind] = author.attempt(place, binding.profile, sign, TRACE.most if is_huge else None)
            source, candidate = made[kind]
            ledger.append(rules.Reserved(slot=slot, binding=binding))
            ledger.append(rules.Started(slot=slot))
            for path in source.iterdir():
                os.link(path, files.make_folder(ledger.attempt_folder(slot)) / path.name)
                size += path.stat().st_size
            spent = min(1800, author.random.lognormvariate(5.5, 0.6))
            figures = {"agent_seconds": spent, "estimated_usd": spent / 700}
            ledger.finish(synthetic.make_receipt(plan, slot, sign, candidate=candidate, **figures), {})
    return size


def write_page(repository, slots):
    """The command's seconds, and the most bytes of memory that it held."""
    page = repository / f"page-{slots}.html"
    page.unlink(missing_ok=True)
    argv = [*RIIDO, "experiment", "report", f"plan-{slots}", "--ledger", f"ledger-{slots}", "--html", page]
    started = time.perf_counter()
    with subprocess.Popen(argv, cwd=repository, stdout=subprocess.DEVNULL) as command:
        _, status, usage = os.wait4(command.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss * KIB


def measure_writing(repository):
    # A child's peak of memory starts at its parent's, so this process must stay small.
    with ProcessPoolExecutor(1) as elsewhere:
        middle_size, large_size = elsewhere.map(partial(fill, repository), (MIDDLE, LARGE))
    middle_seconds, middle_memory = write_page(repository, MIDDLE)
    large_seconds, large_memory = write_page(repository, LARGE)
    growth = large_size / middle_size
    detail = (
        f"{large_seconds:.1f} s for {large_size / MIB:,.0f} MiB of attempts, "
        f"{middle_seconds:.1f} s for {middle_size / MIB:,.0f} MiB; linear is 1"
    )
    name = "writing the page, time for a byte at 4,800 slots against 480"
    report(name, large_seconds / middle_seconds / growth, detail, at_most=1.25)
    detail = f"{large_memory / MIB:.0f} MiB against {middle_memory / MIB:.0f} MiB; linear is {growth:.0f}"
    report(
        "writing the page, memory at 4,800 slots against 480", large_memory / middle_memory, detail, at_most=2
    )


def open_page(path):
    """In a new browser: the seconds until all is loaded and drawn, then to open an attempt and to search."""
    next_frame = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
    with browser.opened(path) as page:
        loading = page.evaluate(next_frame) / 1000

        def timed(script):
            return seconds(lambda: (page.evaluate(script), page.evaluate(next_frame)))

        opening = timed(f"document.getElementById('mark-{LARGE}').click()")
        assert page.evaluate("document.querySelector('article:target pre').checkVisibility()")
        page.keyboard.press("Escape")
        page.evaluate(f"document.getElementById('find').focus(); {next_frame}")
        searching = timed("document.execCommand('insertText', false, 'http-a')")
        assert page.evaluate("document.getElementById('found').value").endswith(" of 2,400 shown")
    return loading, opening, searching


def measure_opening(path):
    rounds = [open_page(path) for _ in range(RUNS)]
    loading, opening, searching = map(statistics.median, zip(*rounds, strict=True))
    detail = f"{path.stat().st_size / MIB:.0f} MiB; the slowest of {RUNS} took {max(rounds)[0]:.2f} s"
    report("seconds for Chromium to open the page of 4,800 slots", loading, detail, at_most=3)
    report("seconds to open an attempt on it", opening, f"median of {RUNS}", at_most=1)
    report("seconds to find a task on it", searching, f"median of {RUNS}", at_most=1)


def main(repository):
    git(files.make_folder(repository), "init", "-q")
    measure_writing(repository)
    measure_opening(repository / f"page-{LARGE}.html")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch).absolute())
    finish()
