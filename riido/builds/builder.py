"""`riido build`: build a recipe, hold it to its record or write one, and hand over the executables."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from riido.builds import differences, evidence, workshop
from riido.builds import inputs as sources
from riido.builds.conditions import VARIATIONS
from riido.builds.differences import Cause, Mismatch
from riido.builds.inputs import Inputs
from riido.builds.record import EVIDENCE, Build
from riido.builds.workshop import Product, Workshop
from riido.core import files
from riido.core.errors import Refusal
from riido.core.progress import Progress, no_progress
from riido.core.records.structs import Record


class Result(Record, kw_only=True):
    status: Literal["recorded", "reproduced", "mismatch"]
    build: Build
    # The record that was written or compared with. Null if a mismatch kept one from being written.
    evidence: str | None
    # Where the executables are. After a mismatch there are none.
    executables: list[str]
    # The variations under which it was built a second time.
    variations: list[str]
    mismatch: Mismatch | None


def _changed_files(recorded: Build, inputs: Inputs) -> list[str]:
    # The record may be of a commit that this repository lacks.
    with suppress(Refusal):
        go = inputs.toolchain.release
        earlier = sources.gather(inputs.repository, recorded.recipe_file, recorded.source.commit, go)
        return differences.in_files(earlier.tree, inputs.tree)
    return []


def compare(shop: Workshop, recorded: Build, built: Build) -> Mismatch | None:
    """Hold executables to a record, and if they differ, find the input that is the cause."""
    if not (found := differences.in_executables(recorded, built)):
        return None
    causes = list(differences.in_inputs(recorded, built, _changed_files(recorded, shop.inputs)))
    if damage := shop.damaged_modules():
        causes.append(Cause("module cache", damage))
    unexplained = Cause("record", "no input differs, so the record is wrong or Go's build cache is damaged")
    return Mismatch(causes or [unexplained], found)


def _check(shop: Workshop, built: Build) -> Mismatch | None:
    if not (found := differences.in_executables(built, shop.build(VARIATIONS).build)):
        return None
    cause = differences.blame(lambda some: bool(differences.in_executables(built, shop.build(some).build)))
    return Mismatch([cause], found)


def _deliver(product: Product, folder: Path) -> list[str]:
    for target in product.build.recipe.platforms:
        files.write_atomic(folder / target / ".gitignore", b"*\n", replace=True)
    paths = []
    for executable in product.build.executables:
        paths.append(folder / executable.path)
        files.write_atomic(
            paths[-1], (product.folder / executable.path).read_bytes(), replace=True, mode=0o755
        )
    return list(map(str, paths))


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
) -> Result:
    """A record is named for its inputs, so a second build of them is compared with the first."""
    if out:
        files.require_new(out)
    inputs = sources.from_working_tree(recipe, commit, go)
    folder = against or out or inputs.repository / EVIDENCE / f"{inputs.recipe.id}-{inputs.key[:12]}"
    recorded = evidence.read(folder) if against or folder.exists() else None
    with workshop.opened(inputs, progress) as shop:
        product, mismatch = shop.build(), None
        # Against a record, damage shows by itself. A first build would record it, and a check share it.
        if (check or not recorded) and (damage := shop.damaged_modules()):
            mismatch = Mismatch([Cause("module cache", damage)], [])
        if check and not mismatch:
            mismatch = _check(shop, product.build)
        if recorded and not mismatch:
            mismatch = compare(shop, recorded, product.build)
        place = (dist or inputs.repository / "dist") / inputs.recipe.id
        executables = [] if mismatch else _deliver(product, place)
    if not (recorded or mismatch):
        evidence.write(folder, product.build)
    return Result(
        status="mismatch" if mismatch else "reproduced" if recorded else "recorded",
        build=product.build,
        evidence=str(folder) if recorded or not mismatch else None,
        executables=executables,
        variations=list(VARIATIONS) if check else [],
        mismatch=mismatch,
    )
