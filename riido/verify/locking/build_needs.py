"""Find how a task's source has to be built."""

from collections.abc import Mapping

from riido.core.digests import sha256, tree_digest
from riido.core.special_files import SpecialFiles
from riido.golang.modules import go_mod
from riido.golang.toolchain.releases import Toolchain
from riido.task import sources
from riido.task.build_needs import BuildNeeds
from riido.task.loading import Draft
from riido.task.lock import TaskRecipe
from riido.verify.locking.preconditions import require_no_cgo, require_old_enough
from riido.verify.prepared_task import PreparedTask


def prepare(
    draft: Draft, toolchain: Toolchain, source: Mapping[str, bytes], special: SpecialFiles
) -> PreparedTask:
    """The task, ready to be built as `go test` would build it. Raises `CheckFailed` for a bad reference."""
    require_old_enough(go_mod.read(toolchain, sources.with_module(draft, source)["go.mod"]), toolchain)
    prepared = PreparedTask(draft, toolchain, tree_digest(source), BuildNeeds(), special)
    require_no_cgo(prepared, prepared.reference.taken, in_dependencies=False)
    return prepared


def recipe_of(draft: Draft, source: Mapping[str, bytes], prepared: PreparedTask) -> TaskRecipe:
    toolchain = prepared.project.toolchain
    text = sources.with_module(draft, source)["go.mod"]
    return TaskRecipe(
        module=go_mod.read(toolchain, text).path,
        module_digest=sha256(text),
        language=prepared.language,
        toolchain=toolchain.release,
        race=draft.definition.race,
    )
