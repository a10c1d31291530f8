"""Neither the order of a map nor a test that varies decides a verdict."""

from dataclasses import replace

import pytest

from riido.api import Refusal, Verifier, lock_task
from tests.samples import CONTRACT, RIGHT, SOURCE, loose, loose_task, patch

PACKAGE = "example.com/twice"
BASE = {"go.mod": "module example.com/twice\n\ngo 1.23\n"}
BASE["walk.go"] = loose(
    "func walk(m map[string]int) (keys []string) { for k := range m { keys = append(keys, k) }; return }"
)
TEST = """
func TestKeys(t *testing.T) {
	if !slices.Equal(Keys(map[string]int{"a": 1, "b": 2}), []string{"a", "b"}) { t.Fail() }
}

func TestCosts(t *testing.T) {
	m := map[string]int{"a": 1, "b": 2}
	if testing.AllocsPerRun(1, func() { count(m) }) != 0 { t.Fail() }
}

func TestChance(t *testing.T) {
	for m := map[string]int{"a": 1, "b": 2}; walk(m)[0] != "b"; {}
}
"""
BASE["count.go"] = loose("func count(m map[string]int) (n int) { for range m { n++ }; return }")


def keys(body):
    return {"keys.go": loose(f"func Keys(m map[string]int) (keys []string) {{ {body}; return }}")}


SORTED = keys("keys = slices.Sorted(maps.Keys(m))")
UNSORTED = {
    "a loop": "for k := range m { keys = append(keys, k) }",
    "an unchanged helper": "keys = walk(m)",
    "an iterator": "keys = slices.Collect(maps.Keys(m))",
    "reflection": "for _, k := range reflect.ValueOf(m).MapKeys() { keys = append(keys, k.String()) }",
    "two walks": "set := map[string]int{}; for k := range m { set[k] = 1 }; keys = walk(set)",
    "the other order": "keys = walk(m); slices.Reverse(keys)",
}


def locked(folder, source=BASE, reference=SORTED):
    return lock_task(
        loose_task(folder, source=source, contract={"keys_test.go": loose(TEST)}, reference=reference)
    )


@pytest.fixture(scope="module")
def verifier(tmp_path_factory):
    return Verifier(locked(tmp_path_factory.mktemp("luck") / "keys"))


def test_sorted_keys_are_accepted(verifier):
    verdict = verifier.verify(patch(keys("keys = walk(m); slices.Sort(keys)"), BASE))
    assert (verdict.status, verdict.terminal_passes) == ("accepted", 3)


@pytest.mark.parametrize("way", UNSORTED)
def test_unsorted_keys_are_rejected_every_time(verifier, way):
    first, second = (verifier.verify(patch(keys(UNSORTED[way]), BASE)) for _ in range(2))
    assert (first.reason, first.diagnostics[0].test) == ("tests_failed", "TestKeys")
    assert first.observation() == second.observation()


@pytest.mark.parametrize(("way", "status"), [("slices.Sort(keys)", "accepted"), ("", "rejected")])
def test_two_entries_of_a_large_map_are_not_left_to_one_draw(verifier, way, status):
    body = f"""large := maps.Clone(m)
    for n := range 7 {{ large[fmt.Sprint("x", n)] = 0 }}
    for _, k := range walk(large) {{ if large[k] != 0 {{ keys = append(keys, k) }} }}
    {way}"""
    # A verdict is wrong less than once in 400 times, where most single runs would be.
    statuses = [verifier.verify(patch(keys(body), BASE)).status for _ in range(4)]
    assert statuses.count(status) >= 3 + (status == "accepted")


def test_a_fault_of_order_can_be_a_task_but_not_a_reference(tmp_path):
    unsorted = keys(UNSORTED["a loop"])
    task = locked(tmp_path / "task", source=BASE | unsorted)
    assert Verifier(task).verify(patch({"other.go": loose("")}, BASE)).reason == "tests_failed"
    with pytest.raises(Refusal, match="contract_unstable"):
        locked(tmp_path / "other", reference=unsorted)


# The source's own tests, of which the lock saw only passes.
ORIGINALS = """
func TestCoin(t *testing.T) { if rand.Intn(5) == 0 { t.Fail() } }

func TestSteady(t *testing.T) { if Double(0) != 0 { t.Fail() } }
"""


def with_required(folder, tests, **parts):
    """As if each test had passed at lock."""
    loose_task(folder, source=SOURCE | {"old_test.go": loose(tests)}, **parts)
    task = lock_task(folder, flaky_contract="exclude", compare_paths=False)
    names = {*task.lock.required_tests[PACKAGE], *task.lock.excluded_tests.get(PACKAGE, ())}
    lock = task.lock.model_copy(update={"required_tests": {PACKAGE: sorted(names)}, "excluded_tests": {}})
    return Verifier(replace(task, lock=lock))


@pytest.fixture(scope="module")
def flaky(tmp_path_factory):
    return with_required(tmp_path_factory.mktemp("luck") / "flaky", ORIGINALS)


def test_a_test_that_varies_with_the_reference_rejects_nobody(flaky):
    verdicts = [flaky.verify(patch(RIGHT)) for _ in range(16)]
    assert {(each.status, each.terminal_passes) for each in verdicts} == {("accepted", 4)}


def test_making_a_steady_test_vary_is_rejected(flaky):
    unsteady = {
        "twice.go": loose("func Double(n int) int { if n == 0 { return rand.Intn(2) }; return 2 * n }")
    }
    assert [flaky.verify(patch(unsteady)).status for _ in range(5)].count("rejected") >= 3


def test_a_test_that_varies_is_retried_although_the_contract_extends_it(tmp_path):
    extended = ORIGINALS.replace("{ if rand", "{ if Double(1) != 2 { t.Fail() }; if rand")
    verifier = with_required(
        tmp_path / "task", ORIGINALS, contract={"old_test.go": loose(extended)} | CONTRACT
    )
    assert [verifier.verify(patch(RIGHT)).status for _ in range(20)].count("accepted") >= 19


def test_a_test_that_the_reference_fails_here_is_the_machines_fault(tmp_path):
    verifier = with_required(tmp_path / "task", "func TestExpired(t *testing.T) { t.Fail() }")
    verdict = verifier.verify(patch(RIGHT))
    assert (verdict.reason, verdict.cause) == ("reference_fails", "environment")
    assert (
        verifier.verify(patch({"twice.go": loose("func Double(n int) int { return 0 }")})).status
        == "rejected"
    )


def test_a_test_that_varies_by_the_second_is_tried_in_other_seconds(tmp_path):
    verifier = with_required(
        tmp_path / "task", "func TestOdd(t *testing.T) { if time.Now().Unix()%2 == 0 { t.Fail() } }"
    )
    assert {verifier.verify(patch(RIGHT)).status for _ in range(2)} == {"accepted"}
