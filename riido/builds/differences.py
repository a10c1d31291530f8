"""Say why two builds differ. Nothing here runs anything."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence

from riido.builds.conditions import VARIATIONS
from riido.builds.record import Build, Executable
from riido.core.records.structs import Record

_NAMES_SHOWN = 10


class Cause(Record):
    """An input that differs, such as `toolchain`, or a variation of `--check`, such as `path`."""

    name: str
    detail: str


class Difference(Record):
    executable: str
    # Null where that build has no such executable.
    expected: str | None
    got: str | None
    # Lines of build information that only one has: `- ` for the expected, `+ ` for the other.
    build_info: list[str]


class Mismatch(Record):
    causes: list[Cause]
    differences: list[Difference]

    def __str__(self) -> str:
        lines = [f"cause: {cause.name}: {cause.detail}" for cause in self.causes]
        for difference in self.differences:
            lines.append(difference.executable)
            lines.append(f"  expected {difference.expected or 'nothing'}")
            lines.append(f"  got      {difference.got or 'nothing'}")
            lines += [f"  {line}" for line in difference.build_info or ["the build information is the same"]]
        return "\n".join(lines)


def _only_in(these: Executable | None, those: Executable | None) -> list[str]:
    others = set(those.build_info if those else ())
    return [line for line in (these.build_info if these else ()) if line not in others]


def in_executables(expected: Build, got: Build) -> list[Difference]:
    olds, news = ({item.path: item for item in build.executables} for build in (expected, got))
    found = []
    for path in sorted(olds.keys() | news.keys()):
        old, new = olds.get(path), news.get(path)
        before, after = (item.sha256 if item else None for item in (old, new))
        if before != after:
            lines = [*(f"- {line}" for line in _only_in(old, new)), *(f"+ {x}" for x in _only_in(new, old))]
            found.append(Difference(path, before, after, lines))
    return found


def in_files(expected: Mapping[str, bytes], got: Mapping[str, bytes]) -> list[str]:
    return sorted(name for name in expected.keys() | got.keys() if expected.get(name) != got.get(name))


def in_inputs(expected: Build, got: Build, changed_files: Sequence[str] = ()) -> Iterator[Cause]:
    if expected.toolchain != got.toolchain:
        old, new = (f"{go.release} ({go.identity[:19]})" for go in (expected.toolchain, got.toolchain))
        yield Cause("toolchain", f"was {old}, and is now {new}")
    for field in "module", "package", "platforms", "flags", "environment":
        before, after = getattr(expected.recipe, field), getattr(got.recipe, field)
        if before != after:
            yield Cause(field.replace("platforms", "targets"), f"was {before!r}, and is now {after!r}")
    if expected.source.tree != got.source.tree:
        names = ", ".join(changed_files[:_NAMES_SHOWN]) or "the tree"
        more = f" and {len(changed_files) - _NAMES_SHOWN} more" * (len(changed_files) > _NAMES_SHOWN)
        yield Cause("source", f"{names}{more} changed since commit {expected.source.commit[:12]}")


def blame(differs_under: Callable[[Sequence[str]], bool]) -> Cause:
    """Find the variation that first makes a difference, given that all of them together do.

    Each trial is a build from an empty cache, so the list is halved, not walked.
    """
    index = bisect_left(range(1, len(VARIATIONS)), True, key=lambda count: differs_under(VARIATIONS[:count]))
    if index == 0:
        detail = "either the build is not deterministic, or Go's build cache is damaged (`riido cache trim`)"
        return Cause(VARIATIONS[0], detail)
    return Cause(VARIATIONS[index], f"the build is the same until the {VARIATIONS[index]} is varied")
