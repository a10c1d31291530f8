"""Compare profiles two at a time, on the requests that both have."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from riido.core.records import Record
from riido.experiments.analysis import statistics
from riido.experiments.analysis.acceptance import Acceptance, ShareBounds

# A profile's bounds, by request.
Shares = Mapping[int, ShareBounds]


class ProfilePair(Record):
    first: str
    second: str
    control: bool
    requests: int
    first_ahead: int
    second_ahead: int
    tied: int
    # Requests whose order depends on an unknown. Each counts against whichever profile leads.
    undecided: int
    p_value: float
    winner: str | None = None


class _Leads(NamedTuple):
    """On how many requests one profile is ahead of another."""

    # However the unknowns turn out.
    certain: int
    # If they turn out in its favour.
    possible: int


def _leads(ours: Shares, theirs: Shares, requests: Sequence[int]) -> _Leads:
    certain = [request for request in requests if ours[request].least > theirs[request].most]
    possible = [request for request in requests if ours[request].most > theirs[request].least]
    return _Leads(len(certain), len(possible))


def _is_tie(ours: ShareBounds, theirs: ShareBounds) -> bool:
    return ours.least == ours.most == theirs.least == theirs.most


def _p_value(first: _Leads, second: _Leads) -> float:
    """The leader keeps its certain wins, and loses every request that it could lose."""
    if first.certain > second.possible:
        return statistics.sign_test(first.certain, second.possible)
    if second.certain > first.possible:
        return statistics.sign_test(second.certain, first.possible)
    return 1.0


def _pair(first: Acceptance, second: Acceptance, shares: Mapping[str, Shares]) -> ProfilePair:
    ours, theirs = shares[first.profile], shares[second.profile]
    common = [request for request in ours if request in theirs]
    ties = [request for request in common if _is_tie(ours[request], theirs[request])]
    first_leads = _leads(ours, theirs, common)
    second_leads = _leads(theirs, ours, common)
    return ProfilePair(
        first=first.profile,
        second=second.profile,
        control=first.control or second.control,
        requests=len(common),
        first_ahead=first_leads.certain,
        second_ahead=second_leads.certain,
        tied=len(ties),
        undecided=len(common) - first_leads.certain - second_leads.certain - len(ties),
        p_value=_p_value(first_leads, second_leads),
    )


def _judged(pair: ProfilePair, adjusted_p_value: float) -> ProfilePair:
    winner = None
    if adjusted_p_value < statistics.LEVEL:
        winner = pair.first if pair.first_ahead > pair.second_ahead else pair.second
    return pair.model_copy(update={"p_value": adjusted_p_value, "winner": winner})


def compare(profiles: Sequence[Acceptance], shares: Mapping[str, Shares]) -> list[ProfilePair]:
    """Pairs of models come first. Only they are adjusted for their number, and can have a winner."""
    every_pair = [_pair(first, second, shares) for first, second in combinations(profiles, 2)]
    of_models = [pair for pair in every_pair if pair.requests and not pair.control]
    with_controls = [pair for pair in every_pair if pair.requests and pair.control]
    adjusted = statistics.holm([pair.p_value for pair in of_models])
    judged = [_judged(pair, p_value) for pair, p_value in zip(of_models, adjusted, strict=True)]
    return judged + with_controls
