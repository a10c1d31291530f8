"""A verdict for someone who may not see the contract or the reference. There is no I/O here."""

import re
from collections.abc import Collection

from riido.golang.layout import is_code, is_test
from riido.verify.verdict import Diagnostic, Verdict

WITHHELD = "withheld, since it may quote the contract or the reference"
# These name only what the candidate lacks. Any other complaint may quote an expression, with its values.
_HARMLESS = re.compile(
    r"undefined: [\w.]+|[\w.]+ undefined \(type \*?[\w.]+ has no field or method \w+\)|too many errors"
)
# Their messages hold what a tool said of the reference or of the contract.
_QUOTING_REASONS = ("reference_fails", "tool_failed", "tool_killed")


def _may_quote(diagnostic: Diagnostic, verdict: Verdict, contract: Collection[str]) -> bool:
    if verdict.reason in _QUOTING_REASONS:
        return diagnostic.package is None
    if verdict.reason == "guarded_construct":
        # What was seen while the tests ran is named by the candidate, which may have read their data.
        return diagnostic.package is not None
    if verdict.reason != "build_failed" or _HARMLESS.fullmatch(diagnostic.message):
        return False
    # The candidate's own files can mention what the contract declares outside test files.
    is_in_reach = any(is_code(name) and not is_test(name) for name in contract)
    return is_in_reach or diagnostic.file is None or diagnostic.file in contract


def withheld(verdict: Verdict, contract: Collection[str]) -> Verdict:
    """`contract` holds the names of its files."""
    diagnostics = [
        each.model_copy(update={"message": WITHHELD}) if _may_quote(each, verdict, contract) else each
        for each in verdict.diagnostics
    ]
    return verdict.model_copy(update={"diagnostics": diagnostics, "output": []})
