"""What the go command makes of a file's place in a tree."""

import re
from collections.abc import Mapping

_MODULE_LINE = re.compile(rb'(?m)^[ \t]*module[ \t(\n]+"?([^\s"]+)')


def is_built(name: str) -> bool:
    return name.endswith(".go") and not name.rpartition("/")[2].startswith(("_", "."))


def module_path(go_mod: bytes) -> str:
    found = _MODULE_LINE.search(go_mod)
    return found[1].decode(errors="replace") if found else ""


def module_of(tree: Mapping[str, bytes], folder: str) -> tuple[str, str]:
    """The root folder and the path of the module that holds a folder."""
    while folder and f"{folder}/go.mod" not in tree:
        folder = folder.rpartition("/")[0]
    return folder, module_path(tree[f"{folder}/go.mod".lstrip("/")])
