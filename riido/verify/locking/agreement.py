"""Hold the fast path to the plain one, on a task's reference."""

from collections.abc import Callable, Mapping
from functools import partial

from riido.core.errors import Refusal
from riido.core.system.threads import in_order
from riido.golang.testing.channel import Order
from riido.golang.testing.results import RunResults
from riido.verify.candidate_build import CandidateBuild, open_build
from riido.verify.locking.stable_tests import StableTests, find_stable_tests
from riido.verify.rules import CheckFailed
from riido.verify.testing.decision import ancestors
from riido.verify.testing.running import run_package

# A difference counts if it shows this many times in a row, since a test may vary on either path.
_RUNS = 5


class Disagreement(Exception):
    """Says how the two paths differ."""


def _passes(run: Callable[[], RunResults], test: str) -> set[bool]:
    return {test in run().passed for _ in range(_RUNS)}


def _compare(fast: CandidateBuild, plain: CandidateBuild, package: str, found: StableTests) -> None:
    try:
        other = find_stable_tests(
            partial(run_package, plain, package), 1, lambda _: False, counts_processors=False
        )
    except Refusal as refusal:
        raise Disagreement(refusal.message) from refusal
    passed = {test for run in other.runs for test in run.passed}
    excluded = {*found.excluded, *other.excluded}
    suspects = ({*found.passing} - passed) | ({*found.excluded} & passed)
    for test in sorted(suspects):
        others = excluded - {test, *ancestors(test)}
        on_fast = _passes(partial(run_package, fast, package, others, Order.FORWARD), test)
        on_plain = _passes(partial(run_package, plain, package, others, Order.FORWARD), test)
        if on_fast.isdisjoint(on_plain):
            only = "the fast path" if True in on_fast else "the go command's build"
            raise Disagreement(f"{package} {test} passes only with {only}")


def require_agreement(fast: CandidateBuild, stable: Mapping[str, StableTests]) -> None:
    if fast.plan.needs_go_command or fast.prepared.is_plain:
        return
    with open_build(fast.prepared.on_plain_path(), fast.changes, fast.threads) as plain:
        try:
            plain.compile()
        except CheckFailed as failure:
            raise Disagreement(
                f"the go command does not build it: {failure.ruling.diagnostics[0]}"
            ) from failure

        def compare(package: str) -> None:
            _compare(fast, plain, package, stable[package])

        # A package's `Disagreement` is raised when its turn comes.
        for _ in in_order(compare, stable, fast.threads):
            pass
