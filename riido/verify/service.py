"""What verifies the candidates of many tasks, on this machine or on another."""

import os
from pathlib import Path
from typing import Protocol, Self

from riido.core.errors import Refusal, RiidoError
from riido.task.spec import Spec
from riido.verify.verdict import Verdict


class BadPatch(Refusal):
    """The candidate itself was refused, so that counts against its author."""


def blamed_on_candidate(error: RiidoError) -> RiidoError:
    """An error from reading or judging a candidate, as a `BadPatch` if the candidate is at fault."""
    kind = BadPatch if error.code in ("limit_exceeded", "not_utf8") else type(error)
    return kind(error.code, error.message, error.remedy)


class VerifierService(Protocol):
    """Thread-safe. Bad input raises `Refusal`, and a machine's fault outside a verdict `Unavailable`."""

    def task_ids(self) -> list[str]: ...

    def spec(self, task_id: str) -> Spec:
        """All that an agent may be told."""

    def checkout(self, task_id: str, folder: Path) -> None:
        """Make `folder`, which must be new or empty, a repository of the starting source."""

    def capture(self, task_id: str, folder: Path) -> bytes:
        """The patch that turns the starting source into the folder."""

    def verify(self, task_id: str, candidate: Path | bytes, *, fail_fast: bool = False) -> Verdict:
        """Judge a folder, a patch file or a patch's bytes."""

    async def verify_async(
        self, task_id: str, candidate: Path | bytes, *, fail_fast: bool = False
    ) -> Verdict: ...

    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def require_candidate(candidate: object) -> None:
    if not isinstance(candidate, bytes | Path):
        raise TypeError("a candidate is a pathlib.Path, or a patch as bytes")
    if isinstance(candidate, Path) and not os.path.exists(candidate):
        raise Refusal("bad_path", f"the candidate {candidate} does not exist", "Name a folder or a patch.")
