"""Who the sandbox runs as.

bubblewrap maps the sandbox's user to its caller. Root would then still own the host's device
files, and be exempt from the limit on processes. So root's sandboxes really run as nobody, in a
user namespace that also maps root, which lets bubblewrap reach root's folders while it mounts them.
"""

import json
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from riido.core import forks
from riido.sandbox import installation, remedies, shortages
from riido.sandbox.job import NOBODY, Job

# Processes are counted by namespace, so each serves one sandbox at a time.
_idle_namespaces: dict[int, list[int]] = {}
os.register_at_fork(after_in_child=_idle_namespaces.clear)


@cache
def _can_become_nobody() -> bool:
    """False in a rootless container that maps no other user, where root is an ordinary user already."""
    for line in Path("/proc/self/uid_map").read_text().splitlines():
        first, _, count = map(int, line.split())
        if first <= NOBODY < first + count:
            return True
    return False


def becomes_nobody() -> bool:
    return os.geteuid() == 0 and _can_become_nobody()


def _map_users(pid: int, user: int) -> None:
    # No user is 0 inside, so that bubblewrap keeps its capabilities when it becomes that user.
    if becomes_nobody():
        for name in "uid_map", "gid_map":
            Path(f"/proc/{pid}/{name}").write_text(f"1 0 1\n{user} {NOBODY} 1\n")
    else:
        Path(f"/proc/{pid}/setgroups").write_text("deny")
        Path(f"/proc/{pid}/uid_map").write_text(f"{user} {os.geteuid()} 1\n")
        Path(f"/proc/{pid}/gid_map").write_text(f"{user} {os.getegid()} 1\n")


def _new_namespace(user: int) -> int:
    # Python 3.11 has no os.unshare. bubblewrap makes the namespace, and waits on standard input.
    options = ["--unshare-user", "--userns-block-fd", "0", "--info-fd", "1"]
    pipe = subprocess.PIPE
    with ExitStack() as stack:
        theirs, held_back = forks.pipe()
        their_input, our_input = forks.pipe()
        for end in theirs, held_back, their_input, our_input:
            stack.callback(end.close)
        argv = [installation.program(), "--args", str(theirs.fileno()), *options, "/none"]
        with forks.postponed:
            maker = subprocess.Popen(
                argv,
                stdin=their_input.fileno(),
                stdout=pipe,
                stderr=pipe,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        stack.enter_context(maker)
        assert maker.stdout and maker.stderr
        pid = None
        try:
            # A namespace keeps its maker's limit on processes, so the maker waits until that is raised.
            shortages.make_room(maker.pid)
            held_back.close()
            info = maker.stdout.readline() + maker.stdout.readline()
            if not info:
                raise remedies.failure(maker.stderr.read().decode(errors="replace").strip())
            # These are the first two lines of a longer JSON object.
            pid = json.loads(info.rstrip(b",\n}") + b"}")["child-pid"]
            _map_users(pid, user)
            return os.open(f"/proc/{pid}/ns/user", os.O_RDONLY)
        except PermissionError as error:
            raise remedies.failure(f"riido may not map the sandbox's user: {error}") from error
        finally:
            # Once its input closes, the maker collects its dead child, and so leaves no orphan.
            with suppress(ProcessLookupError):
                os.kill(pid or -maker.pid, signal.SIGKILL)
            our_input.close()
            maker.wait()


def close_idle() -> None:
    for namespaces in list(_idle_namespaces.values()):
        with suppress(IndexError):
            while True:
                os.close(namespaces.pop())


def _give(folder: Path, user: int) -> None:
    os.chown(folder, user, user)
    with suppress(RecursionError):
        for _, folders, names, descriptor in os.fwalk(folder):
            for name in folders + names:
                os.chown(name, user, user, dir_fd=descriptor, follow_symlinks=False)


@contextmanager
def _for_ordinary_user(job: Job) -> Iterator[int | None]:
    """bubblewrap's own namespace lies below the one that owns the network, so no capability reaches that."""
    if not job.low_ports:
        yield None
        return
    namespace = _new_namespace(job.user)
    try:
        yield namespace
    finally:
        os.close(namespace)


@contextmanager
def assume(job: Job) -> Iterator[int | None]:
    """Yield the user namespace to join, or None if bubblewrap should make its own."""
    if not becomes_nobody():
        with _for_ordinary_user(job) as own:
            yield own
        return
    idle = _idle_namespaces.setdefault(job.user, [])
    try:
        namespace = idle.pop()
    except IndexError:
        namespace = _new_namespace(job.user)
    lent = [mount.source for mount in job.mounts if mount.mode == "rw"]
    owner = os.getpid()
    try:
        for mount in job.mounts:
            if mount.mode == "shared":
                os.chown(mount.source, NOBODY, NOBODY)
        for folder in lent:
            _give(folder, NOBODY)
        yield namespace
    finally:
        if os.getpid() == owner:
            idle.append(namespace)
            for folder in lent:
                _give(folder, 0)
