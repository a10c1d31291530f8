"""What a profile's tokens cost. The list prices are those of genai-prices, which `adopt` uses too."""

from functools import lru_cache

from riido.experiments.plan.profile import Prices, Profile

# Some models cost more for a very long request. An attempt's usage is a sum over many requests, and does not
# tell how long each was, so riido takes the prices of a short one.
_SHORT_REQUEST = 1000
_MILLION = 10**6


@lru_cache(256)
def _listed(model: str) -> Prices | None:
    # Its table of prices is slow to load.
    from genai_prices import Usage, calc_price  # noqa: PLC0415

    def price_of(usage: Usage) -> float:
        return float(calc_price(usage, model).total_price * _MILLION / _SHORT_REQUEST)

    try:
        return Prices(
            input=price_of(Usage(input_tokens=_SHORT_REQUEST)),
            cached_input=price_of(Usage(input_tokens=_SHORT_REQUEST, cache_read_tokens=_SHORT_REQUEST)),
            cache_write=price_of(Usage(input_tokens=_SHORT_REQUEST, cache_write_tokens=_SHORT_REQUEST)),
            output=price_of(Usage(output_tokens=_SHORT_REQUEST)),
        )
    except (LookupError, ValueError):
        return None


def of(profile: Profile, served_model: str | None = None) -> Prices | None:
    """The profile's own prices, or else the list prices of the served model or of the requested one."""
    if profile.prices:
        return profile.prices
    for model in served_model, profile.model:
        if model and (listed := _listed(model)):
            return listed
    return None
