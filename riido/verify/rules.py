"""How one check, or all of them, came out."""

from collections.abc import Iterable
from dataclasses import dataclass

from riido.verify.verdict import Cause, Diagnostic, Output, Status

MOST_DIAGNOSTICS = 50


@dataclass(frozen=True, kw_only=True)
class Ruling:
    # The check that decided. Those before it passed.
    check: str
    status: Status
    reason: str
    cause: Cause | None = None
    terminal_passes: int | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    output: tuple[Output, ...] = ()


class Stop(Exception):
    """A check did not pass, so the rest are not run."""

    def __init__(self, check: str, status: Status, reason: str, diagnostics: Iterable[Diagnostic]) -> None:
        cause: Cause | None = "candidate" if status == "verifier_unknown" else None
        shown = tuple(dict.fromkeys(diagnostics))[:MOST_DIAGNOSTICS]
        self.ruling = Ruling(check=check, status=status, reason=reason, cause=cause, diagnostics=shown)


def require(check: str, status: Status, reason: str, faults: Iterable[Diagnostic]) -> None:
    if found := list(faults):
        raise Stop(check, status, reason, found)
