"""The source that an agent starts from, with no contract, reference or history."""

import io
import tarfile
import zlib
from pathlib import Path
from typing import NamedTuple

from riido.core import files, git, limits
from riido.core.errors import Refusal
from riido.core.special_files import SpecialFiles, confined
from riido.patch.diffs import commit_tree


class StartingSource(NamedTuple):
    files: dict[str, bytes]
    special: SpecialFiles

    def _fill(self, place: Path) -> None:
        files.write_tree(place, self.files)
        self.special.write_to(place)
        commit_tree(place, self.files, self.special)
        git.git(place, "read-tree", "main")
        git.git(place, "update-index", "-q", "--refresh", check=False)

    def check_out(self, folder: Path) -> None:
        """Make `folder`, which must be new or empty, a repository of one commit."""
        if folder.is_dir() and not any(folder.iterdir()):
            self._fill(folder)
        else:
            with files.new_folder(folder) as draft:
                self._fill(draft)


def pack(source: StartingSource) -> bytes:
    """As a .tar.gz file."""
    packed = io.BytesIO()
    executables = set(source.special.executables)
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for name, data in source.files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            member.mode = 0o755 if name in executables else 0o644
            archive.addfile(member, io.BytesIO(data))
        for name, target in source.special.links.items():
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, target
            archive.addfile(member)
    return packed.getvalue()


def _read_members(archive: tarfile.TarFile, place: str) -> StartingSource:
    found, links, executables = {}, {}, []
    size = 0
    for count, member in enumerate(archive, 1):
        size += member.size
        limits.TREE_FILES.check(count, place)
        limits.TREE_BYTES.check(size, place)
        if member.issym():
            links[member.name] = member.linkname
        elif member.isfile() and (content := archive.extractfile(member)):
            found[member.name] = content.read()
            if member.mode & 0o100:
                executables.append(member.name)
    return StartingSource(found, confined(links, executables, {}))


def unpack(packed: bytes, place: str) -> StartingSource:
    try:
        with tarfile.open(fileobj=io.BytesIO(packed), mode="r:gz") as archive:
            return _read_members(archive, place)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise Refusal("invalid_file", f"{place} is not an archive: {error}") from error
