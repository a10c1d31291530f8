"""`task conditions`: write the conditions paragraph from task.toml, so that the two cannot drift."""

from pathlib import Path

from riido.authoring.prompts import conditions
from riido.core import files
from riido.golang.modules import go_mod
from riido.golang.toolchain import releases
from riido.task import sources
from riido.task.loading import Draft, read


def _language(draft: Draft) -> str:
    toolchain = releases.find()
    if draft.definition.language == "toolchain":
        return toolchain.language
    return go_mod.read(toolchain, sources.base_tree(draft)["go.mod"]).language


def state_conditions(id_or_folder: str | Path, *, write: bool) -> tuple[str, bool]:
    """Return the paragraph, and whether prompt.md was changed. The task need not be locked."""
    draft = read(id_or_folder)
    language = _language(draft)
    path = draft.folder / "prompt.md"
    old = files.read_text(path)
    new = conditions.with_conditions(old, draft.definition, language)
    is_changed = write and new != old
    if is_changed:
        files.write_atomic(path, new.encode(), replace=True)
    return conditions.paragraph(draft.definition, language), is_changed
