"""Tell from what the driver saw whether code under test touched what judges it.

An act is allowed where the reference does the same in that test binary. Reading a file counts only
if the tests read or embed it too, since no other file can hold their answers.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping

from riido.core.text import printable
from riido.golang.testing.results import RunResults
from riido.verify.candidate_build import CandidateBuild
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


def acts_of(run: RunResults) -> set[str]:
    """What a run of the reference allows."""
    return {_key(act, subject) for act, subject in run.acts if act in _MESSAGES}


def _findings(
    run: RunResults, allowed: Collection[str], embedded_by_tests: Collection[str]
) -> Iterator[Diagnostic]:
    for act, subject in sorted(run.acts):
        if act not in _MESSAGES or _key(act, subject) in allowed:
            continue
        if act != "read" or ("tests read", subject) in run.acts or subject in embedded_by_tests:
            yield Diagnostic(message=_MESSAGES[act].format(printable(subject or "*")), package=run.package)


def in_runs(
    build: CandidateBuild, runs: Iterable[RunResults], allowed: Mapping[str, list[str]]
) -> Iterator[Diagnostic]:
    """`allowed` has the reference's acts, for each test binary."""
    for run in runs:
        if run.acts:
            yield from _findings(run, set(allowed.get(run.package, ())), build.embedded_by_tests(run.package))
