"""Bounded reads, and writes that land whole or not at all.

Modes are set outright, whatever the umask: under root, the sandbox reads as another user.
"""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from riido.core import forks, limits
from riido.core.errors import Refusal, explain, is_of_machine
from riido.core.limits import Limit
from riido.core.text import as_unix

_DRAFT_SUFFIX = ".partial"
# A folder whose path is this long is moved up before it is emptied.
_LONG_PATH = 1000


@contextmanager
def reading(path: Path, limit: Limit) -> Iterator[BinaryIO]:
    """Open a file whose size is within the limit. The caller bounds what it reads: a file can grow."""
    try:
        with path.open("rb") as file:
            limit.check(os.fstat(file.fileno()).st_size, path)
            yield file
    except OSError as error:
        if is_of_machine(error):
            raise explain(error) from error
        raise Refusal("unreadable", f"cannot read {path}: {error.strerror}", "Check the path.") from error


def read_bytes(path: Path, limit: Limit) -> bytes:
    with reading(path, limit) as file:
        # A pipe has no size, so only the read itself can bound it.
        has_size = os.fstat(file.fileno()).st_size > 0
        data = file.read() if has_size else file.read(limit.most + 1)
    limit.check(len(data), path)
    return data


def read_text(path: Path, limit: Limit = limits.DOCUMENT) -> str:
    """Read text that a person saved: UTF-8, with or without a byte-order mark or CRLF."""
    try:
        return as_unix(read_bytes(path, limit)).decode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Refusal("not_utf8", f"{path}, line {line}, is not UTF-8", "Save it as UTF-8.") from error


def walk(root: Path, skip: Callable[[str], bool] | None = None) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield all but folders and `.git` by relative name. Links are not followed; `skip` prunes folders."""
    count = 0
    pending = [""]
    while pending:
        folder = pending.pop()
        limits.TREE_DEPTH.check(folder.count("/"), root)
        with os.scandir(f"{root}/{folder}") as entries:
            for entry in entries:
                name = folder + entry.name
                count += 1
                limits.TREE_FILES.check(count, root)
                if entry.name == ".git":
                    continue
                if not entry.is_dir(follow_symlinks=False):
                    yield name, entry
                elif skip is None or not skip(name):
                    pending.append(name + "/")


def read_tree(root: Path, *, skips_links: bool = False) -> dict[str, bytes]:
    """Read a folder of regular files into memory."""
    tree = {}
    total = 0
    for name, entry in walk(root):
        if skips_links and entry.is_symlink():
            continue
        if not entry.is_file(follow_symlinks=False):
            raise Refusal("not_a_file", f"{entry.path} is a link or a special file", "Put a copy there.")
        total += entry.stat().st_size
        limits.TREE_BYTES.check(total, root)
        tree[name] = Path(entry.path).read_bytes()
    return dict(sorted(tree.items()))


def is_inside(name: str) -> bool:
    """Whether a relative name stays below its root, and out of Git's own folder."""
    return "\0" not in name and all(part not in ("", ".", "..", ".git") for part in name.split("/"))


def folders_of(name: str) -> Iterator[str]:
    """Each folder between the root and a relative name, nearest first."""
    while name := name.rpartition("/")[0]:
        yield name


def require_utf8_names(names: Iterable[str]) -> None:
    for name in names:
        if os.fsencode(name).decode(errors="replace") != name:
            raise Refusal("not_utf8", f"the file name {name!a} is not UTF-8", "Rename the file.")


def make_folder(path: Path) -> Path:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        path.chmod(0o755)
    return path


def write_new(path: str | Path, data: bytes | Iterable[bytes], mode: int = 0o644) -> None:
    """Create a file in a folder that nobody reads yet."""
    pieces = [data] if isinstance(data, bytes | bytearray) else data
    # A program cannot start while a forked child still has it open for writing.
    is_program = mode & 0o111 != 0
    apart_from_forks = forks.postponed if is_program else nullcontext()
    try:
        with apart_from_forks, open(path, "xb") as file:
            os.fchmod(file.fileno(), mode)
            file.writelines(pieces)
    except OSError as error:
        # A full disk's error comes without a name.
        error.filename = error.filename or os.fspath(path)
        raise


def _unnamed_file() -> BinaryIO:
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("riido"), "w+b")
    # Only macOS needs it, and it is slow to import.
    import tempfile  # noqa: PLC0415

    return tempfile.TemporaryFile()


@contextmanager
def in_memory(data: bytes) -> Iterator[int]:
    """Yield the descriptor of a file that has no name. Unlike a pipe, it ends whoever else has it open."""
    with _unnamed_file() as file:
        file.write(data)
        file.seek(0)
        yield file.fileno()


def write_tree(root: Path, files: Mapping[str, bytes]) -> None:
    make_folder(root)
    for name, data in files.items():
        if not is_inside(name):
            raise Refusal("unsafe_path", f"the name {name!r} leads out of its folder")
        make_folder((root / name).parent)
        write_new(root / name, data)


def _draft_name(path: Path) -> Path:
    return path.with_name(f".{path.name[:50]}.{os.urandom(6).hex()}{_DRAFT_SUFFIX}")


def is_draft(name: str) -> bool:
    """Whether a name lies in the hidden draft of a write that never finished."""
    return any(part.startswith(".") and part.endswith(_DRAFT_SUFFIX) for part in name.split("/"))


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _exists(path: Path) -> Refusal:
    return Refusal("output_exists", f"{path} already exists", "Name a new path: records are never rewritten.")


def write_atomic(
    path: Path,
    data: bytes | Iterable[bytes],
    *,
    replace: bool = False,
    mode: int = 0o644,
    durable: bool = True,
) -> None:
    """Write a whole file. Without `replace`, an existing file is refused, also in a race."""
    draft = _draft_name(make_folder(path.parent) / path.name)
    try:
        write_new(draft, data, mode)
        if durable:
            sync(draft)
        if replace:
            os.replace(draft, path)
        else:
            os.link(draft, path)
    except FileExistsError as error:
        raise _exists(path) from error
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        sync(path.parent)


def require_new(path: Path) -> None:
    if os.path.lexists(path):
        raise _exists(path)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a hidden draft that becomes `path` if the block succeeds."""
    require_new(path)
    draft = make_folder(_draft_name(path))
    try:
        yield draft
        require_new(path)
        draft.rename(path)
    finally:
        remove_tree(draft)


def remove_drafts(folder: Path) -> None:
    """Delete what a kill left of `new_folder` in this folder. The caller keeps other writers out."""
    for draft in folder.glob(f".*{_DRAFT_SUFFIX}/"):
        remove_tree(draft)


def _remove_files(folder: str, root: str) -> list[str]:
    """Delete all that a folder holds but its subfolders, and return where those now are."""
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        os.chmod(folder, stat.S_IRWXU)
    with os.scandir(folder) as listing:
        entries = list(listing)
    subfolders = []
    for entry in entries:
        if not entry.is_dir(follow_symlinks=False):
            os.unlink(entry.path)
        elif len(entry.path) < _LONG_PATH:
            subfolders.append(entry.path)
        else:
            # Lift it, so that no path outgrows the kernel's limit.
            lifted = f"{root}/{os.urandom(8).hex()}"
            os.chmod(entry.path, stat.S_IRWXU)
            os.rename(entry.path, lifted)
            subfolders.append(lifted)
    return subfolders


def remove_tree(path: str | Path) -> None:
    """Delete a folder that untrusted code may have made read-only or very deep."""
    root = os.fspath(path)
    if not os.path.lexists(root):
        return
    pending = [root]
    while pending:
        if subfolders := _remove_files(pending[-1], root):
            pending += subfolders
        else:
            os.rmdir(pending.pop())
