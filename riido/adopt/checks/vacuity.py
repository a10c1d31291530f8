"""Tell from a test runner's output that it ran no test."""

import re
from typing import NamedTuple


class _TestRunner(NamedTuple):
    name: str
    # A line which says that no test ran, and one which says that some did.
    idle: str
    busy: str


_RUNNERS = (
    _TestRunner(
        "go test",
        r"^(ok|\?) +\t.*\[no (tests to run|test files)\]|^testing: warning: no tests to run"
        r'|^go: warning: ".*" matched no packages|^\{.*"Output":".*no (tests to run|test files)',
        r'^ok +\t(?!.*\[no tests to run\])|^--- PASS|^Benchmark.*ns/op|^\{.*"Action":"pass".*"Test":',
    ),
    _TestRunner(
        "pytest",
        r"^=* ?(no tests ran|\d+ (skipped|deselected)(, \d+ (skipped|deselected|warnings?))*) in \d",
        r"^=* ?(\d+ \w+, )*\d+ (passed|xpassed|xfailed)\b.* in \d",
    ),
    _TestRunner("unittest", r"^Ran 0 tests in ", r"^Ran [1-9]\d* tests? in "),
    _TestRunner("cargo test", r"^test result: ok\. 0 passed", r"^test result: \w+\. [1-9]"),
    _TestRunner(
        "the JavaScript test runner",
        r"^(#|\u2139) pass 0$|^ *0 passing\b|^No (tests|test files) found|no test specified"
        r"|^ *Tests:? +(\d+ (skipped|todo)|no tests)",
        r"^(#|\u2139) pass [1-9]|^ *[1-9]\d* passing\b|^ *Tests:? .*\d passed",
    ),
)
# Node counts a file in which no test matched as one test that passed.
_NODE_PASS = re.compile(r"^ *(?:ok \d+ -|\u2714) (?!.*# (?:SKIP|TODO))(.*)$", re.MULTILINE)
_NODE_FILE = re.compile(r"\.[cm]?[jt]s( \([\d.]+ms\))?$")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")
_LONGEST_LINE = 500


def no_test_ran(output: str) -> str | None:
    """The reason, if some runner ran no test and none ran any."""
    lines = _COLOUR.sub("", output).splitlines()
    text = "\n".join(line[:_LONGEST_LINE] for line in lines)
    passes = _NODE_PASS.findall(text)
    if passes and all(map(_NODE_FILE.search, passes)):
        text = re.sub(r"(?m)^(#|\u2139) pass \d+$", "# pass 0", text)
    # With -v, a package whose tests were all skipped still ends in "ok".
    if re.search(r"(?m)^--- SKIP", text) and not re.search(r"(?m)^--- (PASS|FAIL)", text):
        return "go test skipped every test"
    if any(re.search(runner.busy, text, re.MULTILINE) for runner in _RUNNERS):
        return None
    for runner in _RUNNERS:
        if re.search(runner.idle, text, re.MULTILINE):
            return f"no test matched, or all were skipped ({runner.name})"
    return None
