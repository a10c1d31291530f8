"""Say what a candidate could read or do where a task's needs give up part of the tests' protection."""

from riido.core.text import first_few
from riido.golang.testing.surroundings import Need, Surroundings
from riido.task.lock import Lock

_MOST_NAMED = 3
_OF_ANY_PROGRAM = (
    "the tests start programs, and nothing watches those. A candidate whose code runs in one, or starts one, "
    "could read the tests' data"
)
_OF_GO = "a candidate could read Go's build cache, which holds what the tests compile with the reference"
_OF_NEED: dict[Need, str] = {
    "programs": "a candidate could read the machine's /usr",
    "test_source": "the contract's Go files are there to read. The watch sees only what Go code opens",
    "test_binary": "the test binary can be read, and it holds the tests' expected values. "
    "The watch does not see who reads a copy of it",
    "process_files": "the process's own memory is open through /proc, with the tests' expected values "
    "and their results",
    "repository": "Git's objects hold a copy of the tests' data, and the watch does not see who reads that",
}
_OF_CGO = (
    "with cgo, nothing guards or watches C code. In a package that has some, a candidate could read the "
    "tests' data and memory, start programs, and forge results. It can also read the machine's /usr"
)


def _of_surroundings(given: Surroundings) -> list[str]:
    found = [_OF_ANY_PROGRAM] if given.start_anything else []
    if given.calls_go:
        found.append(_OF_GO)
    return found + [exposure for need, exposure in _OF_NEED.items() if need in given.needs]


def exposures(lock: Lock) -> list[str]:
    packages: dict[str, list[str]] = {}
    for package, given in lock.surroundings.items():
        for exposure in _of_surroundings(given):
            packages.setdefault(exposure, []).append(package)
    found = [_OF_CGO] if lock.build.cgo else []
    return found + [f"in {first_few(names, _MOST_NAMED)}, {exposure}" for exposure, names in packages.items()]
