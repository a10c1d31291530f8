"""Hold the fast path to the plain one, on a task's reference."""

from collections.abc import Collection, Mapping

from riido.core.system.threads import in_order
from riido.golang.testing.channel import Order
from riido.golang.testing.results import RunResults
from riido.golang.testing.surroundings import Surroundings
from riido.task.set_aside import WHOLE_PACKAGE
from riido.verify.candidate_build import CandidateBuild, open_build
from riido.verify.locking.examining.exclusions import Exclusions, PackageFails
from riido.verify.locking.examining.required_tests import PackageTests
from riido.verify.locking.examining.stable_tests import Run, StableTests, find_stable_tests
from riido.verify.rules import CheckFailed
from riido.verify.testing.decision import ancestors
from riido.verify.testing.running import run_package, settings_of

# A difference counts if it shows this many times in a row, since a test may vary on either path.
_RUNS = 5
# Neither path has a part in these, and they are slow to find again.
_NOT_THE_BUILDS_DOING = ("needs_network", "passes_limit", "varies")


class Disagreement(Exception):
    """Says how the two paths differ."""


def _only_passing(fast: Run, plain: Run, test: str, excluded: Collection[str]) -> str | None:
    """The path on which alone the test passes, if it does so every time."""
    on_fast: set[bool] = set()
    on_plain: set[bool] = set()
    for _ in range(_RUNS):
        on_fast.add(test in fast(excluded, Order.FORWARD).passed)
        on_plain.add(test in plain(excluded, Order.FORWARD).passed)
        if on_fast & on_plain:
            return None
    return "the fast path" if True in on_fast else "the go command's build"


def _runner(build: CandidateBuild, package: str, surroundings: Surroundings) -> Run:
    def run(excluded: Collection[str], order: Order) -> RunResults:
        return run_package(build, package, settings_of(build, surroundings, excluded, order))

    return run


def _compare(fast: Run, plain: Run, package: str, found: StableTests) -> None:
    known = Exclusions()
    known.reasons = {name: why for name, why in found.excluded.items() if why.reason in _NOT_THE_BUILDS_DOING}
    try:
        other = find_stable_tests(plain, 1, lambda _: False, known)
    except PackageFails as failure:
        if WHOLE_PACKAGE in found.excluded:
            return
        raise Disagreement(str(failure)) from failure
    if WHOLE_PACKAGE in found.excluded:
        if other.passing:
            raise Disagreement(f"the tests of {package} run only with the go command's build")
        return
    passed = {test for run in other.runs for test in run.passed}
    excluded = {*found.excluded, *other.excluded}
    suspects = ({*found.passing} - passed) | ({*found.excluded} & passed)
    for test in sorted(suspects):
        if only := _only_passing(fast, plain, test, excluded - {test, *ancestors(test)}):
            raise Disagreement(f"{package} {test} passes only with {only}")


def require_agreement(fast: CandidateBuild, examined: Mapping[str, PackageTests]) -> None:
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
            found, surroundings = examined[package]
            _compare(
                _runner(fast, package, surroundings), _runner(plain, package, surroundings), package, found
            )

        # A package's `Disagreement` is raised when its turn comes.
        for _ in in_order(compare, examined, fast.threads):
            pass
