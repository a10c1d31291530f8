"""The Go releases that a task can be locked with, with no download but that of the default."""

import re

from riido.golang.toolchain import pins, places, releases

# The go line of riido's own Go programs.
OLDEST_MINOR = 25


def _numbers(release: str) -> tuple[int, int]:
    _, minor, patch = release.split(".")
    return int(minor), int(patch)


def minor_of(release: str) -> int:
    """27 for `go1.27.3`."""
    return _numbers(release)[0]


def _on_machine() -> set[str]:
    found = set()
    for root in *places.in_goroots(), *places.all_usual(), *places.all_installed():
        release = places.release_at(root)
        if release and re.match(releases.RELEASE_PATTERN, release) and places.is_usable(root, release):
            found.add(release)
    return found


def newest_first() -> list[str]:
    """One for each language version, since patch releases seldom differ: the default, or else the latest."""
    by_minor = {}
    for release in *sorted(_on_machine(), key=_numbers), pins.table().default:
        if minor_of(release) >= OLDEST_MINOR:
            by_minor[minor_of(release)] = release
    return sorted(by_minor.values(), key=_numbers, reverse=True)
