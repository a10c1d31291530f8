"""The longer controls with Inspect, for `./run inspect`."""

import pytest

from tests.integrations.inspect_runs import report_of, seen_by_model


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    controls = "unknown", "oversized", "too_deep", "other_sandbox", "partial", "patch", "self_check"
    return report_of(tmp_path_factory.mktemp("inspect"), *controls)


def test_what_the_candidate_caused_scores_zero(report):
    (unknown,), (oversized,) = report["unknown"], report["oversized"]
    assert (unknown["value"], unknown["metadata"]["verdict"]["cause"]) == (0, "candidate")
    assert oversized["value"] == 0 and "limit_exceeded" in oversized["explanation"]
    assert [sample["value"] for sample in report["too_deep"]] == [0]


def test_the_scorer_works_in_another_sandbox(report):
    (sample,) = report["other_sandbox"]
    assert (sample["value"], sample["metadata"]["verdict"]["changed"]) == (1, ["new.go", "twice.go"])


def test_a_server_gives_partial_credit(report):
    (sample,) = report["partial"]
    assert sample["value"] == 0.25 and "tests_failed" in seen_by_model(sample)


def test_a_server_alone_gives_the_source_and_judges_a_patch_in_the_answer(report):
    (sample,) = report["patch"]
    assert sample["value"] == 1 and "func Double" in seen_by_model(sample)


def test_the_sandbox_passes_inspects_own_checks_but_those_that_need_root(report):
    as_root = ["test_exec_as_user", "test_read_file_as_user", "test_write_file_as_user"]
    failed = {name: error for name, error in report["self_check"].items() if error}
    assert failed == dict.fromkeys(as_root, "SandboxUserUnsupportedError")


def test_nothing_but_the_server_is_asked_for(report):
    assert set(report["reached"]) == {"127.0.0.1"}
