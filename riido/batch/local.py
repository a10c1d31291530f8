"""Verify many candidates on this machine."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from riido.core.threads import in_order, processors
from riido.tasks.verdict import Verdict
from riido.tasks.verifier import Verifier


def verify_all(
    verifier: Verifier, candidates: Iterable[Path | bytes], jobs: int | None = None
) -> Iterator[Verdict]:
    """Yield a new verdict for each candidate, in order. None is reused."""
    return in_order(verifier.verify, candidates, jobs or processors())
