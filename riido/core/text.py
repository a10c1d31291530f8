"""Untrusted text, made safe to show."""

import re

# Control characters but tab and newline, the marks that reorder text, and stray bytes of file names.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey instead of showing."""
    return re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], text)


def excerpt(output: bytes | str, most: int = 2000) -> str:
    """The start and end of a program's output, as printable text."""
    text = (output.decode(errors="replace") if isinstance(output, bytes) else output).strip()
    if len(text) > most:
        text = f"{text[: most * 3 // 4]}\n[...]\n{text[-most // 4 :]}"
    return printable(text)
