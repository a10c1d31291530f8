"""SHA-256 for what people and other tools compare, BLAKE3 for trees and cache keys."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from blake3 import blake3


def sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def sha256_file(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def key(*parts: str | bytes) -> str:
    """Hash a sequence of values into hexadecimal digits that can name a file."""
    hasher = blake3()
    for part in parts:
        data = part.encode(errors="surrogateescape") if isinstance(part, str) else part
        hasher.update(len(data).to_bytes(8, "big"))
        hasher.update(data)
    return hasher.hexdigest()


def tree_digest(files: Mapping[str, str | bytes]) -> str:
    """Hash files by name and content (or by name and the content's `key`)."""
    parts: list[str | bytes] = []
    for name in sorted(files):
        parts += [name, files[name]]
    return "blake3:" + key(*parts)
