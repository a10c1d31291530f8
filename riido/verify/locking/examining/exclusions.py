"""Find the tests to blame for a bad run of the reference, and say why each is set aside."""

import re
from collections.abc import Collection

from riido.core.errors import Unavailable
from riido.core.text import excerpt
from riido.golang.testing.results import RunResults
from riido.task.set_aside import SetAside, Why
from riido.verify.testing.decision import ancestors, deepest, early_ending, parent_of, printed

_MOST_OUTPUT = 1000
# The words of Go's library, the go command, Git, curl and the shells. They only choose a label.
_NO_NETWORK = re.compile(
    r"(?i)network is unreachable|no such host|lookup \S+ on \S+:53|could not resolve host"
    r"|failure in name resolution|/gomod/cache/\S+: read-only file system"
)
_NO_PROGRAM = re.compile(r"executable file not found|command not found|\bsh: \d+: \S+: not found")
_CRASHES = ("crashed", "deadlock", "test_killed")


class PackageFails(Exception):
    """No choice of tests gives a clean run of the package."""

    def __init__(self, run: RunResults, how: str = "fail outside any test") -> None:
        super().__init__(f"with the reference, the tests of {run.package} {how}: {printed(run)}")
        self.run = run


def cut_short(run: RunResults) -> list[str]:
    """The test to blame if the binary ended early."""
    ending = early_ending(run)
    if ending == "tool_killed":
        raise Unavailable(ending, f"the tests of {run.package} were killed from outside", "Try again.")
    if not ending:
        return []
    running = set(deepest(run.unfinished()))
    # A test that panics is marked as failed just before the binary ends.
    if ending == "crashed" and (erred := [name for name in run.erred if name in running]):
        return erred[-1:]
    # Parallel tests wait for the others, so of those that are unfinished the last is blamed first.
    return [name for name in run.begun if name in running][-1:]


def culprits(run: RunResults) -> list[str]:
    found = list(dict.fromkeys([*deepest(run.failed), *cut_short(run)]))
    if not found and (early_ending(run) or not run.outcome.succeeded):
        raise PackageFails(run)
    return found


def output_of(run: RunResults, name: str) -> str:
    logged = run.failed.get(name) or run.erred.get(name) or run.skipped.get(name, "")
    if name in cut_short(run) or not (logged or name in run.skipped):
        return f"{logged}\n{excerpt(run.outcome.stderr) or printed(run)}".strip()
    return logged


def _cause(run: RunResults, name: str, output: str) -> Why:
    if name in run.dialled_out or _NO_NETWORK.search(output):
        return "needs_network"
    if _NO_PROGRAM.search(output):
        return "needs_program"
    ending = early_ending(run)
    # A TestMain that finds something amiss exits with 1, as log.Fatal does.
    ends_package = not name and run.outcome.exit_code != 1
    if ending and (ends_package or name in cut_short(run)):
        return "crashes" if ending in _CRASHES else "passes_limit"
    return "fails"


def explain(run: RunResults, name: str, passed: Collection[str], reason: Why | None = None) -> SetAside:
    """`passed` are the tests that were seen to pass. An empty name stands for the whole package."""
    output = output_of(run, name)
    cause = reason or _cause(run, name, output)
    if cause == "passes_limit":
        output = f"{early_ending(run)}\n{output}"
    below = [test for test in passed if not name or test.startswith(f"{name}/")]
    return SetAside(reason=cause, output=excerpt(output, _MOST_OUTPUT), passing_subtests=len(below))


class Exclusions:
    """What the runs of one package have shown so far."""

    def __init__(self) -> None:
        self.reasons: dict[str, SetAside] = {}
        self.ever_passed: set[str] = set()
        self._seen: set[str] = set()

    def learn(self, run: RunResults, names: Collection[str], reason: Why | None = None) -> None:
        """Take in a run, and exclude these tests of it."""
        for name in names:
            why = explain(run, name, run.passed, "varies" if name in self.ever_passed else reason)
            # A name that is new each time can be excluded only through its parent.
            has_excluded_sibling = any(parent_of(old) == parent_of(name) for old in self.reasons)
            if self._seen and name not in self._seen and has_excluded_sibling and "/" in name:
                parent = parent_of(name)
                lost = sum(test.startswith(f"{parent}/") for test in run.passed)
                self.reasons[parent] = SetAside(reason=why.reason, output=why.output, passing_subtests=lost)
            else:
                self.reasons[name] = why
        self.ever_passed.update(run.passed)
        self._seen.update(run.begun)

    def outermost(self) -> dict[str, SetAside]:
        names = sorted(name for name in self.reasons if self.reasons.keys().isdisjoint(ancestors(name)))
        return {name: self.reasons[name] for name in names}
