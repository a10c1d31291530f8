"""Numbers, spelled for a reader."""

from collections.abc import Sequence
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

from riido.experiments.analysis.costs import EstimatedCost

UNKNOWN = "unknown"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(words: Sequence[str]) -> str:
    """Such as `a, b and c`."""
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)


def in_words(code: str) -> str:
    return code.replace("_", " ")


def number(value: int | None) -> str:
    return UNKNOWN if value is None else f"{value:,}"


def yes_or_no(value: bool | None) -> str:
    if value is None:
        return UNKNOWN
    return "yes" if value else "no"


def percent(share: float) -> str:
    """Only all is 100% and only none is 0%: one miss in 2,400 must not be rounded away."""
    if 1e-9 < share < 1 - 1e-9:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.0%}"


def span(least: float, most: float) -> str:
    return percent(least) if least == most else f"{percent(least)} to {percent(most)}"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.2g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 10:
        return f"{seconds:.2f} s"
    whole = round(seconds)
    if whole < 60:
        return f"{seconds:.1f} s"
    if whole < 3600:
        return f"{whole // 60} min {whole % 60} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min"


def dollars(usd: float, *, round_down: bool = False) -> str:
    """To the cent, or to two digits where the cents would hide them."""
    exact = Decimal(f"{usd:.12g}")
    places = max(2, 1 - exact.adjusted()) if usd else 2
    # A float can have 309 digits.
    context = Context(prec=400, rounding=ROUND_FLOOR if round_down else ROUND_HALF_EVEN)
    return f"${exact.quantize(Decimal(10) ** -places, context=context):,f}"


def cost(estimate: EstimatedCost | None) -> str:
    if estimate is None:
        return UNKNOWN
    if estimate.attempts_unknown:
        return f"at least {dollars(estimate.estimated_usd, round_down=True)}"
    return dollars(estimate.estimated_usd)


def cost_and_unknowns(estimate: EstimatedCost | None) -> str:
    if estimate and estimate.attempts_unknown:
        return f"{cost(estimate)} ({counted(estimate.attempts_unknown, 'attempt')} unknown)"
    return cost(estimate)
