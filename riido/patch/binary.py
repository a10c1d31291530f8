"""Apply Git's binary patches."""

import zlib
from base64 import b85decode
from io import BytesIO

from riido.patch import limits
from riido.patch.hunks import Mismatch

_LONGEST_ROW = 65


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


def apply_binary(original: bytes, patch: bytes) -> bytes:
    """`patch` is `literal SIZE` or `delta SIZE`, and then rows of base 85 that each start with a length."""
    try:
        rows = BytesIO(patch)
        kind, size = rows.readline(_LONGEST_ROW).split()
        limits.CHANGED_BYTES.check(int(size), "a binary patch")
        inflater, inflated = zlib.decompressobj(), BytesIO()
        for row in rows:
            length = row[0] - (64 if row[0] < 97 else 70)
            packed = b85decode(row[1:-1][:_LONGEST_ROW])[:length]
            inflated.write(inflater.decompress(packed, int(size) + 1 - inflated.tell()))
            if inflater.eof or inflated.tell() > int(size):
                break
        data = inflated.getvalue()
        if len(data) != int(size):
            raise ValueError
        return _undelta(original, data) if kind == b"delta" else data
    except (ValueError, IndexError, zlib.error) as error:
        raise Mismatch("the binary data is damaged") from error
