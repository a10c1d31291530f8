"""Which model, and where."""

import os
from importlib.util import find_spec
from typing import NamedTuple

from riido.core.text import without_logins
from riido.models.prices import Price

_PROTOCOLS = ("openai", "anthropic")
# A shorter key is a placeholder, and to hide it would garble ordinary words.
_SHORTEST_SECRET = 8


class ModelService(NamedTuple):
    protocol: str
    model: str
    # None for the service of the protocol's own maker.
    url: str | None
    # A cap in dollars needs it. Without it, a reply is costed at the list price of the model that it names.
    price: Price | None = None

    @property
    def name(self) -> str:
        return f"{self.protocol}:{self.model}"

    @property
    def key_variable(self) -> str:
        return f"{self.protocol.upper()}_API_KEY"

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    def is_installed(self) -> bool:
        """Whether the libraries that reach it are there. None of them is loaded."""
        return all(find_spec(library) for library in ("pydantic_ai", self.protocol))

    def without_secrets(self, text: str) -> str:
        """Services echo a key that they refuse."""
        text = without_logins(text)
        if len(self.key) < _SHORTEST_SECRET:
            return text
        return text.replace(self.key, "[key]")


def parse(name: str) -> ModelService | None:
    """Read `PROTOCOL:MODEL`. None if the name is not of that form."""
    protocol, _, model = name.partition(":")
    protocol = protocol.lower().removesuffix("-chat")
    if protocol not in _PROTOCOLS or not model:
        return None
    return ModelService(protocol, model, os.environ.get(f"{protocol.upper()}_BASE_URL") or None)
