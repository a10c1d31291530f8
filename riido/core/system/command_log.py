"""Log each command that runs, with its time and how it ended, and with no secret.

A command's environment, input and output are never logged. Whoever runs a command whose arguments a
user wrote passes other words in their place.
"""

import itertools
import logging
import os
import re
import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from riido.core.text import printable

_LONGEST_COMMAND = 2000
# What follows `://`. A second `@`, in the path, could mean that the "host" is a piece of a password.
_URL_WITH_HOST = r"(?:[^/?#]*@)?(?P<host>[\w.-]+(?::\d+)?)(?:[/?#][^@]*)?"
# Git's short form, user@host:path.
_SSH_ADDRESS = r"(?s).*@(?P<host>[\w.-]+):.*"
_numbers = itertools.count(1)


def _without_credentials(word: str) -> str:
    """Cut an address down to its host. A token may stand before the host, in the path or in the query."""
    scheme, is_url, rest = word.partition("://")
    if is_url:
        url = re.fullmatch(_URL_WITH_HOST, rest)
        return f"{scheme}://{url['host']}/..." if url else f"{scheme}://..."
    if address := re.fullmatch(_SSH_ADDRESS, word):
        return f"{address['host']}:..."
    return word


def shown(argv: Sequence[str | Path]) -> str:
    """A command as one printable line."""
    command = shlex.join(_without_credentials(str(word)) for word in argv)
    if len(command) > _LONGEST_COMMAND:
        command = f"{command[:_LONGEST_COMMAND]} ..."
    return printable(command).replace("\n", "\\n")


class LoggedCommand:
    """Logs a line on entry and a line on exit. A number pairs them, since commands run side by side."""

    def __init__(self, log: logging.Logger, place: str, argv: Sequence[str | Path]) -> None:
        self._log = log
        self._place = place
        self._argv = argv
        self._number = next(_numbers)
        self._started = 0.0
        # Whoever runs the command sets this, unless an error comes first.
        self.ending = "no exit status"

    def __enter__(self) -> Self:
        self._started = time.monotonic()
        if self._log.isEnabledFor(logging.DEBUG):
            self._log.debug("[%d] %s: %s", self._number, self._place, shown(self._argv))
        return self

    def __exit__(self, *error: object) -> None:
        if self._log.isEnabledFor(logging.DEBUG):
            program = os.path.basename(shown(self._argv[:1]).strip("'"))
            seconds = time.monotonic() - self._started
            self._log.debug("[%d] %s: %s after %.3f s", self._number, program, self.ending, seconds)
