"""Word a lock's refusal for someone who gave solved work, and never saw a task's folder."""

from collections.abc import Sequence

from riido.authoring.building import older_go
from riido.authoring.building.release_choice import Failure, failed_check, lacks_c_library, printed
from riido.authoring.solved.split import SolvedWork
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.text import excerpt
from riido.golang.toolchain import at_hand
from riido.golang.toolchain.releases import Toolchain

# The lock's own remedies name reference.patch, contract/ and task.toml.
_REMEDIES = {
    "reference_fails": "Make the solution pass its tests, with no network.",
    "source_passes": "Add a test that fails without the change.",
    "contract_not_run": "Add a test that runs on this machine, and fails without the change.",
    "contract_unstable": "Make the test give the same result on each run.",
    "required_test_missing": "Add a test that passes with the change.",
}
_MAY_BE_FOR_AGE = ("reference_fails", "contract_not_run", "required_test_missing")


def _reworded(refusal: Refusal) -> Refusal:
    check = failed_check(refusal)
    if check is None or check.ruling.rule.check in ("syntax", "build", "tests", "module"):
        return Refusal(refusal.code, refusal.message, _REMEDIES.get(refusal.code, refusal.remedy))
    if check.ruling.rule.check == "format":
        return Refusal(refusal.code, refusal.message, "Run gofmt on the solution.")
    if check.ruling.rule.check == "changed":
        message = "the change touches only files that no build reads, or that belong to the tests"
        return Refusal("no_source_change", message, "Name a change to the code under test.")
    places = "".join(f"\n  {diagnostic}" for diagnostic in check.ruling.diagnostics[:5])
    message = f"riido would not take this change from a candidate ({check.ruling.rule.reason}):{places}"
    return Refusal("unsupported_change", message, "Make that part of the change in a step of its own.")


def _needs_older_go(toolchain: Toolchain, work: SolvedWork, failure: Failure) -> Refusal | None:
    release, refusal = failure
    if refusal.code not in _MAY_BE_FOR_AGE:
        return None
    why = older_go.why_needed(toolchain, work, release, printed(refusal))
    if why is None:
        return None
    message = f"the code needs an older Go than {release}: {why}. With {release}, {refusal.message}"
    remedy = (
        f"Add the folder of one to RIIDO_GOROOTS. riido works with Go 1.{at_hand.OLDEST_MINOR} and later."
    )
    return Refusal("needs_older_go", message, remedy)


def explain(toolchain: Toolchain, work: SolvedWork, failures: Sequence[Failure]) -> RiidoError:
    """The one error for all the releases that were tried, which are newest first."""
    tried = [failure for failure in failures if failure.refusal.code != "needs_newer_go"] or failures[:1]
    # An older release that got as far as the untouched source knows more than one that failed before it.
    last = tried[-1]
    if last.refusal.code not in _MAY_BE_FOR_AGE:
        return _reworded(last.refusal)
    if lacks_c_library(last.refusal, work.solved):
        message = f"this machine lacks a C library that the code needs:\n{excerpt(printed(last.refusal))}"
        return Unavailable("c_library_missing", message, "Install it, with its headers.")
    if too_new := _needs_older_go(toolchain, work, last):
        return too_new
    refusal = _reworded(tried[0].refusal)
    if len(tried) == 1:
        return refusal
    releases = ", ".join(failure.release for failure in tried)
    return Refusal(refusal.code, f"{refusal.message}\n  Tried with {releases}.", refusal.remedy)
