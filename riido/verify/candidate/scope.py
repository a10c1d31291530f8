"""Sort a candidate's changes: taken, ignored, or out of scope."""

import re
from collections.abc import Container, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from riido.golang import layout
from riido.golang.build.project import Project
from riido.golang.build.storage.trees import Changes
from riido.golang.facts import embeds
from riido.golang.layout import folder_of, folders_above, is_test
from riido.patch.apply import LINK, UNREAD, Edits, Opaque
from riido.task.licences import is_licence
from riido.verify.candidate import module_changes
from riido.verify.candidate.mutable import MutableFiles

_Role = Literal["ignored", "module", "source", "other"]
_QUOTED_PATH = re.compile(rb'"([\w.~/+-]{1,300})"')


class SortedChanges(NamedTuple):
    taken: dict[str, bytes | None]
    ignored: list[str]
    # With the reason for each.
    forbidden: dict[str, str]
    # Files that would be taken or forbidden, had the patch fitted them or were they not links.
    opaque: dict[str, Opaque]


def _hidden_folders_named(edits: Edits) -> set[str]:
    """Each folder, below a `_` or `.` one, that a changed file's import could mean."""
    folders: set[str] = set()
    for name, edit in edits.items():
        if not (name.endswith(".go") and isinstance(edit, bytes)):
            continue
        for path in _QUOTED_PATH.findall(edit):
            if b"/." in path or b"/_" in path:
                parts = path.decode().split("/")
                folders.update("/".join(parts[start:]) for start in range(1, len(parts)))
    return folders


class Scope:
    def __init__(
        self,
        project: Project,
        laid_over: Sequence[str],
        mutable: MutableFiles,
        support: Sequence[str],
        *,
        is_whole_module: bool = False,
    ) -> None:
        """`laid_over` are the contract's files. They and the test support win over a candidate's."""
        self._project = project
        self._base = project.source
        self._contract = set(laid_over)
        self._support = set(support)
        self._mutable = mutable
        self._is_whole_module = is_whole_module
        self._embeds: dict[str, list[str]] = {}
        self._embeds_by_side: dict[tuple[str, bool], list[str]] = {}

    def is_mutable(self, name: str) -> bool:
        """In a whole module, a file that only mutable code embeds is mutable too."""
        if name in self._mutable:
            return True
        return self._may_follow_code(name) and embeds.is_embedded(name, self._patterns_of_open_code)

    def _may_follow_code(self, name: str) -> bool:
        if not self._is_whole_module or name.endswith(".go") or self._mutable.excludes(name):
            return False
        return not embeds.is_embedded(name, self._patterns_of_closed_code)

    def _is_open_code(self, name: str) -> bool:
        return name in self._mutable and not self.judges(name)

    def _patterns_of(self, folder: str, *, is_open: bool) -> list[str]:
        if (folder, is_open) not in self._embeds_by_side:
            project = self._project
            names = [name for name in self.go_files_in(folder) if self._is_open_code(name) == is_open]
            patterns = list(project.embed_patterns(names)) if names else []
            if not is_open:
                hidden = (name for name in project.hidden if folder_of(name) == folder)
                patterns += embeds.find_patterns(project.toolbox, project.hidden, hidden)
            self._embeds_by_side[folder, is_open] = patterns
        return self._embeds_by_side[folder, is_open]

    def _patterns_of_open_code(self, folder: str) -> list[str]:
        return self._patterns_of(folder, is_open=True)

    def _patterns_of_closed_code(self, folder: str) -> list[str]:
        return self._patterns_of(folder, is_open=False)

    def newly_embedded(self, edits: Edits) -> set[str]:
        """In a whole module, the new files that the candidate's own code embeds.

        A file of the source does not become mutable so: it may be the tests' data.
        """
        new = [name for name in edits if name not in self._base and self._may_follow_code(name)]
        if not new:
            return set()
        code: dict[str, dict[str, bytes]] = {}
        for name, edit in edits.items():
            if name.endswith(".go") and isinstance(edit, bytes) and self._is_open_code(name):
                code.setdefault(folder_of(name), {})[name] = edit
        toolbox = self._project.toolbox
        patterns = {folder: embeds.find_patterns(toolbox, texts, texts) for folder, texts in code.items()}
        return {name for name in new if embeds.is_embedded(name, lambda folder: patterns.get(folder, ()))}

    def go_files_in(self, folder: str) -> Sequence[str]:
        """Those of the source."""
        return self._go_files.get(folder, ())

    def support_holding(self, name: str) -> str | None:
        """A package's files include those below it that are in no other package, since it may embed them."""
        if not self._support:
            return None
        if name in self._support:
            return name
        package: str | None = folder_of(name)
        if not name.endswith(".go"):
            package = next((folder for folder in folders_above(name) if folder in self._go_files), None)
        return f"{package}/" if f"{package}/" in self._support else None

    def judges(self, name: str) -> bool:
        """Whether the file is a test, or data or help for one."""
        if is_test(name) or name in self._contract or self.support_holding(name) is not None:
            return True
        return any(map(layout.is_test_file, self._project.links_to.get(name, ())))

    def _aliases(self, name: str) -> list[str]:
        """Its other names, through a link to it or to a folder above it."""
        links_to = self._project.links_to
        if not links_to:
            return []
        found = list(links_to.get(name, ()))
        for folder in folders_above(name):
            inside = name.removeprefix(folder).lstrip("/")
            # A link to a folder that holds the link itself is there to be walked, and stands for no file.
            links = [link for link in links_to.get(folder, ()) if folder not in folders_above(link)]
            found += [f"{link}/{inside}" for link in links]
        return found

    @cached_property
    def _go_files(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self._base:
            if name.endswith(".go"):
                found.setdefault(folder_of(name), []).append(name)
        return found

    @cached_property
    def _folders(self) -> set[str]:
        return {folder for name in (*self._base, *self._contract) for folder in folders_above(name)}

    def _embed_patterns(self, folder: str) -> list[str]:
        if folder not in self._go_files:
            return []
        if folder not in self._embeds:
            self._embeds[folder] = self._project.embed_patterns(self._go_files[folder])
        return self._embeds[folder]

    def _is_embedded(self, name: str) -> bool:
        return embeds.is_embedded(name, self._embed_patterns)

    def _is_in_other_module(self, name: str, edits: Edits) -> bool:
        """A module is built only if the task tests it, or a go.mod or go.work points to it.

        So a new one in a new folder is not, unless the reference has it too.
        """
        project = self._project
        if project.is_vendored(name):
            return False
        for folder in folders_above(name):
            go_mod = f"{folder}/go.mod"
            if folder not in self._folders and edits.get(go_mod) and go_mod not in project.offered:
                return True
        root = project.go_mods.root_of(folder_of(name))
        if root in project.settings.modules or root in project.built_modules:
            return False
        # Tests of a nested module may read the repository's other files.
        return root != "" or name.endswith((".go", "go.mod", "go.sum"))

    def _is_used_go_work(self, name: str) -> bool:
        return any(root.is_workspace and name == root.named("go.work") for root in self._project.roots)

    def _is_module_file(self, name: str) -> bool:
        if self._project.is_vendored(name):
            return any(name == root.named("vendor/modules.txt") for root in self._project.roots)
        return name.rpartition("/")[2] in ("go.mod", "go.sum")

    def _role(self, name: str, edits: Edits, imported: set[str]) -> _Role:
        """What a link makes of a file counts too."""
        role = self._own_role(name, edits, imported)
        if role in ("module", "source") or self.judges(name):
            return role
        aliases = self._aliases(name)
        roles = {self._own_role(alias, edits, imported) for alias in aliases}
        if "module" in roles:
            return "module"
        if "source" in roles:
            return "source"
        return "ignored" if any(map(is_test, aliases)) else role

    def _own_role(self, name: str, edits: Edits, imported: set[str]) -> _Role:
        last = name.rpartition("/")[2]
        edit = edits.get(name)
        if self._is_used_go_work(name):
            return "module"
        if self.judges(name) or last in ("go.work", "go.work.sum"):
            return "ignored"
        if is_licence(name) and not (self.is_mutable(name) and self._is_embedded(name)):
            return "ignored"
        if self._is_in_other_module(name, edits):
            return "ignored"
        # The go command passes over these files. It builds such a folder only if it is imported.
        folder = folder_of(name)
        is_imported = folder in self._go_files or folder in imported
        is_unseen = layout.is_ignored(name) or (layout.is_in_ignored_folder(name) and not is_imported)
        if last.endswith(".go") and name not in self._base and isinstance(edit, bytes):
            is_unseen |= layout.opts_out(edit)
        if not is_unseen:
            if self._is_module_file(name):
                return "module"
            # C may include a file from any folder.
            may_be_read = folder in self._go_files or self._project.settings.c_compiler is not None
            if last.endswith(".go") or (may_be_read and last.endswith(layout.OTHER_SOURCES)):
                return "source"
        if self._is_embedded(name):
            return "source"
        return "ignored" if last.endswith(".go") else "other"

    def matters(self, name: str) -> bool:
        """Whether a verdict may depend on the file's content."""
        if is_test(name):
            return False
        is_code = name.endswith(".go") or name in self._project.links_to
        return is_code or self.is_mutable(name) or module_changes.is_open(self._mutable, name)

    def _is_vendored_as_offered(self, name: str, edit: bytes | None) -> bool:
        """The reference's own changes to vendor/ need no place in `mutable`."""
        offered = self._project.offered
        is_offered = name in offered and offered[name] == edit
        return is_offered and self._project.is_vendored(name) and not self.judges(name)

    def _objection(self, name: str, edit: bytes | Opaque | None) -> str | None:
        """Why a file that decides the modules may not change so, or None if it may."""
        if name == "go.mod" and edit is None:
            return "it is missing: is this the module's root?"
        if isinstance(edit, Opaque) or not module_changes.is_open(self._mutable, name):
            return "it may not change"
        return module_changes.objection(self._project, name, edit)

    def _impossible_names(self, taken: Changes) -> dict[str, str]:
        """The added files that no folder could hold, with the reason for each."""
        added = [name for name, data in taken.items() if data is not None and name not in self._base]
        if not added:
            return {}
        deleted = {name for name, data in taken.items() if data is None}
        kept = [name for name in self._base if name not in deleted]
        files = {*self._contract, *added, *kept}
        folders = {folder for name in files for folder in folders_above(name)}
        found = {}
        for name in added:
            if name in folders or not files.isdisjoint(folders_above(name)):
                found[name] = "a file and a folder would have the same name"
            elif not _is_ordinary(name):
                found[name] = "its name is too long, or is not UTF-8"
        return found

    def sort(self, edits: Edits, newly_embedded: Container[str] = ()) -> SortedChanges:
        found = SortedChanges({}, [], {}, {})
        imported = _hidden_folders_named(edits)
        for name, edit in edits.items():
            role = self._role(name, edits, imported)
            is_mutable = self.is_mutable(name) or name in newly_embedded
            if self._is_whole_module and role == "source" and not is_mutable:
                role = "ignored"
            if not isinstance(edit, Opaque) and self._is_vendored_as_offered(name, edit):
                found.taken[name] = edit
            elif role == "ignored" or (role == "other" and (isinstance(edit, Opaque) or not is_mutable)):
                found.ignored.append(name)
            elif isinstance(edit, Opaque) and edit not in (LINK, UNREAD):
                found.opaque[name] = edit
            elif role == "module" and (objection := self._objection(name, edit)):
                found.forbidden[name] = objection
            elif role != "module" and not is_mutable:
                found.forbidden[name] = "Go builds from this file, and it is not mutable"
            elif isinstance(edit, Opaque):
                found.opaque[name] = edit
            else:
                found.taken[name] = edit
        found.forbidden.update(self._impossible_names(found.taken))
        return found


def _is_ordinary(name: str) -> bool:
    data = name.encode(errors="replace")
    return data.decode() == name and len(data) < 1024 and all(len(part) < 256 for part in data.split(b"/"))
