"""Reward functions for a training loop. Try them: python examples/reward.py TASK PATCH..."""

import asyncio
import sys
from collections.abc import Callable
from pathlib import Path

from riido.api import Refusal, Verdict, Verifier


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


async def reward(
    verifier: Verifier, patch: bytes, score: Callable[[Verdict], float] = all_or_nothing
) -> float | None:
    """None masks the sample: the machine was at fault."""
    try:
        verdict = await verifier.verify_async(patch)
    except Refusal as refusal:
        if refusal.code in ("limit_exceeded", "not_utf8"):
            return 0.0
        raise
    if verdict.cause == "environment":
        return None
    # An unknown that the candidate caused earns nothing, or a policy would learn to cause it.
    return score(verdict)


async def main(task: str, *paths: str) -> None:
    patches = [Path(path).read_bytes() for path in paths]
    quick, thorough = Verifier(task, fail_fast=True), Verifier(task)
    print("all or nothing:", await asyncio.gather(*(reward(quick, patch) for patch in patches)))
    partial = [reward(thorough, patch, partial_credit) for patch in patches]
    print("partial credit:", await asyncio.gather(*partial))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
