"""Which model, and where. The libraries that reach it load only when a call is due."""

import os
import re
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from riido.core.errors import Refusal, Unavailable

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_PROTOCOLS = ("openai", "anthropic")


class Service(NamedTuple):
    protocol: str
    model: str
    url: str | None

    @property
    def name(self) -> str:
        return f"{self.protocol}:{self.model}"

    @property
    def key(self) -> str:
        return os.environ.get(f"{self.protocol.upper()}_API_KEY", "").strip()

    def without_secrets(self, text: str) -> str:
        """Services echo a key that they refuse."""
        text = re.sub(r"://[^/@\s]+@", "://", text)
        return text.replace(self.key, "[key]") if len(self.key) > 7 else text

    def connect(self) -> "Model":
        """The clients never retry by themselves, so that each call is one that the budget allowed."""
        key = self.key or "none"
        if self.protocol == "openai":
            from pydantic_ai.models.openai import OpenAIChatModel
            from pydantic_ai.providers.openai import OpenAIProvider

            openai = OpenAIProvider(base_url=self.url, api_key=key)
            openai.client.max_retries = 0
            return OpenAIChatModel(self.model, provider=openai)
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AnthropicProvider(base_url=self.url, api_key=key)
        anthropic.client.max_retries = 0
        return AnthropicModel(self.model, provider=anthropic)


def named(name: str) -> Service:
    protocol, _, model = name.partition(":")
    protocol = protocol.lower().removesuffix("-chat")
    if protocol not in _PROTOCOLS or not model:
        remedy = "Write openai:MODEL or anthropic:MODEL. For a local server, add --assessor-url."
        raise Refusal("unknown_model", f"{name!r} does not name a protocol and a model", remedy)
    return Service(protocol, model, os.environ.get(f"{protocol.upper()}_BASE_URL") or None)


def choose(name: str, url: str | None = None) -> Service:
    """A service that is ready to be called."""
    service = named(name)._replace(url=url) if url else named(name)
    if service.url and not re.match(r"https?://[^\s/]+\S*$", service.url):
        message = f"{service.without_secrets(service.url)!r} is not an http or https address"
        raise Refusal("invalid_url", message, "Write it in full, as in http://localhost:8080/v1.")
    if not service.url and not service.key:
        remedy = "Set it. For a local server, pass --assessor-url."
        raise Refusal("no_api_key", f"{service.protocol.upper()}_API_KEY is not set", remedy)
    if not all(map(find_spec, ("pydantic_ai", service.protocol))):
        remedy = "Install riido with its `assessor` extra: `pip install '.[assessor]'` in its checkout."
        raise Unavailable("assessor_missing", "the assessor's libraries are not installed", remedy)
    return service
