"""The status of a `verify:` command, from how it ended."""

import re

from riido import sandbox
from riido.adopt.checks import vacuity
from riido.adopt.proposal import Check, CheckStatus
from riido.core.text import excerpt
from riido.sandbox import allowances

_NOT_EXECUTABLE, _NOT_FOUND = 126, 127
# Only hints: what a command prints cannot turn its failure into something milder.
_HINTS = {
    "node_modules/[.](vite|cache)": "it needs a folder in node_modules: run it once in your shell first",
    "Read-only file system|EROFS": "it tried to change a tool or a dependency folder",
    "GOPROXY=off|Network is unreachable|Could not resolve host|name resolution|EAI_AGAIN|ENOTCACHED"
    "|offline mode": "it may need the network, or a dependency that is not installed",
}


def _hint(printed: str) -> str | None:
    for pattern, hint in _HINTS.items():
        if re.search(pattern, printed):
            return hint
    return vacuity.no_test_ran(printed)


def _status_and_reason(outcome: sandbox.Outcome, printed: str) -> tuple[CheckStatus, str]:
    code = outcome.exit_code
    if code is None:
        return "could_not_run", f"it was stopped ({outcome.ending})"
    if code in (_NOT_EXECUTABLE, _NOT_FOUND):
        last_line = printed.strip().rpartition("\n")[2]
        cause = excerpt(last_line, 200) or "a program is missing or not executable"
        return "could_not_run", f"{cause} (exit {code})"
    if code != 0 and not allowances.here().proc:
        missing = allowances.no_proc(f"exit {code}; it may need")
        return "could_not_run", f"{missing.message}. {missing.remedy}"
    if code != 0:
        hint = _hint(printed)
        return "failed", f"exit {code}; {hint}" if hint else f"exit {code}"
    if reason := vacuity.no_test_ran(printed):
        return "vacuous", reason
    return "passed", "exit 0"


def judge(command: str, outcome: sandbox.Outcome) -> Check:
    printed = (outcome.stdout + b"\n" + outcome.stderr).decode(errors="replace")
    status, reason = _status_and_reason(outcome, printed)
    return Check(
        command=command, status=status, reason=reason, exit_code=outcome.exit_code, output=excerpt(printed)
    )


def not_started(command: str, reason: str) -> Check:
    return Check(command=command, status="could_not_run", reason=reason)


def against_base(passed: Check, before: Check, base: str) -> Check:
    """A command that passed before the work was done shows nothing about that work."""
    if before.status == "passed":
        reason = f"it passes at the base {base[:12]} too"
        return passed.model_copy(update={"status": "vacuous", "reason": reason})
    status = before.status.replace("_", " ")
    reason = f"exit 0; at the base {base[:12]}: {status} ({before.reason})"
    return passed.model_copy(update={"reason": reason})
