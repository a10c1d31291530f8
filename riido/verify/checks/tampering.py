"""Tell from what the driver saw whether code under test touched what judges it. No I/O.

An act is allowed where the reference does the same in that test binary. Reading a file counts only
if the tests read or embed it too, since no other file can hold their answers.
"""

from collections.abc import Collection, Iterator

from riido.core.text import printable
from riido.golang.testing.testrun import Results
from riido.verify.verdict import Diagnostic

# The acts of driver/watch.go.txt.
_MESSAGES = {
    "read": "the code under test reads {}, which the tests rely on",
    "change": "the code under test changes or removes {}",
    "tests change": "the tests change or remove {}, which they leave alone with the reference",
    "moved": "the code under test leaves the tests in another working folder",
    "variable": "the code under test sets the variable {}, which the tests read",
    "flag": "the code under test sets the tests' flag -{}",
}


def _key(act: str, subject: str) -> str:
    return f"{act} {subject}".strip()


def acts_of(run: Results) -> set[str]:
    """What a run of the reference allows."""
    return {_key(act, subject) for act, subject in run.acts if act in _MESSAGES}


def findings(
    run: Results, allowed: Collection[str], embedded_by_tests: Collection[str]
) -> Iterator[Diagnostic]:
    for act, subject in sorted(run.acts):
        if act not in _MESSAGES or _key(act, subject) in allowed:
            continue
        if act != "read" or ("tests read", subject) in run.acts or subject in embedded_by_tests:
            yield Diagnostic(message=_MESSAGES[act].format(printable(subject or "*")), package=run.package)
