"""The checks on which files a candidate changes."""

from collections.abc import Iterator

from riido.core.text import printable
from riido.patch.apply import LINK
from riido.verify.candidate.scope import SortedChanges
from riido.verify.verdict import Diagnostic


def misfits(found: SortedChanges) -> Iterator[Diagnostic]:
    """The files that matter, and whose part of the patch does not apply."""
    for name, edit in found.opaque.items():
        if edit != LINK:
            yield Diagnostic(message=edit.why, file=printable(name))


def lack_of_change(found: SortedChanges) -> Iterator[Diagnostic]:
    if not (found.taken or found.forbidden or found.opaque):
        yield Diagnostic(message="no file that is assessed has changed")


def out_of_scope(found: SortedChanges) -> Iterator[Diagnostic]:
    """go.mod comes first."""
    reasons = found.forbidden | {name: edit.why for name, edit in found.opaque.items()}
    for name in sorted(reasons, key=lambda name: (name != "go.mod", name)):
        yield Diagnostic(message=reasons[name], file=printable(name))
