"""The one place where an error becomes a message and an exit code."""

import os
import sys
from collections.abc import Callable

from riido.cli import output
from riido.core.errors import RiidoError, Unavailable, explain

_INTERRUPTED, _BROKEN_PIPE = 130, 141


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
        return _INTERRUPTED
    except BrokenPipeError:
        _drop_output()
        return _BROKEN_PIPE
    except OSError as system_error:
        error = explain(system_error)
    except RiidoError as known:
        error = known
    except Exception:
        # Python's own exit code for a crash is 1, which would read as a rejection.
        import traceback

        error = Unavailable("internal_error", traceback.format_exc().strip(), "This is a fault in riido.")
    output.note(f"error: {error}" + f"\n  {error.remedy}" * bool(error.remedy))
    fields = {"code": error.code, "message": error.message, "remedy": error.remedy}
    try:
        if as_json:
            output.show_json({"error": {name: output.printable(text) for name, text in fields.items()}})
        sys.stdout.flush()
    except OSError:
        _drop_output()
    return error.exit_code
