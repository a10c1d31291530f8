"""Inspect's task, sandbox and scorer, as controls: Inspect is real, and its model is scripted.

`./run inspect` has the longer ones.
"""

import math

from tests.integrations.inspect_runs import report_of, seen_by_model


def test_controls_of_right_work_of_a_machines_fault_and_of_the_sandboxs_limits(tmp_path):
    report = report_of(tmp_path, "right", "fault", "limits")
    assert report["reached"] == []

    assert [sample["value"] for sample in report["right"]] == [1, 1]
    for sample in report["right"]:
        seen = seen_by_model(sample)
        assert "+\treturn 2 * n\n" in sample["answer"] and "ok  \texample.com/twice" in seen
        # Each epoch has a checkout and a /tmp of its own.
        assert seen.count("again") == 1

    (sample,) = report["fault"]
    assert math.isnan(sample["value"]) and "on fire" in sample["explanation"]
    assert "no_sandbox" in str(sample["seen"]) and "on fire" not in str(sample["seen"])

    limits = report["limits"]
    assert limits["links"][:5] == ["FileNotFoundError"] * 5
    assert (limits["flood"], limits["endless"]) == ("OutputLimitExceededError",) * 2
    assert limits["nul"] == 126
