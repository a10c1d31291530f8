"""Which of a tree's own folders an import path means."""

from collections.abc import Callable, Iterable

from riido.golang.build.project import Project
from riido.golang.layout import folder_of, is_go_mod, is_test


class OwnPackages:
    def __init__(
        self, names: Iterable[str], path_of: Callable[[str], str], vendors: Iterable[str] = ()
    ) -> None:
        """`names` are the tree's files, and `path_of` gives the path of the module in a folder.

        A path that none of those modules has is looked for in `vendors`.
        """
        roots = [folder_of(name) for name in names if is_go_mod(name) and not is_test(name)]
        folders = {path_of(root): root for root in roots}
        self._modules = dict(sorted(folders.items(), key=lambda item: -len(item[0])))
        self._vendors = list(vendors)

    def _at(self, path: str) -> list[str]:
        for module, folder in self._modules.items():
            if f"{path}/".startswith(f"{module}/"):
                return [f"{folder}{path.removeprefix(module)}".lstrip("/")]
        return [f"{vendor}/{path}" for vendor in self._vendors]

    def folders_at(self, paths: Iterable[str]) -> set[str]:
        return {folder for path in paths for folder in self._at(path)}


def own_packages(project: Project) -> OwnPackages:
    vendors = [root.named("vendor") for root in project.roots]
    return OwnPackages(project.source, lambda folder: project.go_mods.holding(folder).path, vendors)
