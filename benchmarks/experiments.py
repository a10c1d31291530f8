"""The ledger, `status` and the report's tables, at 48 slots and at 4,800. `experiment_page` has the page."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

from benchmarks.measure import RIIDO, finish, medians, report
from riido.experiments.ledger import runs, storage
from riido.reports.experiment import text
from riido.reports.experiment.report import Report
from tests.experiments import synthetic
from tests.support import git

SMALL, MIDDLE, LARGE = 48, 480, 4800
# Accepted, rejected and unknown, in turn.
SIGNS = "+-+?-"


def fill(repository, slots):
    """Spend every slot, yielding around each of the last 48, so that the sizes can take turns."""
    plan = synthetic.make_plan(slots // 2)
    folder = synthetic.write_plan(repository / f"plan-{slots}", plan)
    with storage.ledger_of(folder, plan, repository / f"ledger-{slots}").controlled() as ledger:
        ledger.append(synthetic.GATES)
        for number in range(slots):
            if number >= slots - SMALL:
                yield
            synthetic.spend(ledger, plan, SIGNS[number % len(SIGNS)])
        yield


def measure_writing(repository):
    """It leaves a plan and a full ledger of each size."""
    ledgers = [fill(repository, slots) for slots in (SMALL, MIDDLE, LARGE)]
    # Only the slots that are timed wait for the disk.
    with mock.patch("os.fsync", lambda descriptor: None):
        for ledger in ledgers:
            next(ledger)
    steps = [partial(next, ledger) for ledger in ledgers]
    small, _, large = medians(*steps, runs=SMALL)
    detail = f"{large * 1e3:.1f} ms for each of the last 48 of 4,800, {small * 1e3:.1f} ms for each of 48"
    report("ledger, cost of a slot at 4,800 against 48", large / small, detail, at_most=1.5)
    for ledger in ledgers:
        ledger.close()


def read_status(repository, slots):
    return runs.read(repository / f"plan-{slots}", repository / f"ledger-{slots}")


def write_report(repository, slots):
    return b"".join(text.as_markdown(Report(read_status(repository, slots))))


def measure_reading(repository):
    """In one process, and from 480 slots, so that no fixed cost can hide a steeper growth."""
    write_report(repository, SMALL)
    for name, work in ("status", read_status), ("report", write_report):
        middle, large = medians(partial(work, repository, MIDDLE), partial(work, repository, LARGE))
        growth = (large / LARGE) / (middle / MIDDLE)
        detail = f"{large * 1e3:.0f} ms at 4,800 slots, {middle * 1e3:.0f} ms at 480; linear is 1"
        report(f"{name}, cost of a slot at 4,800 against 480", growth, detail, at_most=1.25)


def measure_commands(repository):
    def command(name, slots):
        argv = [*RIIDO, "experiment", name, f"plan-{slots}", "--ledger", f"ledger-{slots}"]
        return lambda: subprocess.run(argv, cwd=repository, check=True, capture_output=True)

    for name in "status", "report":
        small, large = medians(command(name, SMALL), command(name, LARGE), runs=3)
        detail = f"{large:.2f} s against {small:.2f} s; linear is 100"
        report(f"`riido experiment {name}`, 4,800 slots against 48", large / small, detail, at_most=100)


def main(repository):
    git(repository, "init", "-q")
    measure_writing(repository)
    measure_reading(repository)
    measure_commands(repository)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    finish()
