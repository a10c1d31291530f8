"""Tell from what the driver saw whether code under test touched what judges it.

An act is allowed where the reference does the same in that test binary. Reading a file counts only
if it may hold the tests' answers, as where they read or embed it too.
"""

from collections.abc import Iterable, Iterator, Mapping

from riido.core.text import printable
from riido.golang.testing.channel import OWN_BINARY, OWN_MEMORY
from riido.golang.testing.results import RunResults
from riido.golang.testing.surroundings import Surroundings
from riido.verify.candidate_build import CandidateBuild
from riido.verify.testing.suite import Demands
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


def _may_hold_answers(build: CandidateBuild, run: RunResults, name: str, surroundings: Surroundings) -> bool:
    if ("tests read", name) in run.acts or name in build.embedded_by_tests(run.package):
        return True
    if name in (OWN_BINARY, OWN_MEMORY):
        return True
    if "test_source" in surroundings.needs and name in build.prepared.project.hidden:
        return True
    # Nothing shows what the tests read through a program.
    return surroundings.start_anything and build.prepared.scope.judges(name)


def in_runs(
    build: CandidateBuild, runs: Iterable[RunResults], allowed: Mapping[str, list[str]], demands: Demands
) -> Iterator[Diagnostic]:
    """`allowed` has the reference's acts, for each test binary."""
    for run in runs:
        allowed_here = set(allowed.get(run.package, ()))
        for act, subject in sorted(run.acts):
            if act not in _MESSAGES or _key(act, subject) in allowed_here:
                continue
            if act != "read" or _may_hold_answers(build, run, subject, demands.surroundings_of(run.package)):
                message = _MESSAGES[act].format(printable(subject or "*"))
                yield Diagnostic(message=message, package=run.package)


def taints(
    build: CandidateBuild, runs: Iterable[RunResults], allowed: Mapping[str, list[str]], demands: Demands
) -> bool:
    """Whether the passes in these failed runs may be unearned. Tests that fail often leave files."""
    of_code = (run._replace(acts={act for act in run.acts if act[0] != "tests change"}) for run in runs)
    return any(in_runs(build, of_code, allowed, demands))
