"""The ledger, `status` and the report, at 48 slots and at 4,800."""

import subprocess
import tempfile
from pathlib import Path
from unittest import mock

from benchmarks.measure import RIIDO, finish, medians, report
from riido.experiments.analysis.summary import summarise
from riido.experiments.ledger import results
from riido.reports import experiment, experiment_page
from tests.experiments import synthetic
from tests.support import git

SMALL, MIDDLE, LARGE = 48, 480, 4800


def fill(repository, slots):
    """Spend every slot, yielding around each of the last 48, so that the sizes can take turns."""
    plan = synthetic.make_plan(slots // 2)
    folder = synthetic.write_plan(repository / f"plan-{slots}", plan)
    with results.open_ledger(folder, plan, repository / f"ledger-{slots}").controlled() as ledger:
        ledger.append(synthetic.GATES)
        for number in range(slots):
            if number >= slots - SMALL:
                yield
            synthetic.spend(ledger, plan, "+-+?-"[number % 5])
        yield


def main(repository):
    git(repository, "init", "-q")
    ledgers = [fill(repository, slots) for slots in (SMALL, MIDDLE, LARGE)]
    # Only the slots that are timed wait for the disk.
    with mock.patch("os.fsync", lambda descriptor: None):
        for ledger in ledgers:
            next(ledger)
    small, _, large = medians(*(ledger.__next__ for ledger in ledgers), runs=SMALL)
    detail = f"{large * 1e3:.1f} ms for each of the last 48 of 4,800, {small * 1e3:.1f} ms for each of 48"
    report("ledger, cost of a slot at 4,800 against 48", large / small, detail, at_most=1.5)
    for ledger in ledgers:
        ledger.close()

    def status(slots):
        return results.read(repository / f"plan-{slots}", repository / f"ledger-{slots}")

    def whole_report(slots):
        summary = summarise(status(slots))
        return experiment.markdown(summary), experiment_page.render(summary)

    whole_report(SMALL)
    for name, work in ("status", status), ("report", whole_report):
        # In one process, and from 480, so that no fixed cost can hide a steeper growth.
        middle, large = medians(lambda work=work: work(MIDDLE), lambda work=work: work(LARGE))
        detail = f"{large * 1e3:.0f} ms at 4,800 slots, {middle * 1e3:.0f} ms at 480; linear is 1"
        report(f"{name}, cost of a slot at 4,800 against 480", large / middle / 10, detail, at_most=1.25)

    def command(name, slots):
        argv = [*RIIDO, "experiment", name, f"plan-{slots}", "--ledger", f"ledger-{slots}"]
        return lambda: subprocess.run(argv, cwd=repository, check=True, capture_output=True)

    for name in "status", "report":
        small, large = medians(command(name, SMALL), command(name, LARGE), runs=3)
        detail = f"{large:.2f} s against {small:.2f} s; linear is 100"
        report(f"`riido experiment {name}`, 4,800 slots against 48", large / small, detail, at_most=100)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    finish()
