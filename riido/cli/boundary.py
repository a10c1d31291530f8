"""The one place where an error becomes a message and an exit code."""

import errno
import os
import sys
from collections.abc import Callable

from riido.cli import output
from riido.core.errors import Refusal, RiidoError, Unavailable

_INTERRUPTED, _BROKEN_PIPE = 130, 141
_BAD_PATH = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.ELOOP, errno.EEXIST)


def _explain(error: OSError) -> RiidoError:
    message = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
    if error.errno in _BAD_PATH:
        return Refusal("bad_path", message, "Check the path.")
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return Refusal("not_permitted", message, "Use a path that you may; RIIDO_CACHE moves the cache.")
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Unavailable("disk_full", message, "Free some space, for example with `riido cache trim`.")
    return Unavailable("system_error", message)


def guarded(work: Callable[[], int], *, as_json: bool) -> int:
    try:
        code = work()
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        output.note("interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except OSError as system_error:
        error = _explain(system_error)
    except RiidoError as known:
        error = known
    except Exception:
        # Python's own exit code for a crash is 1, which would read as a rejection.
        import traceback

        error = Unavailable("internal_error", traceback.format_exc().strip(), "This is a fault in riido.")
    output.note(f"error: {error}" + f"\n  {error.remedy}" * bool(error.remedy))
    if as_json:
        fields = {"code": error.code, "message": error.message, "remedy": error.remedy}
        output.show_json({"error": {name: output.printable(text) for name, text in fields.items()}})
    return error.exit_code
