"""Show that the source fails its contract until it is changed."""

from contextlib import suppress

from riido.core.errors import Refusal
from riido.core.system.threads import processors
from riido.task.lock import SetAsideTests
from riido.task.set_aside import WHOLE_PACKAGE
from riido.verify.prepared_task import PreparedTask
from riido.verify.rules import CheckFailed, Ruling
from riido.verify.testing.luck import other_orders
from riido.verify.testing.suite import Demands, Suite, require_machine, suite_of


def _in_every_order(suite: Suite) -> Ruling:
    """The fault to be mended may be one of order, which shows only when a map is walked another way."""
    runs = suite.run_all()
    ruling = suite.decide(runs)
    if ruling.is_accepted:
        for first in runs:
            for order, _ in other_orders(first):
                run = suite.run(first.package, order)
                if suite.failing(run):
                    return suite.decide([run])
    return ruling


def require_broken_before(prepared: PreparedTask, demands: Demands, set_aside: SetAsideTests) -> None:
    """A package is set aside whole only if it is not the reference that breaks it."""
    whole = {package: tests[WHOLE_PACKAGE] for package, tests in set_aside.items() if WHOLE_PACKAGE in tests}
    if not whole:
        return
    with suppress(CheckFailed), suite_of(prepared, {}, demands, processors()) as suite:
        for package in sorted(whole.keys() & suite.build.binaries.keys()):
            run = suite.run(package)
            if run.finished and (run.outcome.succeeded or run.failed):
                message = f"the tests of {package} fail outside any test, and only with the reference: "
                raise Refusal("reference_fails", message + whole[package].output, "Correct the reference.")


def require_source_fails(prepared: PreparedTask, demands: Demands, runs: int) -> None:
    with suppress(CheckFailed), suite_of(prepared, {}, demands, processors()) as suite:
        for attempt in range(runs):
            ruling = _in_every_order(suite)
            require_machine(ruling)
            if ruling.is_accepted:
                code = "contract_unstable" if attempt else "source_passes"
                when = "sometimes" if attempt else "already"
                message = (
                    f"the untouched source of {prepared.definition.id} {when} passes every required test"
                )
                raise Refusal(code, message, "Add a test to contract/ that always needs the change.")
            # Waiting for a limit again would show nothing new.
            if ruling.rule.reason.endswith("_limit"):
                return
