"""What a model's tokens cost, in US dollars."""

from collections.abc import Callable
from contextlib import suppress

# Given the tokens sent and received, the cost of one call.
Price = Callable[[int, int], float]


def per_million(sent_usd: float, received_usd: float) -> Price:
    return lambda sent, received: (sent * sent_usd + received * received_usd) / 1_000_000


def listed(protocol: str, model: str) -> Price | None:
    """The list price of the protocol's own maker, with no discount for cached tokens. None if unknown."""
    # It comes with pydantic-ai, which is an optional extra, and is slow to load.
    from genai_prices import Usage, calc_price  # noqa: PLC0415

    def price(sent: int, received: int) -> float:
        usage = Usage(input_tokens=sent, output_tokens=received)
        return float(calc_price(usage, model, provider_id=protocol).total_price)

    with suppress(LookupError, ValueError):
        price(1, 1)
        return price
    return None
