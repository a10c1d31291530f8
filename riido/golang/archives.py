"""The two things that riido does to Go's archives of compiled code (see cmd/internal/goobj)."""

import struct
from collections.abc import Container

_SIGNATURE, _HEADER_SIZE = b"!<arch>\n", 60
_OBJECT_MAGIC = b"\x00go120ld"


def member(name: str, content: bytes) -> bytes:
    """An entry to append to an archive, as the go command appends the assembler's output."""
    header = f"{name[:16]:<16}{0:<12}{0:<6}{0:<6}{644:<8}{len(content):<10}`\n".encode("ascii", "replace")
    return header + content + b"\0" * (len(content) % 2)


def without_fingerprints(archive: bytes, packages: Container[str]) -> bytes:
    """Let an object link with any build of `packages`. It must refer to their symbols by name alone."""
    export_size = int(archive[len(_SIGNATURE) + 48 : len(_SIGNATURE) + 58])
    start = archive.index(_OBJECT_MAGIC, len(_SIGNATURE) + _HEADER_SIZE + export_size)
    # After the magic, a fingerprint and flags come the offsets of the blocks. The first lists the imports.
    first, end = struct.unpack_from("<II", archive, start + 20)
    edited = bytearray(archive)
    for entry in range(start + first, start + end, 16):
        size, offset = struct.unpack_from("<II", archive, entry)
        if archive[start + offset : start + offset + size].decode() in packages:
            edited[entry + 8 : entry + 16] = bytes(8)
    return bytes(edited)
