"""`-v`: show riido's log on standard error. No other module configures logging."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from riido.cli import output


class _NoteHandler(logging.Handler):
    """Prints as other notes do, so that the text is printable and a progress bar makes room for it."""

    def emit(self, record: logging.LogRecord) -> None:
        # A log that cannot be written must not change a verdict.
        with suppress(OSError):
            output.note(f"riido: {record.getMessage()}")


@contextmanager
def showing_log() -> Iterator[None]:
    # Only riido's own loggers: those of a model's client would show its requests, headers and all.
    log = logging.getLogger("riido")
    handler, earlier_level = _NoteHandler(), log.level
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        log.setLevel(earlier_level)
        log.removeHandler(handler)
