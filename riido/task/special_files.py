"""Find the links and the executable files of a task's source, its contract and its reference."""

from collections.abc import Iterable, Mapping

from riido.core import files, git
from riido.core.errors import Refusal
from riido.core.special_files import NONE, SpecialFiles, confined, is_at_or_below, of_commit, of_entries
from riido.golang.layout import is_code
from riido.patch.hunks import PatchMismatch
from riido.patch.modes import Modes, modes_of
from riido.task import sources
from riido.task.loading import Draft, Task, walk_source


class _Places:
    """The names that some files take up."""

    def __init__(self, names: Iterable[str]) -> None:
        self._files = set(names)
        self._folders = {folder for name in self._files for folder in files.folders_of(name)}

    def is_free(self, name: str) -> bool:
        return name not in self._folders and not is_at_or_below(name, self._files)


def _read_source(draft: Draft) -> SpecialFiles:
    source = draft.definition.source
    if source.path:
        return of_entries(walk_source(draft.folder / source.path))
    if not (source.git and source.commit):
        # A module's archive has neither links nor modes.
        return NONE
    clone = sources.clone_of(draft)
    return of_commit(clone.path, git.resolve_commit(clone.path, source.commit), source.folder)


def _read_contract(draft: Draft) -> SpecialFiles:
    folder = draft.folder / "contract"
    found = of_entries(files.walk(folder)) if folder.is_dir() else NONE
    for name in filter(is_code, found.links):
        message = f"{folder / name} is a link, and only the compiler is shown the contract's code"
        raise Refusal("not_a_file", message, "Put a copy there.")
    return found


def _with_contract(own: SpecialFiles, draft: Draft, source: Iterable[str]) -> SpecialFiles:
    contract = _read_contract(draft)
    laid = _Places([*draft.contract, *contract.links, *contract.left_out])
    kept = own.only(laid.is_free)
    links = dict(kept.links)
    left_out = kept.left_out | contract.left_out
    in_source = _Places(source)
    for name, target in contract.links.items():
        if in_source.is_free(name):
            links[name] = target
        else:
            left_out[name] = "it is a link of the contract where the source has a file or a folder"
    return confined(links, [*kept.executables, *contract.executables], left_out)


def _with_reference(laid: SpecialFiles, draft: Draft, source: Mapping[str, bytes]) -> SpecialFiles:
    """A candidate can give neither a link nor a mode, so each gets those that the reference adds."""
    try:
        added = modes_of(source, draft.reference, laid.executables)
    except PatchMismatch:
        # Reading the reference as a candidate reports this.
        added = Modes({}, set())
    taken = _Places([*source, *draft.contract, *laid.links, *laid.left_out])
    # A link to code would be a part of the solution.
    links = {name: to for name, to in added.links.items() if taken.is_free(name) and not is_code(name)}
    executables = [*laid.executables, *(added.executables - draft.contract.keys())]
    return confined(laid.links | links, executables, laid.left_out)


def of_source(draft: Draft) -> SpecialFiles:
    """Those that a checkout has. Once a task is locked, they are the lock's."""
    if isinstance(draft, Task):
        return draft.lock.special_files.of_source
    return _read_source(draft).only(_Places(draft.definition.source.stand_ins()).is_free)


def find(draft: Draft, source: Mapping[str, bytes] | None = None) -> SpecialFiles:
    """Those that the tests see. Give the source's files if they are at hand."""
    if source is None:
        source = sources.source_tree(draft)
    own = of_source(draft)
    found = _with_reference(_with_contract(own, draft, source), draft, source)
    return found if found == own else found.model_copy(update={"source": own})
