import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from riido.experiments.analysis import statistics
from riido.experiments.analysis.summary import summarise
from riido.experiments.ledger import results
from riido.experiments.ledger.receipts import TokenUsage
from riido.experiments.ledger.runs import RecordedRun
from riido.experiments.plan import order
from tests.experiments.synthetic import GATES, make_plan, make_receipt


def summary_of(signs, plan=None, **changes):
    """`signs` has + for accepted, - for rejected and ? for unknown, slot by slot."""
    plan, done = plan or make_plan(len(signs) // 2), len(signs)
    counted = dict.fromkeys(("reservations", "start_markers", "terminal_receipts"), done)
    status = results.LedgerStatus(
        state="paused",
        slots=len(plan.manifest.slots),
        launch_state_unknown=0,
        stopped=False,
        stop_reason=None,
        **counted,
    )
    receipts = [make_receipt(plan, n, sign, **(changes if n == 1 else {})) for n, sign in enumerate(signs, 1)]
    found = results.ExperimentResults(
        manifest=plan.digest,
        continues=None,
        status=status,
        gates=[GATES.gates],
        routings=None,
        pauses=[],
        receipts=receipts,
    )
    return summarise([RecordedRun(plan, found)])


@given(st.integers(0, 3000), st.integers(0, 3000))
def test_the_statistics_agree_with_scipy(wins, losses):
    size = wins + losses
    if not size:
        assert statistics.sign_test(0, 0) == 1
        return
    theirs = stats.binomtest(wins, size)
    assert math.isclose(statistics.sign_test(wins, losses), theirs.pvalue, rel_tol=1e-9, abs_tol=1e-250)
    assert statistics.wilson(wins / size, size) == pytest.approx(tuple(theirs.proportion_ci(method="wilson")))


def test_holm_adjusts_by_rank_and_keeps_the_order():
    assert statistics.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize(
    ("signs", "winner"),
    [
        ("+-" * 5, None),
        ("+-" * 6, "a"),
        ("-+" * 6 + "++--" * 9, "b"),
        ("+-" * 6 + "??", None),
        ("+?" * 30, None),
    ],
)
def test_a_winner_needs_the_evidence_whatever_the_unknowns_were(signs, winner):
    [pair] = summary_of(signs).pairs
    assert pair.winner == winner


@given(
    st.lists(st.sampled_from(["+-"] * 8 + ["-+", "++", "+?", "?-", "??"]), min_size=6, max_size=20),
    st.randoms(),
)
def test_a_winner_stays_the_winner_however_its_unknowns_turn_out(pairs, random):
    signs = "".join(pairs)
    [cautious] = summary_of(signs).pairs
    [settled] = summary_of("".join(random.choice("+-") if sign == "?" else sign for sign in signs)).pairs
    assert cautious.winner in (None, settled.winner)


def test_neither_repeats_nor_an_early_stop_nor_controls_make_a_winner():
    repeated = summary_of("+-" * 40, make_plan(2, repeats=20))
    assert (repeated.pairs[0].requests, repeated.pairs[0].winner, repeated.model_attempts.requests) == (
        2,
        None,
        2,
    )
    assert repeated.profiles[0].interval == statistics.wilson(1, 2)
    assert summary_of("+-" * 8, make_plan(30)).pairs[0].winner is None
    controls = summary_of("+-" * 30, make_plan(30, control=True))
    assert (controls.pairs[0].winner, controls.model_attempts.records, controls.controls.records) == (
        None,
        0,
        60,
    )


def test_unknowns_are_bounds_and_a_service_error_is_no_failure():
    first, second = summary_of("--+-?-+-", process="service_error", usage=None).profiles
    assert (first.bounds, first.outcomes["rejected"], first.unknown_by_candidate) == ((0.5, 1), 0, 1)
    assert (first.usage, first.attempts_with_usage) == (None, 3)
    assert (second.bounds, second.usage.input_tokens, second.usage.cache_write_tokens) == ((0, 0), 400, None)


def test_a_total_may_pass_the_limit_on_one_attempts_usage():
    first, _ = summary_of("++++", usage=TokenUsage(input_tokens=10**15, output_tokens=1)).profiles
    assert (first.usage.input_tokens, first.usage.cached_input_tokens) == (10**15 + 100, None)


def test_a_claim_needs_2400_protected_final_requests():
    plan = make_plan(2400, partition="final")
    assert summary_of("+-" * 2400, plan).standing == "performance claim"
    short = summary_of("+-" * 2399, plan)
    assert (short.standing, short.missing_final_requests) == ("development observation", 1)
    assert summary_of("+-" * 9).missing_final_requests == 2400


def test_training_eligibility_needs_a_review_and_is_never_for_final_requests():
    review = {"training_review": "Licences read."}
    cases = [
        make_plan(1),
        make_plan(1, **review),
        make_plan(1, partition="final", **review),
        make_plan(1, control=True, **review),
    ]
    assert [summary_of("++", plan).training_eligible for plan in cases] == [False, True, False, False]


@given(st.integers(1, 9), st.integers(1, 4), st.integers(1, 3), st.integers())
def test_a_generated_order_is_seeded_and_balanced(tasks, profiles, repeats, seed):
    tasks, profiles = [f"t{n}" for n in range(tasks)], [f"p{n}" for n in range(profiles)]
    planned = order.balanced(tasks, profiles, repeats, seed)
    assert planned == order.balanced(tasks[::-1], profiles[::-1], repeats, seed)
    slots = [(slot.task, slot.profile) for slot in planned]
    assert sorted(slots) == sorted((task, profile) for task in tasks for profile in profiles * repeats)
    going_first = [slot.profile for slot in planned[:: len(profiles)]]
    firsts = [going_first.count(name) for name in profiles]
    assert max(firsts) - min(firsts) <= 1
