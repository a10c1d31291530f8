"""`prepare`: write an audit's dataset and plan. The sources are compiled, and none of their code runs."""

import os
from pathlib import Path

from riido.audit import dataset
from riido.audit.formats.dataset import DATASET, count_observations
from riido.audit.formats.plan import PLAN, AuditPlan
from riido.audit.formats.recipe import AuditRecipe
from riido.audit.programs import compiling, generating, module, signatures, workshop
from riido.core import files, git, limits, records, shipped
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.records import Record
from riido.core.records.circumstance import host_platform
from riido.core.threads import in_background
from riido.golang.toolchain import releases

RECIPE_FILE = "audit.toml"


class Prepared(Record):
    id: str
    folder: str
    source_commit: str
    plan: str
    sources: int
    properties: int
    rows: int
    planned_observations: int


def recipe_path(name: str) -> Path:
    """A file, its folder, or the id of one in the repository around the working directory."""
    if os.path.isfile(name) or name.lower().endswith(".toml"):
        return Path(name)
    if "/" in name or os.path.isfile(f"{name}/{RECIPE_FILE}"):
        return Path(name, RECIPE_FILE)
    folder = git.repository_root(Path.cwd()) / "recipes/audits"
    known = {path.parent.name: path for path in sorted(folder.glob(f"*/{RECIPE_FILE}"))}
    if name not in known:
        examples = f"There are examples to copy and commit in {shipped.RECIPES / 'audits'}."
        remedy = f"Name a recipe's file, or one of: {', '.join(known)}." if known else examples
        raise Refusal("unknown_recipe", f"{name} is neither a recipe's file nor in {folder}", remedy)
    return known[name]


def _own_files(recipe: AuditRecipe, path: Path, repository: Path) -> set[str]:
    paths = [path, *(path.parent / item.cases_file for item in recipe.properties if item.cases_file)]
    return {os.path.relpath(each.resolve(), repository) for each in paths}


def prepare(
    recipe_name: str, out: Path, *, source_commit: str | None = None, go: str | None = None
) -> Prepared:
    """The recipe is read as it stands, and the sources from the commit: by default, the one checked out."""
    files.require_new(out)
    path = recipe_path(recipe_name)
    recipe = records.read_toml(path, AuditRecipe)
    with in_background(lambda: releases.find(go or recipe.toolchain)) as finding:
        repository, name = freezing.locate(path)
        commit = git.resolve_commit(repository, source_commit or "HEAD")
        folder = module.find_folder(repository, commit, name.rpartition("/")[0], recipe.module)
        if source_commit is None:
            module.require_committed(repository, folder)
        bound, tree = module.gather(repository, commit, folder, _own_files(recipe, path, repository))
    toolchain = finding.result()
    with workshop.opened(toolchain, folder, tree) as shop:
        build, built = (
            generating.design(shop, bound, recipe.sources),
            files.make_folder(shop.scratch / "built"),
        )
        listed = dataset.read_cases(recipe, path)
        compiling.make(shop, build, built)
        archives = [compiling.compiled_main(shop, number) for number in range(len(build.programs))]
        data = dataset.make_dataset(recipe, listed, signatures.read(toolchain, build, archives)).stored()
        limits.RECORD.check(len(data), DATASET)
        plan = AuditPlan(
            id=recipe.id,
            source_commit=commit,
            dataset=sha256(data),
            toolchain=toolchain.release,
            toolchain_identity=toolchain.identity,
            platform=host_platform(),
            build=build,
            executables=compiling.digests(build, built),
            timeout_seconds=recipe.timeout_seconds,
            memory_mib=recipe.memory_mib,
        )
        compiling.kept(plan, built.rename)
    with files.new_folder(out) as draft:
        files.write_atomic(draft / DATASET, data)
        records.write(draft / PLAN, plan)
    rows = recipe.all_rows()
    return Prepared(
        id=recipe.id,
        folder=str(out),
        source_commit=commit,
        plan=records.digest(plan),
        sources=len(recipe.sources),
        properties=len(listed),
        rows=len(rows),
        planned_observations=count_observations(rows, dataset.count_cases(listed)),
    )
