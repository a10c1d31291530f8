"""Learn from repeated runs of the reference which of a package's tests can be required."""

import os
import re
import time
from collections.abc import Callable, Collection, Set
from typing import NamedTuple

from riido.core.errors import Refusal
from riido.core.text import excerpt
from riido.golang.testing.channel import Order
from riido.golang.testing.results import RunResults
from riido.task.set_aside import SetAside
from riido.verify.locking.examining import exclusions
from riido.verify.locking.examining.exclusions import Exclusions, PackageFails
from riido.verify.testing.decision import ancestors, deepest, nearest_among
from riido.verify.testing.luck import other_orders

# A crash shows one bad test at a time.
MOST_ROUNDS = 40
# A goroutine that outlives its test can fail now and then, where no test can be blamed.
_MOST_STRAY_FAILURES = 2
_ADDRESS, _TEMPORARY_PATH = "0x[0-9a-f]{6}", "tmp/[^/]*[0-9]{6}"
Run = Callable[[Collection[str], Order], RunResults]


class StableTests(NamedTuple):
    passing: list[str]
    excluded: dict[str, SetAside]
    # Those in which nothing failed.
    runs: list[RunResults]

    def skipping(self) -> dict[str, SetAside]:
        if not self.runs:
            return {}
        first = self.runs[0]
        names = [name for name in first.skipped if all(name in run.skipped for run in self.runs)]
        return {name: exclusions.explain(first, name, (), "skips_itself") for name in sorted(names)}


def _steady_passes(runs: list[RunResults], elsewhere: list[RunResults], excluded: Set[str]) -> list[str]:
    """A name with this year, an address or a temporary path in it is never required.

    If any other name varies, those beside it may be alike by chance, so only their parent is required.
    """
    this_year = f"(?<![#0-9]){time.strftime('%Y')}"
    fleeting = re.compile(f"/.*(?:{this_year}|{_ADDRESS}|{_TEMPORARY_PATH})")

    def counts(name: str) -> bool:
        return not fleeting.search(name) and excluded.isdisjoint([name, *ancestors(name)])

    named = [set(filter(counts, run.begun)) for run in runs + elsewhere]
    everywhere = set.intersection(*named)
    parents = {nearest_among(everywhere, ancestors(name)) for name in set.union(*named) - everywhere}
    passed = everywhere.intersection(*(run.passed for run in runs))
    return sorted(name for name in passed if parents.isdisjoint(ancestors(name)))


def _on_one_processor(run: Callable[[], RunResults]) -> list[RunResults]:
    """A run that only shows which names depend on the machine. The setting is this thread's alone."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        results = run()
    finally:
        os.sched_setaffinity(0, allowed)
    return [results] if results.finished else []


def protected_test_fails(run: RunResults, name: str, *, varies: bool) -> Refusal:
    said = excerpt(exclusions.output_of(run, name))
    if varies:
        message = f"{run.package} {name} varies from run to run with the reference: {said}"
        return Refusal("contract_unstable", message, "Make the test deterministic.")
    message = f"the reference fails {run.package} {name}: {said}"
    reason = exclusions.explain(run, name, ()).reason
    if reason == "needs_network":
        return Refusal("reference_fails", message, "The test needs the network, which no task's tests get.")
    if reason == "needs_program":
        return Refusal("reference_fails", message, "Install the program that the test starts.")
    if reason == "passes_limit":
        return Refusal("reference_fails", message, "Raise `timeout_seconds` or `memory_mib`, or mend a hang.")
    return Refusal("reference_fails", message, "Correct the reference or the test.")


def find_stable_tests(
    run: Run,
    times: int,
    protected: Callable[[str], bool],
    known: Exclusions,
    *,
    first: RunResults | None = None,
    counts_processors: bool = False,
) -> StableTests:
    """Exclude tests until `times` runs are clean and alike. A `protected` test refuses instead.

    The runs take in each order of maps that a verdict will try, even if they are then more than `times`.
    `first` is a run that was already made. Raises `PackageFails`.
    """
    excluded = known.reasons.keys()
    clean: list[RunResults] = []
    orders: list[Order] = []
    rounds = stray_failures = 0
    while rounds < MOST_ROUNDS:
        order = orders.pop(0) if clean and orders else Order.FORWARD
        latest = first or run(excluded, order)
        first = None
        try:
            culprits = exclusions.culprits(latest)
        except PackageFails:
            stray_failures += 1
            if stray_failures > _MOST_STRAY_FAILURES:
                raise
            orders.insert(0, order)
            continue
        skips_at_times = False
        if clean and not culprits:
            skips = set(latest.skipped) ^ set(clean[0].skipped)
            culprits = deepest(skips & set(latest.begun) & set(clean[0].begun))
            skips_at_times = True
        for name in filter(protected, culprits):
            later = (run(excluded, Order.FORWARD) for _ in range(times - 1))
            varies = name in known.ever_passed or any(name in again.passed for again in later)
            raise protected_test_fails(latest, name, varies=varies)
        known.learn(latest, culprits, "varies" if skips_at_times else None)
        if culprits:
            # The earlier runs still count for the other tests, and a slow suite could not afford them again.
            orders.insert(0, order)
            rounds += 1
            continue
        if not clean:
            orders = [other for other, _ in other_orders(latest)]
        clean.append(latest)
        if len(clean) >= times and not orders:
            elsewhere = _on_one_processor(lambda: run(excluded, Order.FORWARD)) if counts_processors else []
            return StableTests(_steady_passes(clean, elsewhere, excluded), known.outermost(), clean)
    raise PackageFails(latest, "keep failing")
