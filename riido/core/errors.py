"""The two families of error, by whose fault it is."""

import errno
from typing import ClassVar

from riido.core.text import without_logins

_BAD_PATH = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.ELOOP, errno.EEXIST)
_SHORTAGES = {
    errno.EMFILE: "Raise the limit on open files (`ulimit -n`).",
    errno.ENFILE: "Raise the machine's limit on open files (`fs.file-max`).",
    errno.EFBIG: "Raise the limit on a file's size (`ulimit -f`).",
    errno.EAGAIN: "Raise the limit on processes (`ulimit -u`, or the container's).",
    errno.ENOMEM: "Give riido more memory (`ulimit -v`, or the container's limit).",
}


class RiidoError(Exception):
    """A stable code, a sentence that names the cause and the place, and the next step."""

    exit_code: ClassVar[int]

    def __init__(self, code: str, message: str, remedy: str = "") -> None:
        # A message can end in a log or a stored record.
        message = without_logins(message)
        super().__init__(code, message, remedy)
        self.code = code
        self.message = message
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"


class Refusal(RiidoError):
    """The input is at fault."""

    exit_code = 2


class Unavailable(RiidoError):
    """The machine is at fault, so the answer is unknown."""

    exit_code = 3


def is_of_machine(error: OSError) -> bool:
    """Whether the same call, with the same input, could work on a sound machine."""
    return error.errno in (*_SHORTAGES, errno.EIO, errno.ENOSPC, errno.EDQUOT)


def out_of_memory() -> Unavailable:
    return Unavailable("out_of_memory", "riido ran out of memory", _SHORTAGES[errno.ENOMEM])


def explain(error: OSError) -> RiidoError:
    message = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
    if error.errno in _BAD_PATH:
        return Refusal("bad_path", message, "Check the path.")
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return Refusal("not_permitted", message, "Use a path that you can read and write.")
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Unavailable("disk_full", message, "Free some space there. `riido cache trim` frees the cache.")
    if error.errno in _SHORTAGES:
        return Unavailable("resource_limit", message, _SHORTAGES[error.errno])
    return Unavailable("system_error", message)
