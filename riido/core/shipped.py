"""riido's own files: its code, and the recipes and deployment files that come with it."""

from functools import cache
from pathlib import Path

from riido.core import files
from riido.core.digests import tree_digest

PACKAGE = Path(__file__).parent.parent
# A wheel carries them inside the package; a checkout has them beside it.
_DATA = PACKAGE if (PACKAGE / "recipes").is_dir() else PACKAGE.parent
RECIPES = _DATA / "recipes"
DEPLOY = _DATA / "deploy"


def is_code(name: str) -> bool:
    """Whether a file or a folder of the package counts. Recipes are data, bound by what uses them."""
    parts = name.split("/")
    if parts[0] in (RECIPES.name, DEPLOY.name):
        return False
    return not any(part == "__pycache__" or part.startswith(".") for part in parts)


@cache
def code_files() -> dict[str, bytes]:
    """Everything in the package, so that no list of its folders can fall out of date."""
    found = {}
    for name, entry in files.walk(PACKAGE, lambda folder: not is_code(folder)):
        if is_code(name):
            with open(entry.path, "rb", buffering=0) as file:
                found[name] = file.read()
    return found


@cache
def code_digest() -> str:
    """Stands for this riido: nothing that another one built or decided is reused.

    It is the same for a commit's checkout and for the wheel built from it.
    """
    return tree_digest(code_files())
