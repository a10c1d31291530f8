"""Sort a candidate's changes: taken, ignored, or out of scope."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from pathspec import GitIgnoreSpec

from riido.core.errors import Refusal
from riido.golang import layout
from riido.golang.build.project import Changes, Project
from riido.golang.facts import embeds
from riido.golang.layout import folder_of, folders_above, is_test
from riido.patch.apply import LINK, UNREAD, Edits, Opaque
from riido.task.licences import is_licence

# What go/build reads from a package's folder, besides Go.
_OTHER_SOURCES = (
    *(".s", ".S", ".sx", ".c", ".cc", ".cpp", ".cxx", ".m", ".h", ".hh", ".hpp", ".hxx"),
    *(".f", ".F", ".for", ".f90", ".swig", ".swigcxx", ".syso"),
)
_QUOTED_PATH = re.compile(rb'"([\w.~/+-]{1,300})"')


class SortedChanges(NamedTuple):
    taken: dict[str, bytes | None]
    ignored: list[str]
    # With the reason for each.
    forbidden: dict[str, str]
    # Files that would be taken or forbidden, had the patch fitted them or were they not links.
    opaque: dict[str, Opaque]


class MutableFiles:
    """The files that a task's `mutable` names. The last pattern that matches a file decides."""

    def __init__(self, lines: Sequence[str]) -> None:
        try:
            self._patterns = GitIgnoreSpec.from_lines(lines).patterns
        except (ValueError, re.error) as error:
            raise Refusal("invalid_task", f"`mutable` is not valid: {error}", "Correct task.toml.") from error

    def __contains__(self, name: str) -> bool:
        for pattern in reversed(self._patterns):
            if pattern.regex and pattern.regex.search(name):
                return bool(pattern.include)
        return False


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
        self, project: Project, laid_over: Sequence[str], mutable: MutableFiles, support: Sequence[str]
    ) -> None:
        """`laid_over` are the contract's files. They and the test support win over a candidate's."""
        self._project = project
        self._base = project.source
        self._contract = set(laid_over)
        self._support = set(support)
        self._mutable = mutable
        self._embeds: dict[str, list[str]] = {}

    def is_mutable(self, name: str) -> bool:
        return name in self._mutable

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
        return is_test(name) or name in self._contract or self.support_holding(name) is not None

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
        """A nested module is not built, unless go.mod points to it. Nor is a new one in a new folder."""
        for folder in folders_above(name):
            if folder not in self._folders and edits.get(f"{folder}/go.mod"):
                return True
        root = layout.module_root(self._base, folder_of(name))
        return root != "" and not self._project.go_mods.holding("").builds_from(root)

    def _role(
        self, name: str, edits: Edits, imported: set[str]
    ) -> Literal["ignored", "module", "source", "other"]:
        last = name.rpartition("/")[2]
        edit = edits.get(name)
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
            if last in ("go.mod", "go.sum") or name == "vendor/modules.txt":
                return "module"
            is_beside_go = folder in self._go_files
            if last.endswith(".go") or (is_beside_go and last.endswith(_OTHER_SOURCES)):
                return "source"
        if self._is_embedded(name):
            return "source"
        return "ignored" if last.endswith(".go") else "other"

    def matters(self, name: str) -> bool:
        """Whether a verdict may depend on the file's content."""
        return not is_test(name) and (name.endswith(".go") or self.is_mutable(name))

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

    def sort(self, edits: Edits) -> SortedChanges:
        found = SortedChanges({}, [], {}, {})
        imported = _hidden_folders_named(edits)
        for name, edit in edits.items():
            role = self._role(name, edits, imported)
            is_mutable = self.is_mutable(name)
            if role == "ignored" or (role == "other" and (isinstance(edit, Opaque) or not is_mutable)):
                found.ignored.append(name)
            elif isinstance(edit, Opaque) and edit not in (LINK, UNREAD):
                found.opaque[name] = edit
            elif role == "module" and name == "go.mod" and edit is None:
                found.forbidden[name] = "it is missing: is this the module's root?"
            elif role == "module":
                found.forbidden[name] = "it may not change"
            elif not is_mutable:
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
