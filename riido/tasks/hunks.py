"""Apply one file's part of a patch. Context must match, but may have moved. There is no fuzz."""

import zlib
from base64 import b85decode
from bisect import bisect_left
from collections.abc import Sequence
from io import BytesIO
from itertools import accumulate
from typing import NamedTuple

from riido.tasks import limits


class Mismatch(Exception):
    """A patch is damaged, or does not fit. The text says how."""


class Hunk(NamedTuple):
    start: int
    # Each is a mark (space, minus or plus) and a line with its ending.
    lines: list[bytes]


def _bare(line: bytes) -> bytes:
    return line.removesuffix(b"\n").removesuffix(b"\r") + b"\n"


def apply_text(original: bytes, hunks: Sequence[Hunk]) -> bytes:
    lines = BytesIO(original).readlines()
    bare = [_bare(line) for line in lines]
    text, offsets = b"".join([b"\n", *bare]), [0, *accumulate(map(len, bare))]
    result: list[bytes] = []
    done = drift = 0
    for hunk in hunks:
        old = [_bare(line[1:]) for line in hunk.lines if not line.startswith(b"+")]
        # A hunk with no old lines names the line before it.
        stated = hunk.start - bool(old)
        expected = min(max(stated + drift, done), len(lines))
        wanted, here = b"".join([b"\n", *old]), offsets[expected]
        found, reach = -1, 0
        # Widening the search keeps its cost in step with the distance.
        while found < 0 and reach <= 4 * len(text):
            before = text.rfind(wanted, max(here - reach, offsets[done]), here + len(wanted))
            after = text.find(wanted, here, here + reach + len(wanted))
            found = after if before < 0 or 0 <= after - here < here - before else before
            reach = 4 * reach or 4
        if found < 0 or (not old and stated > len(lines)):
            raise Mismatch(f"the hunk for line {hunk.start} does not match")
        at = bisect_left(offsets, found)
        drift = at - stated
        result += lines[done:at]
        for line in hunk.lines:
            if not line.startswith(b"-"):
                result.append(line[1:] if line.startswith(b"+") else lines[at])
            at += not line.startswith(b"+")
        done = at
    result += lines[done:]
    return b"".join([line if line.endswith(b"\n") else line + b"\n" for line in result[:-1]] + result[-1:])


def _varint(stream: BytesIO) -> int:
    value = 0
    for shift in range(0, 64, 7):
        byte = stream.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value


def _undelta(original: bytes, delta: bytes) -> bytes:
    """See "Deltified representation" in gitformat-pack(5)."""
    stream, result = BytesIO(delta), bytearray()
    old_size, new_size = _varint(stream), _varint(stream)
    limits.CHANGED_BYTES.check(new_size, "a binary patch")
    while (operation := stream.read(1)) and len(result) <= new_size:
        if operation[0] < 0x80:
            result += stream.read(operation[0])
            continue
        fields = bytes(stream.read(1)[0] if operation[0] >> bit & 1 else 0 for bit in range(7))
        offset, size = int.from_bytes(fields[:4], "little"), int.from_bytes(fields[4:], "little")
        result += original[offset : offset + (size or 0x10000)]
    if (old_size, new_size) != (len(original), len(result)):
        raise Mismatch("the binary delta does not match")
    return bytes(result)


def apply_binary(original: bytes, lines: Sequence[bytes]) -> bytes:
    """`lines` are `literal SIZE` or `delta SIZE`, and then rows of base 85 that each start with a length."""
    try:
        kind, size = lines[0].split()
        limits.CHANGED_BYTES.check(int(size), "a binary patch")
        rows = (b85decode(row[1:])[: row[0] - (64 if row[0] < 97 else 70)] for row in lines[1:])
        data = zlib.decompressobj().decompress(b"".join(rows), int(size) + 1)
        if len(data) != int(size):
            raise ValueError
        return _undelta(original, data) if kind == b"delta" else data
    except (ValueError, IndexError, zlib.error) as error:
        raise Mismatch("the binary data is damaged") from error
