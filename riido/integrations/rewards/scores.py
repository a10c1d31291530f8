"""What a verdict is worth."""

from riido.core.errors import Refusal
from riido.verify.verdict import Verdict


def all_or_nothing(verdict: Verdict) -> float:
    """It reads only the status, so its verifier may have `fail_fast=True`."""
    return float(verdict.status == "accepted")


def partial_credit(verdict: Verdict) -> float:
    """Failing tests still earn up to half: the share that was fixed, times the share that was kept."""
    if verdict.fail_fast:
        raise ValueError("partial credit needs the result of every test, so turn fail_fast off")
    if verdict.reason != "tests_failed" or verdict.tests is None:
        return all_or_nothing(verdict)
    must_fix, must_keep = verdict.tests.must_fix, verdict.tests.must_keep
    fixed = must_fix.passed / must_fix.total if must_fix.total else 0
    kept = must_keep.passed / must_keep.total if must_keep.total else 1
    return fixed * kept / 2


def is_partial(reward: str) -> bool:
    """Read the setting `reward`, which every integration spells alike."""
    if reward not in ("binary", "partial"):
        raise Refusal("invalid_setting", f"there is no reward {reward!r}", "Choose `binary` or `partial`.")
    return reward == "partial"
