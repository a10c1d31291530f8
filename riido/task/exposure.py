"""Say what a candidate could read or do where a task's needs give up part of the tests' protection."""

from riido.golang.testing.surroundings import Need
from riido.task.lock import Lock

_MOST_NAMED = 3
_OF_NEED: dict[Need, str] = {
    "test_source": "the contract's Go files are there to read. The watch sees only what Go code opens",
    "test_binary": "the test binary can be read, and it holds the tests' expected values. "
    "The watch does not see who reads a copy of it",
    "process_files": "the process's own memory is open through /proc, with the tests' expected values "
    "and their results",
    "repository": "Git's objects hold a copy of the tests' data, and the watch does not see who reads that",
    "programs": "the tests start programs, and nothing watches those. Where a package's own code starts one, "
    "a candidate could have it read the tests' data. It can also read the machine's /usr",
}
_OF_CGO = (
    "with cgo, nothing guards or watches C code. In a package that has some, a candidate could read the "
    "tests' data and memory, start programs, and forge results. It can also read the machine's /usr"
)


def _named(packages: list[str]) -> str:
    named = ", ".join(packages[:_MOST_NAMED])
    if len(packages) > _MOST_NAMED:
        return f"{named} and {len(packages) - _MOST_NAMED} more"
    return named


def exposures(lock: Lock) -> list[str]:
    found = [_OF_CGO] if lock.build.cgo else []
    for need, exposure in _OF_NEED.items():
        if packages := [package for package, given in lock.surroundings.items() if need in given.needs]:
            found.append(f"in {_named(packages)}, {exposure}")
    return found
