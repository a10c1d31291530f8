"""Learn from repeated runs of the reference which of a package's tests can be required."""

import os
import re
import time
from collections.abc import Callable, Collection
from typing import NamedTuple

from riido.core.errors import Refusal, Unavailable
from riido.core.text import excerpt
from riido.golang.testing.channel import Order
from riido.golang.testing.results import RunResults
from riido.verify.testing.decision import ancestors, deepest, early_ending, nearest_among, parent_of, printed
from riido.verify.testing.luck import other_orders

# A crash shows one bad test at a time.
_MOST_ROUNDS = 40


class StableTests(NamedTuple):
    passing: list[str]
    excluded: list[str]
    # Those in which nothing failed.
    runs: list[RunResults]


def _culprits(run: RunResults) -> list[str]:
    ending = early_ending(run)
    if ending == "tool_killed":
        raise Unavailable(ending, f"the tests of {run.package} were killed from outside", "Try again.")
    found = deepest(run.failed)
    if ending:
        # Parallel tests wait for the others, so of those that are unfinished the last is blamed first.
        running = set(deepest(run.unfinished()))
        found += [name for name in run.begun if name in running][-1:]
    if not found and (ending or not run.outcome.succeeded):
        message = f"with the reference, the tests of {run.package} fail outside any test: {printed(run)}"
        raise Refusal("reference_fails", message, "Correct it, or leave the package out with `packages`.")
    return found


def _steady_passes(runs: list[RunResults], elsewhere: list[RunResults]) -> list[str]:
    """Where a subtest's name varies, or holds this year or an address, only its parent is required."""
    named = [set(run.begun) for run in runs + elsewhere]
    fleeting = re.compile(f"/.*(?:{time.strftime('%Y')}|0x[0-9a-f]{{6}})")
    everywhere = set.intersection(*named)
    unsteady = {name for name in set.union(*named) if name not in everywhere or fleeting.search(name)}
    parents = {nearest_among(everywhere, ancestors(name)) for name in unsteady}
    passed = set.intersection(*(set(run.passed) for run in runs))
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


def _protected_test_fails(run: RunResults, name: str, *, varies: bool) -> Refusal:
    said = excerpt(run.failed.get(name, "")) or printed(run)
    if varies:
        message = f"{run.package} {name} varies from run to run with the reference: {said}"
        return Refusal("contract_unstable", message, "Make the test deterministic.")
    message = f"the reference fails {run.package} {name}: {said}"
    return Refusal("reference_fails", message, "Correct the reference or the test.")


def find_stable_tests(
    run: Callable[[Collection[str], Order], RunResults],
    times: int,
    protected: Callable[[str], bool],
    *,
    counts_processors: bool,
) -> StableTests:
    """Exclude tests until `times` runs in a row are clean and alike. A `protected` test refuses instead.

    The runs take in each order of maps that a verdict will try, even if they are then more than `times`.
    """
    excluded: set[str] = set()
    seen: set[str] = set()
    ever_passed: set[str] = set()
    clean: list[RunResults] = []
    orders: list[Order] = []
    rounds = 0
    while rounds < _MOST_ROUNDS:
        order = orders.pop(0) if clean and orders else Order.FORWARD
        latest = run(excluded, order)
        culprits = _culprits(latest)
        if clean and not culprits:
            skips = set(latest.skipped) ^ set(clean[0].skipped)
            culprits = deepest(skips & set(latest.begun) & set(clean[0].begun))
        for name in culprits:
            if protected(name):
                later = (run(excluded, Order.FORWARD) for _ in range(times - 1))
                varies = name in ever_passed or any(name in again.passed for again in later)
                raise _protected_test_fails(latest, name, varies=varies)
        ever_passed.update(latest.passed)
        for name in culprits:
            # A name that is new each time can be excluded only through its parent.
            has_excluded_sibling = any(parent_of(old) == parent_of(name) for old in excluded)
            is_new = bool(seen) and name not in seen and has_excluded_sibling
            excluded.add(parent_of(name) if is_new and "/" in name else name)
        seen.update(latest.begun)
        if culprits:
            clean = []
            rounds += 1
            continue
        if not clean:
            orders = [other for other, _ in other_orders(latest)]
        clean.append(latest)
        if len(clean) >= times and not orders:
            outermost = (name for name in excluded if excluded.isdisjoint(ancestors(name)))
            elsewhere = _on_one_processor(lambda: run(excluded, Order.FORWARD)) if counts_processors else []
            return StableTests(_steady_passes(clean, elsewhere), sorted(outermost), clean)
    message = f"the tests of {latest.package} keep failing with the reference: {printed(latest)}"
    raise Refusal("reference_fails", message, "Correct it, or leave the package out with `packages`.")
