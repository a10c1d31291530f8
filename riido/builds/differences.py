"""Say why two builds differ. Nothing here runs anything."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from riido.builds.recipe import BuildRecipe
from riido.builds.record import BuildRecord, BuildToolchain, Executable
from riido.builds.variations import VARIATIONS
from riido.core.records import Record

_NAMES_SHOWN = 10


class MismatchCause(Record):
    """An input that differs, such as `toolchain`, or a variation of `--check`, such as `path`."""

    name: str
    detail: str


class ExecutableDifference(Record):
    executable: str
    # Null where that build has no such executable.
    expected: str | None
    got: str | None
    # Lines of build information that only one has: `- ` for the expected, `+ ` for the other.
    build_info: list[str]


class BuildMismatch(Record):
    causes: list[MismatchCause]
    differences: list[ExecutableDifference]

    def __str__(self) -> str:
        lines = [f"cause: {cause.name}: {cause.detail}" for cause in self.causes]
        for difference in self.differences:
            lines.append(difference.executable)
            lines.append(f"  expected {difference.expected or 'nothing'}")
            lines.append(f"  got      {difference.got or 'nothing'}")
            lines += [f"  {line}" for line in difference.build_info]
            if not difference.build_info:
                lines.append("  the build information is the same")
        return "\n".join(lines)


def _in_build_info(old: Executable | None, new: Executable | None) -> list[str]:
    old_lines = old.build_info if old else []
    new_lines = new.build_info if new else []
    removed = [f"- {line}" for line in old_lines if line not in new_lines]
    added = [f"+ {line}" for line in new_lines if line not in old_lines]
    return removed + added


def in_executables(expected: BuildRecord, got: BuildRecord) -> list[ExecutableDifference]:
    olds = {executable.path: executable for executable in expected.executables}
    news = {executable.path: executable for executable in got.executables}
    found = []
    for path in sorted(olds.keys() | news.keys()):
        old, new = olds.get(path), news.get(path)
        before = old.sha256 if old else None
        after = new.sha256 if new else None
        if before != after:
            lines = _in_build_info(old, new)
            found.append(ExecutableDifference(executable=path, expected=before, got=after, build_info=lines))
    return found


def in_files(expected: Mapping[str, bytes], got: Mapping[str, bytes]) -> list[str]:
    return sorted(name for name in expected.keys() | got.keys() if expected.get(name) != got.get(name))


def _toolchain_name(toolchain: BuildToolchain) -> str:
    return f"{toolchain.release} ({toolchain.identity[:19]})"


def _recipe_keys(recipe: BuildRecipe) -> dict[str, object]:
    return {
        "module": recipe.module,
        "package": recipe.package,
        "targets": recipe.platforms,
        "flags": recipe.flags,
        "environment": recipe.environment,
    }


def _file_names(names: Sequence[str]) -> str:
    if not names:
        return "the tree"
    listed = ", ".join(names[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        listed += f" and {len(names) - _NAMES_SHOWN} more"
    return listed


def in_inputs(
    expected: BuildRecord, got: BuildRecord, changed_files: Sequence[str] = ()
) -> Iterator[MismatchCause]:
    if expected.toolchain != got.toolchain:
        detail = f"was {_toolchain_name(expected.toolchain)}, and is now {_toolchain_name(got.toolchain)}"
        yield MismatchCause(name="toolchain", detail=detail)
    before, after = _recipe_keys(expected.recipe), _recipe_keys(got.recipe)
    for key in before:
        if before[key] != after[key]:
            yield MismatchCause(name=key, detail=f"was {before[key]!r}, and is now {after[key]!r}")
    if expected.source.workspace != got.source.workspace:
        detail = f"was {expected.source.workspace or 'off'}, and is now {got.source.workspace or 'off'}"
        yield MismatchCause(name="workspace", detail=detail)
    if expected.source.tree != got.source.tree:
        detail = f"{_file_names(changed_files)} changed since commit {expected.source.commit[:12]}"
        yield MismatchCause(name="source", detail=detail)


def blame(differs_under: Callable[[Sequence[str]], bool]) -> MismatchCause:
    """Find the variation that first makes a difference, given that all of them together do.

    Each trial is a build from an empty cache, so the list is halved, not walked.
    """
    first, last = 0, len(VARIATIONS) - 1
    while first < last:
        middle = (first + last) // 2
        if differs_under(VARIATIONS[: middle + 1]):
            last = middle
        else:
            first = middle + 1
    name = VARIATIONS[first]
    if name == "empty cache":
        detail = "either the build is not deterministic, or Go's build cache is damaged (`riido cache trim`)"
    else:
        detail = f"the build is the same until the {name} is varied"
    return MismatchCause(name=name, detail=detail)
