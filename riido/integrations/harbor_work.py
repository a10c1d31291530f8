"""Take an agent's work out of its container.

The agent may have replaced any program there, so the archive is only a claim about what its work is.
That is enough, since the verdict is about whatever arrives. Unpacking it must do no harm.
"""

import os
import shlex
import shutil
import tarfile
from pathlib import Path
from typing import Any, Protocol

from riido.core import files, limits
from riido.core.errors import Refusal, Unavailable, explain, is_of_machine
from riido.core.limits import MIB
from riido.integrations.limits import HARBOR_WORK

# A larger file that is not Go is a program that the agent built, a log or the like, and stays behind.
_LARGE_FILE = 16 * MIB
# `head` bounds the archive. `tar` exits 1 if a file changed as it was read.
_PACK = r"""set -o pipefail
mkdir -p /tmp
cd {workdir} || exit
large=(-type f -size +{large}c ! -name '*.go')
find . -name .git -prune -o "${{large[@]}}" -printf '%P\n' | head -c 65536
find . -name .git -prune -o "${{large[@]}}" -o \( -type f -o -type l \) -printf '%P\0' |
  tar --create --file=- --hard-dereference --no-recursion --null --files-from=- | head -c {most} >{archive}
(($? <= 1)) && exit
(($(wc -c <{archive}) < {most})) || echo "the work is past the limit of {limit}"
rm -f {archive}
exit 1
"""


class Environment(Protocol):
    """The part of Harbor's `BaseEnvironment` that is used here."""

    async def exec(self, command: str, *, cwd: str, user: str) -> Any: ...
    async def download_file(self, source_path: str, target_path: Path) -> None: ...


class UnreadableWork(Exception):
    """The agent's doing. The text says what is wrong."""


def _new_name() -> str:
    return f"/tmp/riido-{os.urandom(8).hex()}.tar"


async def _run(environment: Environment, script: str) -> str:
    """Only Harbor limits the time, since a slow machine is no fault of the agent's."""
    command = f"bash -c {shlex.quote(script)}"
    done = await environment.exec(command, cwd="/", user="root")
    if done.return_code != 0:
        said = f"{done.stdout or ''}{done.stderr or ''}".strip()
        raise RuntimeError(f"exit {done.return_code}: {said[-1000:]}")
    return done.stdout or ""


async def _pack(environment: Environment, workdir: str, source: Path, archive: Path) -> str:
    inside = _new_name()
    # No file of the source is larger than its archive, so none of them stays behind.
    large = max(_LARGE_FILE, source.stat().st_size)
    script = _PACK.format(
        workdir=shlex.quote(workdir),
        large=large,
        most=HARBOR_WORK.most + 1,
        limit=HARBOR_WORK.shown,
        archive=inside,
    )
    left_behind = await _run(environment, script)
    await environment.download_file(inside, archive)
    if archive.is_symlink() or not archive.is_file():
        raise RuntimeError("the archive is no plain file")
    return left_behind


async def _require_sound(environment: Environment, source: Path, copy: Path) -> None:
    """The control: the container runs a command, and holds and returns a file as large as the source."""
    inside = _new_name()
    try:
        # It needs nothing but the shell. Some environments upload with the container's `tar`.
        await _run(environment, f"mkdir -p /tmp; printf '%*s' {source.stat().st_size} '' >{inside}")
        await environment.download_file(inside, copy)
    except Exception as error:
        raise Unavailable("system_error", f"the trial's container does not work: {error}") from error


async def download(environment: Environment, workdir: str, source: Path, scratch: Path) -> tuple[Path, str]:
    """An archive in `scratch`, and the names of the large files that it lacks. `source` is the export's."""
    # Each of Harbor's environments has errors of its own.
    try:
        return scratch / "first.tar", await _pack(environment, workdir, source, scratch / "first.tar")
    except Exception:
        await _require_sound(environment, source, scratch / "control.tar")
    try:
        return scratch / "second.tar", await _pack(environment, workdir, source, scratch / "second.tar")
    except Exception as error:
        await _require_sound(environment, source, scratch / "control.tar")
        raise UnreadableWork(f"the container works, but {workdir} cannot be packed there: {error}") from error


def _place_of(member: tarfile.TarInfo, folder: Path) -> Path:
    """Make the folders above a member, none of which may be a link."""
    limits.TREE_DEPTH.check(member.name.count("/"), "the work")
    if not files.is_inside(member.name):
        raise UnreadableWork(f"the name {member.name!a:.200} leads out of the work")
    for above in reversed(list(files.folders_of(member.name))):
        if (folder / above).is_symlink():
            raise UnreadableWork(f"{member.name!a:.200} lies behind a link")
        (folder / above).mkdir(exist_ok=True)
    return folder / member.name


def _extract(archive: tarfile.TarFile, folder: Path) -> None:
    total = 0
    made: set[str] = set()
    for member in archive:
        # Of a sparse file, this is the size with its holes.
        total += max(member.size, 0)
        HARBOR_WORK.check(total, "the work")
        made.update([member.name, *files.folders_of(member.name[:4096])])
        limits.TREE_FILES.check(len(made), "the work")
        place = _place_of(member, folder)
        if member.issym():
            place.symlink_to(member.linkname)
        elif member.isfile() and (content := archive.extractfile(member)):
            with place.open("xb") as file:
                shutil.copyfileobj(content, file)
        else:
            raise UnreadableWork(f"{member.name!a:.200} is neither a file nor a link")


def unpack(archive: Path, folder: Path) -> None:
    """Fill a new folder. Links are made as they are, and nothing is written through one."""
    folder.mkdir()
    try:
        HARBOR_WORK.check(archive.stat().st_size, "the work")
        with tarfile.open(archive, "r:") as opened:
            _extract(opened, folder)
    except OSError as error:
        if is_of_machine(error):
            raise explain(error) from error
        raise UnreadableWork(f"the work cannot be unpacked: {error.strerror}") from error
    except Refusal as refusal:
        raise UnreadableWork(refusal.message) from refusal
    except (tarfile.TarError, ValueError, OverflowError, RecursionError) as error:
        raise UnreadableWork(f"the work's archive is damaged: {error}") from error
