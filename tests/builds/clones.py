"""`python -m tests.builds.clones [EVIDENCE_DIR]`: replay HEAD in two clones that share only the Go release.

Each has its own path, user, umask, time zone, locale and Git settings, and starts with empty caches.
Under root the users are real ones. Anyone else can only appear as others, in a user namespace.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from riido.core import files
from riido.core.system import process
from riido.golang.toolchain import releases
from tests.support import ROOT, git


class Person(NamedTuple):
    user: int
    place: str
    umask: int
    autocrlf: str
    env: dict[str, str]


PEOPLE = (
    Person(61001, "a", 0o022, "false", {"TZ": "UTC", "LC_ALL": "C"}),
    Person(61002, "much deeper/café clone", 0o077, "true", {"TZ": "Asia/Kathmandu", "LC_ALL": "C.UTF-8"}),
)
# How Go reaches a module proxy.
_NETWORK = ("GOPROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_DIR", "SSL_CERT_FILE")


def _as_user(user, home, needed):
    """The start of a command line. `needed` stays readable even below a folder that only root may enter."""
    words = ["bwrap", "--dev-bind", "/", "/"]
    if os.geteuid():
        return [*words, "--unshare-user", "--uid", str(user), "--gid", str(user)]
    process.run(["chown", "-hR", f"{user}:{user}", home])
    needed = sorted({path.resolve() for path in (home, *needed)})
    closed = {up for path in needed for up in path.parents if not up.stat().st_mode & 0o001}
    for folder in sorted(folder for folder in closed if closed.isdisjoint(folder.parents)):
        words += ["--tmpfs", folder]
        for path in (path for path in needed if path.is_relative_to(folder)):
            words += ["--dir", path.parent, "--bind", path, path]
    return [*words, "setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]


def run_in_clone(repository, person, home, *args, env=None, needed=(), **options):
    """Clone into a new home, and run riido there as that person. Returns the clone and the process."""
    clone, goroot = files.make_folder(home / person.place), releases.find().root
    git(home, "clone", "-q", "--no-local", "-c", f"core.autocrlf={person.autocrlf}", repository, clone)
    settings = {name: os.environ[name] for name in ("PATH", *_NETWORK) if name in os.environ} | person.env
    # `python -m` prefers the working directory, so a clone of riido itself runs its own code.
    settings |= {"HOME": str(home), "PYTHONPATH": str(ROOT), "RIIDO_GOROOTS": str(goroot), **(env or {})}
    start = _as_user(person.user, home, [ROOT, goroot, Path(sys.prefix), Path(sys.base_prefix), *needed])
    argv = [*start, sys.executable, "-m", "riido", *args]
    return clone, subprocess.run(argv, cwd=clone, env=settings, umask=person.umask, text=True, **options)


def main():
    for person in PEOPLE:
        home = Path(tempfile.mkdtemp(prefix="riido-clone-"))
        print(f"user {person.user}, in {home / person.place}", flush=True)
        try:
            if code := run_in_clone(ROOT, person, home, "replay", *sys.argv[1:])[1].returncode:
                return code
        finally:
            files.remove_tree(home)
    return 0


if __name__ == "__main__":
    sys.exit(main())
