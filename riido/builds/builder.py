"""`riido build`: build a recipe, hold it to its record or write one, and hand over the executables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from riido.builds import differences, evidence, go_build, working_tree
from riido.builds.differences import BuildMismatch, MismatchCause
from riido.builds.go_build import BuildOutput, GoBuilder
from riido.builds.inputs import BuildInputs, gather_as_recorded
from riido.builds.record import EVIDENCE, BuildRecord
from riido.builds.variations import VARIATIONS
from riido.core import files
from riido.core.errors import Refusal
from riido.core.progress import Progress, no_progress
from riido.core.records import Record

BuildStatus = Literal["recorded", "reproduced", "mismatch"]


class BuildResult(Record):
    status: BuildStatus
    build: BuildRecord
    # The record that was written or compared with. Null if a mismatch kept one from being written.
    evidence: str | None
    # Where the executables are. After a mismatch there are none.
    executables: list[str]
    # The variations under which it was built a second time.
    variations: list[str]
    mismatch: BuildMismatch | None


def _changed_files(recorded: BuildRecord, inputs: BuildInputs) -> list[str]:
    try:
        earlier = gather_as_recorded(inputs.repository, recorded, inputs.toolchain.release)
    except Refusal:
        # The record may be of a commit that this repository lacks.
        return []
    return differences.in_files(earlier.tree, inputs.tree)


def _module_cache_damage(builder: GoBuilder) -> list[MismatchCause]:
    damage = builder.damaged_modules()
    return [MismatchCause(name="module cache", detail=damage)] if damage else []


def compare(builder: GoBuilder, recorded: BuildRecord, built: BuildRecord) -> BuildMismatch | None:
    """Hold executables to a record, and if they differ, find the input that is the cause."""
    found = differences.in_executables(recorded, built)
    if not found:
        return None
    causes = list(differences.in_inputs(recorded, built, _changed_files(recorded, builder.inputs)))
    causes += _module_cache_damage(builder)
    if not causes:
        detail = "no input differs, so the record is wrong or Go's build cache is damaged"
        causes.append(MismatchCause(name="record", detail=detail))
    return BuildMismatch(causes=causes, differences=found)


def _check_variations(builder: GoBuilder, built: BuildRecord) -> BuildMismatch | None:
    def differs_under(variations: Sequence[str]) -> bool:
        return bool(differences.in_executables(built, builder.build(variations).record))

    found = differences.in_executables(built, builder.build(VARIATIONS).record)
    if not found:
        return None
    return BuildMismatch(causes=[differences.blame(differs_under)], differences=found)


def _find_mismatch(
    builder: GoBuilder, built: BuildRecord, recorded: BuildRecord | None, *, check: bool
) -> BuildMismatch | None:
    # Against a record, damage shows by itself. A first build would record it, and a check share it.
    if (check or recorded is None) and (damage := _module_cache_damage(builder)):
        return BuildMismatch(causes=damage, differences=[])
    if check and (mismatch := _check_variations(builder, built)):
        return mismatch
    return compare(builder, recorded, built) if recorded else None


def _deliver(output: BuildOutput, folder: Path) -> list[str]:
    for target in output.record.recipe.platforms:
        files.write_atomic(folder / target / ".gitignore", b"*\n", replace=True)
    paths = []
    for executable in output.record.executables:
        path = folder / executable.path
        files.write_atomic(path, (output.folder / executable.path).read_bytes(), replace=True, mode=0o755)
        paths.append(str(path))
    return paths


def build(
    recipe: str,
    *,
    commit: str | None = None,
    go: str | None = None,
    check: bool = False,
    out: Path | None = None,
    against: Path | None = None,
    dist: Path | None = None,
    progress: Progress = no_progress,
) -> BuildResult:
    """A record is named for its inputs, so a second build of them is compared with the first."""
    if out:
        files.require_new(out)
    inputs = working_tree.committed_inputs(recipe, commit, go)
    folder = against or out or inputs.repository / EVIDENCE / f"{inputs.recipe.id}-{inputs.key[:12]}"
    recorded = evidence.read(folder) if against or folder.exists() else None
    dist = dist or inputs.repository / "dist"
    with go_build.opened(inputs, progress) as builder:
        output = builder.build()
        mismatch = _find_mismatch(builder, output.record, recorded, check=check)
        executables = [] if mismatch else _deliver(output, dist / inputs.recipe.id)

    status: BuildStatus
    if mismatch:
        status = "mismatch"
    elif recorded:
        status = "reproduced"
    else:
        evidence.write(folder, output.record)
        status = "recorded"
    return BuildResult(
        status=status,
        build=output.record,
        evidence=str(folder) if recorded or status == "recorded" else None,
        executables=executables,
        variations=list(VARIATIONS) if check else [],
        mismatch=mismatch,
    )
