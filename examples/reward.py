"""Reward functions for a training loop. Try them: python examples/reward.py TASK PATCH..."""

import asyncio
import sys
from collections.abc import Callable
from pathlib import Path

from riido.api import Refusal, Verdict, Verifier
from riido.integrations.rewards import all_or_nothing, partial_credit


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
