"""The decisions on outages, cost and time, without a ledger."""

from collections import Counter

import pytest
from genai_prices import Usage, calc_price

from riido.experiments.ledger.receipts import TokenUsage
from riido.experiments.plan import prices
from riido.experiments.plan.profile import Prices, Profile
from riido.experiments.run import cost
from riido.experiments.run.outages import Outages
from riido.experiments.run.time_left import TimeLeft
from tests.experiments.synthetic import make_plan, make_receipt

# The profile `a` has the odd slots, and `b` the even ones.
PLAN = make_plan(50)


def ended(slot, process="completed", **fields):
    return make_receipt(PLAN, slot, process=process, **fields)


def test_waits_grow_and_the_error_after_the_last_is_lasting():
    outages = Outages([5, 20])
    assert outages.note(ended(1, "service_error"), last_reserved=1, now=100) == 5
    assert [outages.holds_back("a", [], now) for now in (104, 105)] == [True, False]
    assert not outages.holds_back("b", [], 100)
    assert outages.note(ended(3, "service_error"), last_reserved=3, now=110) == 20
    assert not outages.is_lasting
    assert outages.note(ended(5, "service_error"), last_reserved=5, now=140) is None
    assert outages.is_lasting


def test_attempts_that_fail_together_are_one_error_and_one_slot_then_tries_alone():
    outages = Outages([5])
    assert [outages.note(ended(slot, "service_error"), 32, now=0) for slot in (9, 1, 31)] == [5, None, None]
    assert not outages.is_lasting
    assert not outages.holds_back("a", [3, 5], now=6)
    assert outages.holds_back("a", [3, 33], now=6)
    outages.note(ended(3), 33, now=7)
    assert not outages.holds_back("a", [33], now=7)


@pytest.mark.parametrize(
    ("between", "is_lasting"), [(ended(3), False), (ended(2), True), (ended(3, "timeout"), True)]
)
def test_only_the_same_profiles_own_ending_breaks_a_row_of_errors(between, is_lasting):
    outages = Outages([5])
    for receipt in ended(1, "service_error"), between, ended(5, "service_error"):
        outages.note(receipt, receipt.slot, now=0)
    assert outages.is_lasting == is_lasting


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gpt-5"])
def test_an_attempt_costs_what_its_requests_cost_at_list_prices(model):
    request = Usage(input_tokens=50_000, cache_read_tokens=40_000, cache_write_tokens=4000, output_tokens=700)
    # Together they are longer than any request, which must not make them dearer.
    usage = TokenUsage(
        input_tokens=5_000_000,
        cached_input_tokens=4_000_000,
        cache_write_tokens=400_000,
        output_tokens=70_000,
    )
    listed = prices.of(Profile(command=["true"], model=model))
    assert cost.estimate(usage, listed) == pytest.approx(100 * float(calc_price(request, model).total_price))


def test_prices_come_from_the_profile_then_the_served_model_then_the_requested_one():
    own = Prices(input=2, output=10)
    alias, named = Profile(command=["true"], model="sonnet"), Profile(command=["true"], model="gpt-5")
    assert prices.of(alias) is None
    assert prices.of(alias, "gpt-5") == prices.of(named, "unheard-of") == prices.of(named) != own
    assert prices.of(named.model_copy(update={"prices": own}), "gpt-5") == own
    usage = TokenUsage(input_tokens=10**6, cached_input_tokens=10**5, output_tokens=10**5)
    assert cost.estimate(usage, own) == 3


def test_an_unknown_cost_stays_unknown_and_counts_as_the_dearest_against_the_cap():
    so_far = cost.CostSoFar(max_usd=10)
    silent = ended(1)
    assert so_far.escapes_cap(silent) and not so_far.escapes_cap(ended(1, "timeout"))
    for receipt in ended(3, estimated_usd=1), ended(5, estimated_usd=3), silent, ended(2, control=True):
        so_far.note(receipt)
    assert (so_far.known_usd, so_far.unknown) == (4, {"a": 1})
    assert not so_far.escapes_cap(silent)
    assert [so_far.reaches_cap(running) for running in ([], ["b"], ["a"])] == [False, False, True]


def test_the_time_left_follows_each_profiles_pace():
    left = TimeLeft(concurrency=4)
    assert left.seconds(Counter(a=8), []) is None
    for slot, seconds in (1, 99.5), (2, 9.5):
        left.note(ended(slot, agent_seconds=seconds))
    left.note(ended(3, "service_error", agent_seconds=0))
    assert left.seconds(Counter(a=8, b=4), [("a", 60), ("b", 30)]) == (800 + 40 + 40) / 4
    assert left.seconds(Counter(), [("a", 30)]) == 70
