"""`task conditions`: write the conditions paragraph from task.toml, so that the two cannot drift."""

from pathlib import Path

from riido.authoring.prompts import conditions
from riido.core import files
from riido.golang.modules import go_mod
from riido.golang.toolchain import releases
from riido.task import sources
from riido.task.loading import read


def state(id_or_folder: str | Path, *, write: bool) -> tuple[str, bool]:
    """Return the paragraph, and whether prompt.md was changed. The task need not be locked."""
    draft = read(id_or_folder)
    if draft.definition.language == "toolchain":
        language = releases.find().language
    else:
        language = go_mod.read(releases.find(), sources.base_tree(draft)["go.mod"]).language
    path = draft.folder / "prompt.md"
    old = files.read_text(path)
    new = conditions.with_conditions(old, draft.definition, language) if write else old
    if new != old:
        files.write_atomic(path, new.encode(), replace=True)
    return conditions.paragraph(draft.definition, language), new != old
