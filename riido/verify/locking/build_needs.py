"""Find how a task's source has to be built."""

from collections.abc import Mapping

from riido.core.digests import sha256, tree_digest
from riido.core.special_files import SpecialFiles
from riido.golang.build.storage.trees import ChangedTree
from riido.golang.modules import go_mod
from riido.golang.modules.module_tree import ModuleTree, Root
from riido.golang.toolchain.releases import Toolchain
from riido.task import sources
from riido.task.loading import Draft
from riido.task.lock import TaskRecipe
from riido.verify.candidate import module_changes
from riido.verify.candidate.mutable import MutableFiles
from riido.verify.locking import cgo, modules
from riido.verify.prepared_task import PreparedTask


def prepare(
    draft: Draft, toolchain: Toolchain, source: Mapping[str, bytes], special: SpecialFiles
) -> PreparedTask:
    """The task, ready to be built as `go test` would build it. Raises `CheckFailed` for a bad reference."""
    base = sources.with_module(draft, source)
    offered = module_changes.of_reference(draft.reference, MutableFiles(draft.definition.mutable), base)
    solved = ChangedTree(base, {**offered, **draft.contract})
    needs = modules.needs_of(
        draft, ModuleTree.of(toolchain, base), ModuleTree.of(toolchain, solved), toolchain
    )
    digest = tree_digest(source)
    prepared = PreparedTask(draft, toolchain, digest, needs, special)
    needs = cgo.with_cgo_if_needed(prepared)
    if needs.cgo:
        return PreparedTask(draft, toolchain, digest, needs, special)
    return prepared


def recipe_of(draft: Draft, source: Mapping[str, bytes], prepared: PreparedTask) -> TaskRecipe:
    toolchain = prepared.project.toolchain
    # Of several modules, the recipe names the first. The source's digest holds them all.
    name = Root(prepared.project.settings.modules[0]).named("go.mod")
    text = sources.with_module(draft, source).get(name) or prepared.project.module_trees[-1].files[name]
    return TaskRecipe(
        module=go_mod.read(toolchain, text).path,
        module_digest=sha256(text),
        language=prepared.language,
        toolchain=toolchain.release,
        race=draft.definition.race,
    )
