"""Work out which tests a change must fix, and which of those can be tried before all others."""

from riido.core.digests import key
from riido.core.system.threads import processors
from riido.task.lock import Fixes, Lock, Tests
from riido.verify.candidate_build import CandidateBuild, open_build
from riido.verify.locking.untouched_source import try_untouched
from riido.verify.prepared_task import PreparedTask
from riido.verify.testing.decision import top_of
from riido.verify.testing.reference_build import reference_build
from riido.verify.testing.suite import Demands, Suite


def passing_alone(reference: CandidateBuild, demands: Demands, must_fix: Tests) -> Tests:
    """The top-level tests of `must_fix`, in each package where the reference passes them without the rest."""
    top_level = {package: sorted({*map(top_of, names)}) for package, names in must_fix.items()}
    # Where they are all of a package's tests, that is known.
    known = demands.within(top_level).required
    doubtful = {name: tests for name, tests in top_level.items() if known[name] != demands.required[name]}
    suite = Suite(reference, demands, alone=doubtful)
    failing = {run.package for run in suite.run_all() if suite.failing(run)}
    return {package: tests for package, tests in top_level.items() if package not in failing}


def of_task(prepared: PreparedTask, demands: Demands, lock: Lock, lock_digest: str) -> Fixes:
    """For a lock that lacks them, the answer is worked out once and kept."""
    if lock.must_fix is not None:
        return Fixes(lock.must_fix, lock.tried_first)

    def work_out() -> Fixes:
        with (
            reference_build(prepared, processors()) as reference,
            open_build(prepared, {}, processors()) as untouched,
        ):
            must_fix = try_untouched(untouched, reference, demands, 1).must_fix
            return Fixes(must_fix, passing_alone(reference, demands, must_fix))

    return prepared.project.recall_or_make(key("fixes", lock_digest), Fixes, work_out)
