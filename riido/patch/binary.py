"""Apply Git's binary patches."""

import zlib
from base64 import b85decode
from io import BytesIO

from riido.patch import limits
from riido.patch.hunks import PatchMismatch

_LONGEST_ROW = 65
# In a number it says that more bytes follow. In a delta's instruction it says to copy, not to insert.
_HIGH_BIT = 0x80
_DEFAULT_COPY_SIZE = 0x10000


def _varint(stream: BytesIO) -> int:
    value = 0
    for shift in range(0, 64, 7):
        byte = stream.read(1)[0]
        value |= (byte & ~_HIGH_BIT) << shift
        if byte < _HIGH_BIT:
            break
    return value


def _copied_range(instruction: int, stream: BytesIO) -> slice:
    """The instruction's low bits say which follow, of the offset's four bytes and the size's three."""
    fields = bytearray(7)
    for bit in range(7):
        if instruction & (1 << bit):
            fields[bit] = stream.read(1)[0]
    offset = int.from_bytes(fields[:4], "little")
    size = int.from_bytes(fields[4:], "little") or _DEFAULT_COPY_SIZE
    return slice(offset, offset + size)


def _undelta(original: bytes, delta: bytes) -> bytes:
    """See "Deltified representation" in gitformat-pack(5)."""
    stream = BytesIO(delta)
    old_size = _varint(stream)
    new_size = _varint(stream)
    limits.CHANGED_BYTES.check(new_size, "a binary patch")
    result = bytearray()
    while (byte := stream.read(1)) and len(result) <= new_size:
        instruction = byte[0]
        if instruction < _HIGH_BIT:
            result += stream.read(instruction)
        else:
            result += original[_copied_range(instruction, stream)]
    if old_size != len(original) or new_size != len(result):
        raise PatchMismatch("the binary delta does not match")
    return bytes(result)


def _row_size(letter: int) -> int:
    """`A` to `Z` stand for 1 to 26 bytes, and `a` to `z` for 27 to 52."""
    if letter < ord("a"):
        return letter - ord("A") + 1
    return letter - ord("a") + 27


def _inflate(rows: BytesIO, size: int) -> bytes:
    inflater = zlib.decompressobj()
    inflated = BytesIO()
    for row in rows:
        digits = row[1:-1][:_LONGEST_ROW]
        packed = b85decode(digits)[: _row_size(row[0])]
        # One byte too many is enough to show that the size is false.
        room = size + 1 - inflated.tell()
        inflated.write(inflater.decompress(packed, room))
        if inflater.eof or inflated.tell() > size:
            break
    data = inflated.getvalue()
    if len(data) != size:
        raise ValueError("it has another size than stated")
    return data


def apply_binary(original: bytes, patch: bytes) -> bytes:
    """`patch` is `literal SIZE` or `delta SIZE`, and then rows of base 85 that each start with a length."""
    try:
        rows = BytesIO(patch)
        kind, stated_size = rows.readline(_LONGEST_ROW).split()
        size = int(stated_size)
        limits.CHANGED_BYTES.check(size, "a binary patch")
        data = _inflate(rows, size)
        return _undelta(original, data) if kind == b"delta" else data
    except (ValueError, IndexError, zlib.error) as error:
        raise PatchMismatch("the binary data is damaged") from error
