import ast
import re
from typing import get_args

import pytest

from riido.verify import rules
from riido.verify.rules import CHECKS, MACHINE_FAULTS, RULES, CheckFailed, Ruling, rank, rule_for
from riido.verify.verdict import Diagnostic, Reason
from tests.support import ROOT, riido_json


@pytest.mark.parametrize(
    ("check", "reasons", "status", "cause"),
    [
        ("pins", "no_sandbox disk_full reference_fails tool_failed", "verifier_unknown", "environment"),
        ("read", "patch_does_not_apply", "rejected", None),
        ("changed", "no_change", "rejected", None),
        ("scope", "out_of_scope", "rejected", None),
        ("syntax", "syntax_error", "rejected", None),
        ("shape", "unsupported_shape guarded_construct", "verifier_unknown", "candidate"),
        ("format", "not_formatted", "rejected", None),
        ("build", "build_failed build_limit", "rejected", None),
        ("build", "wall_limit tool_failed", "verifier_unknown", "candidate"),
        ("tests", "tests_failed crashed deadlock cpu_limit memory_limit scratch_limit", "rejected", None),
        ("tests", "required_test_skipped required_test_missing test_binary_failed", "rejected", None),
        ("tests", "guarded_construct wall_limit test_killed", "verifier_unknown", "candidate"),
        ("tests", "tool_killed", "verifier_unknown", "environment"),
        ("module", "module_changed", "rejected", None),
        ("module", "tests_passed", "accepted", None),
    ],
)
def test_what_each_reason_means(check, reasons, status, cause):
    for reason in reasons.split():
        assert rule_for(check, reason) == (reason, check, status, cause)


def test_the_table_keeps_its_invariants():
    assert len({(rule.check, rule.reason) for rule in RULES}) == len(RULES)
    assert [rule.check for rule in RULES if rule.status == "accepted"] == [CHECKS[-1]]
    for rule in RULES:
        assert (rule.cause is not None) == (rule.status == "verifier_unknown")


def test_a_rejection_outranks_an_unknown():
    of_runs = [rule for rule in RULES if rule.check in ("tests", "module")]
    rejections = [rank(rule) for rule in of_runs if rule.status == "rejected"]
    unknowns = [rank(rule) for rule in of_runs if rule.status == "verifier_unknown"]
    assert max(rejections) < min(unknowns)


def test_the_schema_and_the_manual_list_the_reasons_of_the_table():
    reasons = {rule.reason for rule in RULES}
    assert set(get_args(Reason)) == reasons
    assert set(riido_json("schema", "verdict")["properties"]["reason"]["enum"]) == reasons
    manual = (ROOT / "docs/verification.md").read_text()
    for check in CHECKS:
        row = re.search(rf"(?m)^\| {check} \|(.*)\|(.*)\|$", manual)
        for status, cell in zip(("rejected", "verifier_unknown"), row.groups(), strict=True):
            listed = {rule.reason for rule in RULES if (rule.check, rule.status) == (check, status)}
            assert set(re.findall(r"`(\w+)`", cell)) == listed


def codes_of_unavailable(package):
    for path in (ROOT / "riido" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            is_made = isinstance(node, ast.Call) and ast.unparse(node.func) == "Unavailable"
            if is_made and isinstance(node.args[0], ast.Constant):
                yield node.args[0].value


@pytest.mark.parametrize("package", ["core", "sandbox", "golang", "task", "verify"])
def test_each_fault_that_can_reach_a_verdict_is_a_reason(package):
    # A crash of riido's own ends a command, and gives no verdict.
    codes = set(codes_of_unavailable(package)) - {"internal_error"}
    assert codes and codes <= set(MACHINE_FAULTS)


def test_an_unforeseen_fault_is_the_machines():
    ruling = rules.machine_failed("unforeseen", "it broke")
    assert ruling == Ruling(rule_for("pins", "system_error"), (Diagnostic(message="it broke"),))


def test_the_checks_after_the_deciding_one_are_not_run():
    results = Ruling(rule_for("scope", "out_of_scope")).check_results()
    assert list(results.values()) == ["passed"] * 3 + ["failed"] + ["not_run"] * 6


def test_a_check_fails_only_with_a_fault_and_shows_each_once():
    rules.require("syntax", "syntax_error", [])
    with pytest.raises(CheckFailed) as failure:
        rules.require("syntax", "syntax_error", (Diagnostic(message=str(n // 2)) for n in range(500)))
    assert [each.message for each in failure.value.ruling.diagnostics] == [str(n) for n in range(50)]
