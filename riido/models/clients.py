"""Connect to a service. No client retries by itself, so that each call is one that the budget allowed."""

from pydantic_ai.models import Model

from riido.models.service import ModelService


def _openai(service: ModelService, key: str) -> Model:
    # Each protocol's library is slow to load, and a run needs only one.
    from pydantic_ai.models.openai import OpenAIChatModel  # noqa: PLC0415
    from pydantic_ai.providers.openai import OpenAIProvider  # noqa: PLC0415

    provider = OpenAIProvider(base_url=service.url, api_key=key)
    provider.client.max_retries = 0
    return OpenAIChatModel(service.model, provider=provider)


def _anthropic(service: ModelService, key: str) -> Model:
    # Loaded here for the same reason.
    from pydantic_ai.models.anthropic import AnthropicModel  # noqa: PLC0415
    from pydantic_ai.providers.anthropic import AnthropicProvider  # noqa: PLC0415

    provider = AnthropicProvider(base_url=service.url, api_key=key)
    provider.client.max_retries = 0
    return AnthropicModel(service.model, provider=provider)


def connect(service: ModelService) -> Model:
    # A local server needs no key, but the clients insist on one.
    key = service.key or "none"
    if service.protocol == "openai":
        return _openai(service, key)
    return _anthropic(service, key)
