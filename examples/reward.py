"""A reward function for a training loop. Try it: python examples/reward.py TASK PATCH..."""

import asyncio
import sys
from pathlib import Path

from riido.api import Refusal, Verifier


async def reward(verifier: Verifier, patch: bytes) -> float | None:
    """1 for accepted work and 0 for any other. None masks the sample: the machine was at fault."""
    try:
        verdict = await verifier.verify_async(patch)
    except Refusal as refusal:
        if refusal.code in ("limit_exceeded", "not_utf8"):
            return 0.0
        raise
    if verdict.cause == "environment":
        return None
    # An unknown that the candidate caused earns nothing, or a policy would learn to cause it.
    return float(verdict.status == "accepted")


async def main(task: str, *patches: str) -> None:
    verifier = Verifier(task)
    print(await asyncio.gather(*(reward(verifier, Path(patch).read_bytes()) for patch in patches)))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
