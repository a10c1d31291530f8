"""The last resort around each command. Python's exit code for a crash is 1, which means "rejected".

This module imports nothing that can fail.
"""

import os
import sys
from collections.abc import Callable
from typing import NoReturn

UNKNOWN, INTERRUPTED = 3, 130
# For riido's own failure where it passes on the exit code of another command, as env(1) has it.
WRAPPER_FAILED = 125


def exit_with(command: Callable[[], int]) -> NoReturn:
    """Only a code that the command returns can be 1."""
    try:
        code = command()
    except KeyboardInterrupt:
        code = INTERRUPTED
    except BaseException as error:
        # argparse ends so, after help or a mistake.
        if isinstance(error, SystemExit) and error.code in (None, 0, 2, WRAPPER_FAILED):
            raise
        try:
            said = f"error: riido crashed: {error!r} (internal_error)\n  Check its installation and limits.\n"
            os.write(2, said.encode(errors="replace"))
        finally:
            os._exit(UNKNOWN)
    sys.exit(code)
