"""Tell from what a build or a test printed that the code needs an older Go than any that was tried.

A failure alone does not show that, since a commit may simply be broken. So only known signs count.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from riido.authoring.solved import modules
from riido.authoring.solved.split import SolvedWork
from riido.golang import constraints, layout
from riido.golang.facts.source_facts import describe_texts
from riido.golang.modules.go_mod import version_numbers
from riido.golang.modules.module_tree import ModuleTree
from riido.golang.toolbox import Toolbox
from riido.golang.toolchain import at_hand
from riido.golang.toolchain.releases import Toolchain


class _Sign(NamedTuple):
    printed: str
    why: str
    # The minor version that made it fail, if one is known. Code that was written for that one is just broken.
    since: int | None = None


_SIGNS = (
    _Sign(
        r"invalid reference to (runtime|syscall|net|os|time|reflect|internal)\b",
        "it links to a private name of Go's library, which Go has refused since 1.23",
        since=23,
    ),
    _Sign(
        r"relocation target (runtime|reflect)\.\S+ not defined",
        "it links to a private name that Go's library no longer has",
    ),
    _Sign(
        r"does not implement testing\.(testDeps|TB) \(missing method [A-Z]",
        "it implements an interface of the package testing, which has grown since",
    ),
    _Sign(
        r"flag provided but not defined: -test\.",
        "it parses flags before the package testing has declared its own, which fails since Go 1.13",
        since=13,
    ),
    _Sign(
        r"(?i)(can't|cannot|doesn't|does not) (yet )?(be built|build|support)( on| with)? Go ?1\.",
        "it says that it does not support this Go",
    ),
    _Sign(
        r"qtls\.\w+ (not compatible|doesn't match)|tokeninternal\.go\S* invalid array length|"
        r"ASSUME_NO_MOVING_GC_UNSAFE_RISK_IT_WITH",
        "a dependency checks the inner form of Go's library, which has changed since",
    ),
)
_UNDEFINED = re.compile(r"undefined: (?:\w+\.)?(\w+)")
_PLACED = re.compile(r"(?m)^(\S+\.go):\d+: (.*)")
# This release began to report a variable that only a function literal sets.
_STRICTER_ON_UNUSED = 18
_FROM_RELEASE = re.compile(r"(?<!!)\bgo1\.(\d+)")
_UNTIL_RELEASE = re.compile(r"!go1\.(\d+)")


def _files_for_older_go(toolchain: Toolchain, work: SolvedWork, oldest: str) -> dict[str, bytes]:
    """Those whose constraint leaves out the oldest release that was tried, and all after it."""
    tree = work.solved | work.contract
    marked = {name: text for name, text in tree.items() if layout.is_code(name) and b"!go1." in text}
    built = constraints.built(toolchain, marked, ())
    found = {}
    for name, expression in constraints.expressions(toolchain, marked).items():
        minors = [int(minor) for minor in _UNTIL_RELEASE.findall(expression)]
        if name not in built and minors and max(minors) <= at_hand.minor_of(oldest):
            found[name] = marked[name]
    return found


def _by_constraints(toolchain: Toolchain, work: SolvedWork, oldest: str, printed: str) -> Iterator[str]:
    old_files = _files_for_older_go(toolchain, work, oldest)
    tests = [name for name in work.contract if layout.is_code(name)]
    if tests and all(name in old_files for name in tests):
        yield f"the constraint of {tests[0]} asks for one"
    undefined = set(_UNDEFINED.findall(printed))
    for name, file in describe_texts(Toolbox(toolchain), old_files).items():
        for declared in file.declarations:
            if declared.name in undefined:
                yield f"{declared.name} is declared in {name}, whose constraint asks for one"


def _by_untouched_files(
    toolchain: Toolchain, work: SolvedWork, written_for: int, printed: str
) -> Iterator[str]:
    """An error in a file that the work leaves alone is not the work's own mistake."""
    for name, message in _PLACED.findall(printed):
        if name not in work.base or name in work.reference or name in work.contract:
            continue
        if "declared and not used" in message and written_for < _STRICTER_ON_UNUSED:
            yield f"{name} has an unused variable that Go did not report before 1.{_STRICTER_ON_UNUSED}"
        expression = constraints.expressions(toolchain, {name: work.base[name]}).get(name, "")
        for minor in _FROM_RELEASE.findall(expression):
            if int(minor) > written_for and "undefined" not in message:
                yield f"{name} does not compile, and only Go 1.{minor} and later build it"


def _written_for(toolchain: Toolchain, work: SolvedWork) -> int:
    """The minor version in the go line of the tests' module, or 0 without one."""
    solved = work.solved
    module = modules.holding(min(work.contract, default=""), solved)
    numbers = version_numbers(ModuleTree.of(toolchain, solved).go_mod(module).go)
    return numbers[1] if len(numbers) > 1 else 0


def why_needed(toolchain: Toolchain, work: SolvedWork, oldest: str, printed: str) -> str | None:
    """`printed` is the failure under `oldest`, the oldest release that was tried."""
    written_for = _written_for(toolchain, work)
    if written_for >= at_hand.minor_of(oldest):
        return None
    for sign in _SIGNS:
        if re.search(sign.printed, printed) and (sign.since is None or written_for < sign.since):
            return sign.why
    by_constraints = _by_constraints(toolchain, work, oldest, printed)
    return next(chain(by_constraints, _by_untouched_files(toolchain, work, written_for, printed)), None)
