"""A module version's zip file: its names in a module cache, and its files."""

import base64
import hashlib
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from riido.core import limits

DOWNLOADED = "cache/download"
_HAS_UTF8_NAME = 0x800


def _escaped(text: str) -> str:
    """The cache writes `!a` for `A`, so that it works where names have no case."""
    return re.sub(r"[A-Z]", lambda letter: f"!{letter[0].lower()}", text)


class Module(NamedTuple):
    path: str
    version: str
    # The `h1:` sum of its files.
    sum: str

    @property
    def folder(self) -> str:
        """Where a module cache has its files."""
        return _escaped(f"{self.path}@{self.version}")

    def download(self, suffix: str) -> str:
        """Where a module cache has its `.zip`, `.ziphash`, `.mod` or `.info`."""
        return _escaped(f"{DOWNLOADED}/{self.path}/@v/{self.version}{suffix}")


class Damaged(Exception):
    """A zip file is missing, or is not the module's."""


def _raw_name(member: zipfile.ZipInfo) -> bytes:
    return member.orig_filename.encode("utf-8" if member.flag_bits & _HAS_UTF8_NAME else "cp437")


def _sum_of(archive: zipfile.ZipFile, module: Module, take: Callable[[str, bytes], object]) -> str:
    """As Hash1 in golang.org/x/mod/sumdb/dirhash."""
    members = sorted(archive.infolist(), key=_raw_name)
    limits.MODULE_BYTES.check(sum(member.file_size for member in members), f"{module.path}@{module.version}")
    lines = hashlib.sha256()
    for member in members:
        data = archive.read(member)
        lines.update(b"%s  %s\n" % (hashlib.sha256(data).hexdigest().encode(), _raw_name(member)))
        name = _raw_name(member).decode().removeprefix(f"{module.path}@{module.version}/")
        if not member.is_dir():
            take(name, data)
    return "h1:" + base64.b64encode(lines.digest()).decode()


def read(path: Path, module: Module, take: Callable[[str, bytes], object]) -> None:
    """Call `take` with each file's name and content. They are the module's only if this returns."""
    try:
        with zipfile.ZipFile(path) as archive:
            found = _sum_of(archive, module, take)
    except (FileNotFoundError, zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
        raise Damaged from error
    if found != module.sum:
        raise Damaged
