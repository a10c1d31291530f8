"""The two families of error, by whose fault it is."""

import errno
from typing import ClassVar

_BAD_PATH = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.ELOOP, errno.EEXIST)


class RiidoError(Exception):
    """A stable code, a sentence that names the cause and the place, and the next step."""

    exit_code: ClassVar[int]

    def __init__(self, code: str, message: str, remedy: str = "") -> None:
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


def explain(error: OSError) -> RiidoError:
    message = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
    if error.errno in _BAD_PATH:
        return Refusal("bad_path", message, "Check the path.")
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return Refusal("not_permitted", message, "Use a path that you can read and write.")
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Unavailable("disk_full", message, "Free some space there. `riido cache trim` frees the cache.")
    return Unavailable("system_error", message)
