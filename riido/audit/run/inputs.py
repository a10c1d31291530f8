"""An audit's frozen inputs: held to their commit, to each other, and to the source commit."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from riido.audit.formats.dataset import DATASET, Dataset, decode_dataset, require_bounded
from riido.audit.formats.plan import PLAN, AuditPlan
from riido.audit.programs import compiling, module
from riido.audit.programs.module_copy import copied_module
from riido.core import files, git, limits, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.golang import layout
from riido.golang.toolchain.releases import Toolchain

_AGAIN = "Prepare the audit again, into a new folder."


class AuditInputs(NamedTuple):
    repository: Path
    commit: str
    # Where the commit has the two files.
    folder: str
    plan: AuditPlan
    plan_digest: str
    dataset: Dataset
    tree: module.Tree

    def build(self, toolchain: Toolchain, folder: Path) -> None:
        with copied_module(toolchain, self.plan.build.module, self.tree) as copy:
            compiling.compile_programs(copy, self.plan.build)
            compiling.link_programs(copy, self.plan.build, folder)


def _is_plan_of(plan: AuditPlan, dataset: Dataset) -> bool:
    built = []
    for program in plan.build.programs:
        built += program.sources
    listed = [source.id for source in dataset.sources]
    return plan.id == dataset.id and sorted(built) == sorted(listed)


def _checked(repository: Path, commit: str, folder: str, contents: Mapping[str, bytes]) -> AuditInputs:
    plan = records.decode(contents[PLAN], AuditPlan, PLAN)
    if sha256(contents[DATASET]) != plan.dataset:
        raise Refusal("dataset_changed", f"{DATASET} is not the one that {PLAN} binds", _AGAIN)
    dataset = decode_dataset(contents[DATASET])
    require_bounded(dataset.rows, dataset.case_counts(), DATASET)
    if not _is_plan_of(plan, dataset):
        raise Refusal("plan_changed", f"{PLAN} names another audit or other sources than {DATASET}", _AGAIN)
    source_commit = git.resolve_commit(repository, plan.source_commit)
    freezing.require_ancestor(repository, source_commit, commit)
    tree = module.recall(repository, source_commit, plan.build.module)
    return AuditInputs(repository, commit, folder, plan, sha256(contents[PLAN]), dataset, tree)


def _not_in(commit: str, what: str) -> Refusal:
    return Refusal("not_in_commit", f"commit {commit[:12]} does not hold {what}", freezing.FREEZE_REMEDY)


def from_commit(repository: Path, revision: str, folder: str) -> AuditInputs:
    commit = git.resolve_commit(repository, revision)
    names = [freezing.name_in(folder, name) for name in (DATASET, PLAN)]
    dataset, plan = freezing.blobs_at(repository, commit, names)
    if dataset is None or plan is None:
        raise _not_in(commit, f"{DATASET} and {PLAN} in {folder!r}")
    return _checked(repository, commit, folder, {DATASET: dataset, PLAN: plan})


def _folder_in_commit(repository: Path, commit: str, path: Path, contents: Mapping[str, bytes]) -> str:
    """The prepared folder's own name in the commit, or else the one that its files were copied to."""
    if path.resolve().is_relative_to(repository):
        own = "/".join(path.resolve().relative_to(repository).parts)
        (plan,) = freezing.blobs_at(repository, commit, [freezing.name_in(own, PLAN)])
        if plan is not None:
            return own
    for name in PLAN, DATASET:
        copy = freezing.find_copy(repository, commit, name, contents[name])
        if copy is not None:
            return layout.folder_of(copy)
    raise _not_in(commit, f"the files of {path}")


def from_folder(path: Path, revision: str | None) -> AuditInputs:
    """By default, the input commit is the one of this branch that brought the files."""
    contents = {name: files.read_bytes(path / name, limits.RECORD) for name in (DATASET, PLAN)}
    repository = freezing.repository_for(path)
    commit = git.resolve_commit(repository, revision or "HEAD")
    folder = _folder_in_commit(repository, commit, path, contents)
    named = {freezing.name_in(folder, name): data for name, data in contents.items()}
    if revision is None:
        commit = freezing.holding_commit(repository, named)
    else:
        freezing.require_frozen(repository, commit, named)
    return _checked(repository, commit, folder, contents)
