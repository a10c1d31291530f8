"""Tell whether a folder's task is sealed, and keep such a task out of errors."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from riido.core import files, limits, records
from riido.core.errors import Refusal, RiidoError, Unavailable, explain
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE, locate
from riido.verify.withholding import HOW_TO_SEE, withheld_error

_SEALING_LINE = re.compile(rb"""(?m)^\W*partition\W*=[\s"']*+(?!development\b)""")


def is_sealed(task: str | Path) -> bool | None:
    """`task` is a folder or a shipped id. None if there is no definition to read."""
    with suppress(Refusal, OSError):
        path = locate(task) / DEFINITION_FILE
        try:
            return records.read_toml(path, Definition).is_sealed
        except Refusal:
            # A mistake elsewhere in the file must not unseal the task.
            return bool(_SEALING_LINE.search(files.read_bytes(path, limits.DOCUMENT)))
    return None


def _without_content(raised: Exception) -> RiidoError:
    if isinstance(raised, RiidoError):
        return withheld_error(raised)
    if isinstance(raised, OSError):
        return withheld_error(explain(raised))
    # The frames are riido's own code, and only the exception's text can hold a value.
    frames = "".join(traceback.format_tb(raised.__traceback__))
    message = f"{type(raised).__name__}, whose text is withheld since the task is sealed, at:\n{frames}"
    return Unavailable("internal_error", message.strip(), f"This is a fault in riido. {HOW_TO_SEE}")


@contextmanager
def withholding_errors(*, when: bool) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        if not when:
            raise
        raise _without_content(error) from None


@contextmanager
def withholding_errors_of(task: str | Path, *, show_sealed: bool) -> Iterator[None]:
    """For work that may fail before the task is loaded. The folder is read only after a failure."""
    try:
        yield
    except Exception:
        with withholding_errors(when=not show_sealed and bool(is_sealed(task))):
            raise
