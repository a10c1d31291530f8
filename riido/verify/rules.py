"""What each way for a check to end means. There is no I/O here.

A check names only a reason. `RULES` alone turns that into a status and a cause. Invariants:

- A candidate is accepted only at the last check.
- An unknown always has a cause, and no other status has one.
- A fault of the machine is never a rejection, and never has the cause `candidate`.
- Where several packages fail, a rejection in one outranks an unknown in another.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, get_args

from riido.golang.testing.results import RunResults
from riido.verify.verdict import Cause, Check, CheckResult, Diagnostic, MachineFault, Output, Reason, Status

CHECKS: tuple[Check, ...] = get_args(Check)
MACHINE_FAULTS: tuple[MachineFault, ...] = get_args(MachineFault)
MOST_DIAGNOSTICS = 50


class Rule(NamedTuple):
    reason: Reason
    check: Check
    status: Status
    cause: Cause | None = None


# Where the tests fail for several reasons, the verdict has the one that comes first here.
RULES = (
    *(Rule(fault, "pins", "verifier_unknown", "environment") for fault in MACHINE_FAULTS),
    Rule("patch_does_not_apply", "read", "rejected"),
    Rule("no_change", "changed", "rejected"),
    Rule("out_of_scope", "scope", "rejected"),
    Rule("syntax_error", "syntax", "rejected"),
    Rule("unsupported_shape", "shape", "verifier_unknown", "candidate"),
    Rule("guarded_construct", "shape", "verifier_unknown", "candidate"),
    Rule("not_formatted", "format", "rejected"),
    Rule("build_failed", "build", "rejected"),
    Rule("build_limit", "build", "rejected"),
    Rule("wall_limit", "build", "verifier_unknown", "candidate"),
    # A tool failed twice on the candidate, and not on the reference.
    Rule("tool_failed", "build", "verifier_unknown", "candidate"),
    Rule("tests_failed", "tests", "rejected"),
    Rule("crashed", "tests", "rejected"),
    Rule("deadlock", "tests", "rejected"),
    Rule("cpu_limit", "tests", "rejected"),
    Rule("memory_limit", "tests", "rejected"),
    Rule("scratch_limit", "tests", "rejected"),
    Rule("required_test_skipped", "tests", "rejected"),
    Rule("required_test_missing", "tests", "rejected"),
    Rule("test_binary_failed", "tests", "rejected"),
    Rule("module_changed", "module", "rejected"),
    # A candidate can sleep, or kill itself. It cannot kill its sandbox.
    Rule("wall_limit", "tests", "verifier_unknown", "candidate"),
    Rule("test_killed", "tests", "verifier_unknown", "candidate"),
    Rule("tool_killed", "tests", "verifier_unknown", "environment"),
    Rule("guarded_construct", "tests", "verifier_unknown", "candidate"),
    Rule("tests_passed", "module", "accepted"),
)
_BY_CHECK_AND_REASON = {(rule.check, rule.reason): rule for rule in RULES}
_RESULTS: dict[Status, CheckResult] = {
    "accepted": "passed",
    "rejected": "failed",
    "verifier_unknown": "unknown",
}


def rule_for(check: Check, reason: Reason) -> Rule:
    return _BY_CHECK_AND_REASON[check, reason]


def rank(rule: Rule) -> int:
    """Of several faults, the one with the lowest rank decides."""
    return RULES.index(rule)


@dataclass(frozen=True)
class Ruling:
    """How the checks came out. Those before the rule's own check passed."""

    rule: Rule
    diagnostics: tuple[Diagnostic, ...] = ()
    terminal_passes: int | None = None
    output: tuple[Output, ...] = ()
    # The runs whose results count.
    runs: tuple[RunResults, ...] = ()

    @property
    def is_accepted(self) -> bool:
        return self.rule.status == "accepted"

    def check_results(self) -> dict[str, CheckResult]:
        deciding = CHECKS.index(self.rule.check)
        results: dict[str, CheckResult] = dict.fromkeys(CHECKS[:deciding], "passed")
        results[self.rule.check] = _RESULTS[self.rule.status]
        results.update(dict.fromkeys(CHECKS[deciding + 1 :], "not_run"))
        return results


def machine_failed(code: str, message: str) -> Ruling:
    """The ruling on a candidate that could not be judged here. `code` is that of the error."""
    reason: MachineFault = code if code in MACHINE_FAULTS else "system_error"
    return Ruling(rule_for("pins", reason), (Diagnostic(message=message),))


class CheckFailed(Exception):
    """A check did not pass, so the rest are not run."""

    def __init__(self, check: Check, reason: Reason, faults: Iterable[Diagnostic]) -> None:
        distinct = tuple(dict.fromkeys(faults))
        self.ruling = Ruling(rule_for(check, reason), distinct[:MOST_DIAGNOSTICS])


def require(check: Check, reason: Reason, faults: Iterable[Diagnostic]) -> None:
    """Fail the check for this reason, if there is any fault."""
    if found := list(faults):
        raise CheckFailed(check, reason, found)
