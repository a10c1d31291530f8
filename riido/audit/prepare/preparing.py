"""`prepare`: write an audit's dataset and plan. The sources are compiled, and none of their code runs."""

import os
from pathlib import Path

from riido.audit.formats.dataset import DATASET, Dataset, count_observations
from riido.audit.formats.plan import PLAN, AuditBuild, AuditPlan
from riido.audit.formats.recipe import AuditRecipe
from riido.audit.prepare import cases
from riido.audit.programs import compiling, generating, module, signatures
from riido.audit.programs.module_copy import ModuleCopy, copied_module
from riido.core import cache, files, git, limits, records, shipped
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.records import Record
from riido.core.records.circumstance import host_platform
from riido.core.system.threads import in_background
from riido.golang import layout
from riido.golang.modules import committed_workspace
from riido.golang.toolchain import releases

RECIPE_FILE = "audit.toml"


class PreparedAudit(Record):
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
    if name in known:
        return known[name]
    if known:
        remedy = f"Name a recipe's file, or one of: {', '.join(known)}."
    else:
        remedy = f"There are examples to copy and commit in {shipped.RECIPES / 'audits'}."
    raise Refusal("unknown_recipe", f"{name} is neither a recipe's file nor in {folder}", remedy)


def _own_files(recipe: AuditRecipe, path: Path, repository: Path) -> set[str]:
    """The recipe and its files of cases, as the repository names them."""
    paths = [path.parent / item.cases_file for item in recipe.properties if item.cases_file]
    return {os.path.relpath(each.resolve(), repository) for each in (path, *paths)}


def _build_and_fit(
    recipe: AuditRecipe, path: Path, copy: ModuleCopy, build: AuditBuild, built: Path
) -> tuple[Dataset, bytes]:
    """Put the executables in `built`, and return the dataset with its file.

    A large table takes as long as Go does, so the two go side by side.
    """
    with in_background(lambda: compiling.compile_programs(copy, build)) as archives:
        listed = cases.read_cases(recipe, path)
    with in_background(lambda: compiling.link_programs(copy, build, built)):
        types = signatures.read(copy.command.toolchain, build, archives.result())
        dataset = cases.make_dataset(recipe, listed, types)
        return dataset, dataset.stored()


def prepare(
    recipe_name: str, out: Path, *, source_commit: str | None = None, go: str | None = None
) -> PreparedAudit:
    """The recipe is read as it stands, and the sources from the commit: by default, the one checked out."""
    files.require_new(out)
    path = recipe_path(recipe_name)
    recipe = records.read_toml(path, AuditRecipe)
    repository, name = freezing.locate(path)
    commit = git.resolve_commit(repository, source_commit or "HEAD")
    folder = module.find_folder(repository, commit, layout.folder_of(name), recipe.module)
    toolchain = releases.find(go or recipe.toolchain)
    workspace = committed_workspace.find(toolchain, repository, commit, folder)
    if source_commit is None:
        module.require_committed(repository, folder, workspace)
    audited, tree = module.gather(repository, commit, folder, workspace, _own_files(recipe, path, repository))

    with copied_module(toolchain, audited, tree) as copy, cache.scratch() as scratch:
        build = generating.generate(copy, audited, recipe.sources)
        built = files.make_folder(scratch / "built")
        dataset, data = _build_and_fit(recipe, path, copy, build, built)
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
    return PreparedAudit(
        id=recipe.id,
        folder=str(out),
        source_commit=commit,
        plan=records.digest(plan),
        sources=len(dataset.sources),
        properties=len(dataset.properties),
        rows=len(dataset.rows),
        planned_observations=count_observations(dataset.rows, dataset.case_counts()),
    )
