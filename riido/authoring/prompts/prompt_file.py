"""`task conditions`: write the conditions paragraph from task.toml, so that the two cannot drift."""

from pathlib import Path

from riido.authoring.prompts import conditions, module_files
from riido.authoring.solved.trees import Tree
from riido.core import files
from riido.golang.toolchain import releases
from riido.golang.toolchain.releases import Toolchain
from riido.patch import apply
from riido.task import sources
from riido.task.definition import Definition
from riido.task.loading import Draft, read
from riido.verify.candidate.mutable import MutableFiles


def paragraph_for(
    toolchain: Toolchain, definition: Definition, base: Tree, solved: Tree, contract: Tree
) -> str:
    """`base` and `solved` hold the task's stand-ins."""
    language = module_files.language(toolchain, definition, base, solved, contract)
    return conditions.paragraph(definition, language, module_files.new_lines(base, solved))


def _paragraph_of(draft: Draft) -> str:
    base = solved = sources.base_tree(draft)
    if MutableFiles(draft.definition.mutable).names_a_module_file:
        solved = apply.apply(base, draft.reference)
    return paragraph_for(releases.find(), draft.definition, base, solved, draft.contract)


def state_conditions(id_or_folder: str | Path, *, write: bool) -> tuple[str, bool]:
    """Return the paragraph, and whether prompt.md was changed. The task need not be locked."""
    draft = read(id_or_folder)
    paragraph = _paragraph_of(draft)
    path = draft.folder / "prompt.md"
    old = files.read_text(path)
    new = conditions.with_conditions(old, paragraph)
    is_changed = write and new != old
    if is_changed:
        files.write_atomic(path, new.encode(), replace=True)
    return paragraph, is_changed
