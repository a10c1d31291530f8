"""Let commands write to a checkout."""

import os
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from riido.core import forks
from riido.sandbox import identity
from riido.sandbox.job import NOBODY
from riido.shell.running import owners

# It waits for a line, and runs its arguments if riido ends without sending one.
_GUARD = 'read -r line || exec "$@"'


class Checkout(NamedTuple):
    folder: Path

    @property
    def git_folder(self) -> Path:
        """No command can see it."""
        return self.folder / ".git"

    @property
    def own_folder(self) -> Path:
        return self.git_folder / "riido"

    @property
    def repository(self) -> Path:
        """What commands see in place of the checkout's .git."""
        return self.own_folder / "git"

    @property
    def mark(self) -> Path:
        return self.own_folder / "mark"

    def let_owner_in(self) -> None:
        """A command may have shut everyone out, and must not keep the next one from starting."""
        with suppress(FileNotFoundError, NotADirectoryError):
            mode = self.folder.stat().st_mode
            if mode & stat.S_IRWXU != stat.S_IRWXU:
                self.folder.chmod(mode | stat.S_IRWXU)

    def name(self) -> str:
        """Empty if it is gone. No copy of a file has its change time, so a copy has another name."""
        try:
            status = self.mark.stat()
            return f"{self.mark.read_bytes().hex()} {status.st_ino} {status.st_ctime_ns}"
        except (FileNotFoundError, NotADirectoryError):
            return ""


@contextmanager
def _guarded(git_folder: Path, folders: list[str]) -> Iterator[None]:
    """Have the files taken back even if riido is killed."""
    program = [sys.executable, "-IS", owners.__file__, str(git_folder), str(NOBODY), *folders]
    theirs, ours = forks.pipe()
    with closing(theirs), closing(ours):
        with forks.postponed:
            guard = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD, "sh", *program],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )
        try:
            yield
        finally:
            os.write(ours.fileno(), b"\n")
            guard.wait()


@contextmanager
def lent(checkout: Checkout) -> Iterator[None]:
    """Any number of threads and processes may do this at once."""
    with ExitStack() as stack:
        stack.callback(checkout.let_owner_in)
        if identity.becomes_nobody():
            folders = [str(checkout.folder), str(checkout.repository)]
            stack.enter_context(_guarded(checkout.git_folder, folders))
            opened = forks.Private(partial(os.open, checkout.git_folder, os.O_RDONLY | os.O_DIRECTORY))
            stack.callback(opened.close)
            stack.callback(owners.take_back, opened.fileno(), NOBODY, folders)
            owners.lend(opened.fileno(), NOBODY, folders)
        yield
