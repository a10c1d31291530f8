"""Text from outside: undo what an editor added to it, and make it safe to show."""

import codecs
import re

# Control characters but tab and newline, the marks that reorder text, and stray bytes of file names.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def is_utf16(data: bytes) -> bool:
    """Whether it starts with UTF-16's byte-order mark, as what Windows PowerShell saves does."""
    return data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def without_bom(data: bytes) -> bytes:
    return data.removeprefix(codecs.BOM_UTF8)


def with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def as_unix(data: bytes) -> bytes:
    """The same bytes whichever editor saved them: no byte-order mark, and LF for each CRLF."""
    return with_lf(without_bom(data))


def with_stray_bytes_escaped(name: str) -> str:
    """Spell out each byte of a file name that is not UTF-8, as `printable` does. JSON cannot hold one."""
    return name.encode(errors="backslashreplace").decode()


def without_logins(text: str) -> str:
    """Drop the user's name and password from each URL."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey instead of showing."""
    return re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], text)


def excerpt(output: bytes | str, most: int = 2000) -> str:
    """The start and end of a program's output, as printable text."""
    if isinstance(output, bytes):
        output = output.decode(errors="replace")
    text = output.strip()
    if len(text) > most:
        start = text[: most * 3 // 4]
        end = text[-most // 4 :]
        text = f"{start}\n[...]\n{end}"
    return printable(text)


def first_few(names: list[str], most: int) -> str:
    """Such as `a, b and 3 more`."""
    named = ", ".join(names[:most])
    if len(names) > most:
        return f"{named} and {len(names) - most} more"
    return named
