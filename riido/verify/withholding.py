"""Decide what a verdict or an error may say to someone who does not hold the task. There is no I/O here.

A server's client may not see any task's contract or reference: that is `withheld`. Of a sealed task, riido
passes on only digests and outcomes: that is `outcome_only`. Neither changes a status, a reason or a count.
"""

import re
from collections.abc import Collection
from typing import TypeVar

from riido.core.errors import Refusal, RiidoError
from riido.golang.layout import is_code, is_test
from riido.verify.verdict import Diagnostic, RequiredResults, Verdict

V = TypeVar("V", bound=Verdict)

WITHHELD = "withheld, since it may quote the contract or the reference"
# These name only what the candidate lacks. Any other complaint may quote an expression, with its values.
_HARMLESS = re.compile(
    r"undefined: [\w.]+|[\w.]+ undefined \(type \*?[\w.]+ has no field or method \w+\)|too many errors"
)
# Their messages hold what a tool said of the reference or of the contract.
_QUOTING_REASONS = ("reference_fails", "tool_failed", "tool_killed")

HOW_TO_SEE = "Whoever holds the task can see it all with --show-sealed (in Python, `show_sealed=True`)."
WHAT_IS_WITHHELD = "diagnostics, test output, and the names of tests and files"
SEALED_MESSAGE = "the details are withheld, since the task is sealed"
# The reasons and codes whose messages speak only of the machine, or of a task as a whole.
# Any other message may quote a sealed task, so a code that is added later is withheld until it is listed.
_CODES_THAT_QUOTE_NOTHING = (
    "abandoned",
    "cache_damaged",
    "cache_unwritable",
    "invalid_release",
    "machine_busy",
    "no_c_compiler",
    "no_proc",
    "no_sandbox",
    "no_toolchain",
    "out_of_memory",
    "program_missing",
    "task_changed",
    "task_not_locked",
    "toolchain_changed",
    "toolchain_mismatch",
    "unknown_task",
    "worker_differs",
)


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


def may_quote_sealed_task(code: str) -> bool:
    return code not in _CODES_THAT_QUOTE_NOTHING


def _counts_only(tests: RequiredResults) -> RequiredResults:
    return RequiredResults(
        must_fix=tests.must_fix.model_copy(update={"results": {}}),
        must_keep=tests.must_keep.model_copy(update={"results": {}}),
    )


def outcome_only(verdict: V) -> V:
    """A sealed task's verdict, with its digests, status, reason, cause and counts."""
    if verdict.withheld:
        return verdict
    # The names of the files that an accepted candidate changed point at the fix.
    emptied = ["changed", "ignored", "output"]
    if may_quote_sealed_task(verdict.reason):
        emptied.append("diagnostics")
    update: dict[str, object] = {key: [] for key in emptied}
    if verdict.tests:
        update["tests"] = _counts_only(verdict.tests)
        emptied += ["tests.must_fix.results", "tests.must_keep.results"]
    return verdict.model_copy(update=update | {"sealed": True, "withheld": sorted(emptied)})


def of_sealed_task(verdict: Verdict, *, show_sealed: bool) -> Verdict:
    """A whole verdict is marked too, so that whoever gets it next can withhold it."""
    return verdict.model_copy(update={"sealed": True}) if show_sealed else outcome_only(verdict)


def fault_in_words(verdict: Verdict) -> str:
    """What an unknown says of its cause."""
    if "diagnostics" in verdict.withheld:
        return SEALED_MESSAGE
    return "; ".join(map(str, verdict.diagnostics))


def withheld_error(error: RiidoError) -> RiidoError:
    """An error about a sealed task. It keeps its code and its family."""
    if not may_quote_sealed_task(error.code):
        return error
    return type(error)(error.code, SEALED_MESSAGE, HOW_TO_SEE)


def sealed_refusal(task_id: str, partition: str, product: str, remedy: str) -> Refusal:
    """For a product that is the task itself, from which nothing can be left out."""
    return Refusal("task_sealed", f"{task_id} is sealed as `{partition}`, and {product}", remedy)
