"""A prompt's problem statement: all of it but the sections that riido generates."""

import re

from riido.authoring.prompts import conditions
from riido.core.text import as_unix

_DECLARATIONS = re.compile(
    r"(?m)^## Declarations\n\nThe tests use .*\n(?:\nIn .*:\n\n```go\n(?:.*\n)*?```\n?)*"
)
_MESSAGES = re.compile(r"(?m)^## Messages\n\nThe tests look for .*\n\n(?:- .*\n?)*")


def as_text(prompt: bytes) -> str:
    """The same, whichever editor saved it."""
    return as_unix(prompt).decode(errors="replace")


def statement_of(prompt: str) -> str:
    text = conditions.with_conditions(prompt, "")
    return _MESSAGES.sub("", _DECLARATIONS.sub("", text)).strip()
