"""The folders of this machine that a shell must never show."""

import os
from pathlib import Path

from riido.core import cache
from riido.core.errors import Refusal
from riido.core.shipped import RECIPES
from riido.task import sources
from riido.task.loading import Task

# The system's programs and libraries lie in folders as near the root as /usr/local is.
_PARTS_OF_SYSTEM_FOLDER = len(Path("/usr/local").parts)
# Images keep their users' projects here.
_PROJECTS = (Path("/usr/src"), Path("/usr/local/src"))
_VARIABLES_WITH_GO_CODE = ("RIIDO_MIRRORS", "GOPATH", "GOMODCACHE", "GOCACHE")


def _private_folders(task: Task) -> dict[str, Path]:
    """Each under the words that name it in a message."""
    found = {
        "the task": task.folder,
        "the shipped tasks": RECIPES,
        "riido's cache": cache.root(),
        "your home folder": Path(os.path.expanduser("~")),
    }
    if repository := sources.local_repository(task):
        found["the repository of the task's source"] = repository
    return {name: folder.resolve() for name, folder in found.items()}


def unseen_folders(task: Task) -> list[Path]:
    """These need covering where they lie among the system's folders, as they do in many images."""
    folder = task.folder.resolve()
    # Other tasks of the same project, and the history of this one, can hold its solution.
    around = [folder.parent, *(above for above in folder.parents if os.path.exists(above / ".git"))]
    named = [path for name in _VARIABLES_WITH_GO_CODE for path in os.environ.get(name, "").split(os.pathsep)]
    around += [Path(path).resolve() for path in named if path]
    around = [path for path in around if len(path.parts) > _PARTS_OF_SYSTEM_FOLDER]
    return [*_private_folders(task).values(), *around, *_PROJECTS]


def require_apart(task: Task, folder: Path) -> None:
    """Refuse a folder in which commands could read or change a private one. `folder` holds no link."""
    remedy = "Make a checkout elsewhere, with `riido task checkout`."
    for name, private in _private_folders(task).items():
        if private.is_relative_to(folder):
            verb = "is" if private == folder else "holds"
            raise Refusal("not_a_checkout", f"{folder} {verb} {name}", remedy)
    for private in task.folder.resolve(), cache.root().resolve():
        if folder.is_relative_to(private):
            raise Refusal("not_a_checkout", f"{folder} lies inside {private}", remedy)
