"""The one place where an error becomes a message and an exit code."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

from riido.cli import output
from riido.cli.crashes import INTERRUPTED
from riido.core.errors import RiidoError, Unavailable, explain, out_of_memory

_BROKEN_PIPE = 141


def _drop_output() -> None:
    """Python flushes once more on its way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def guarded(work: Callable[[], int], *, as_json: bool) -> int:
    try:
        code = work()
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        output.note("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        _drop_output()
        return _BROKEN_PIPE
    except OSError as system_error:
        error = explain(system_error)
    except RiidoError as known:
        error = known
    except MemoryError:
        error = out_of_memory()
    except Exception:
        import traceback

        error = Unavailable("internal_error", traceback.format_exc().strip(), "This is a fault in riido.")
    with suppress(OSError):
        output.note(f"error: {error}\n  {error.remedy}".rstrip())
    fields = {"code": error.code, "message": error.message, "remedy": error.remedy}
    try:
        if as_json:
            output.show_json({"error": {name: output.printable(text) for name, text in fields.items()}})
        sys.stdout.flush()
    except OSError:
        _drop_output()
    return error.exit_code
