"""A newcomer's own copy of the shipped example."""

import re
from pathlib import Path

from riido.core import files
from riido.core.shipped import RECIPES

_EXAMPLE = RECIPES / "experiments/controls"
_FILE = "experiment.toml"
_LONGEST_ID = 80


def _id_for(folder: Path) -> str:
    words = re.findall(r"\w+", folder.absolute().name)
    return "-".join(words)[:_LONGEST_ID] or "example"


def copy(folder: Path) -> Path:
    """Returns the experiment file. Its id is the folder's name, which makes it a new experiment."""
    contents = files.read_tree(_EXAMPLE)
    id_line = f'id = "{_id_for(folder)}"'.encode()
    contents[_FILE] = contents[_FILE].replace(b'id = "shipped-controls"', id_line)
    # An empty go.mod keeps the tests that are published here out of a module around the folder.
    contents["go.mod"] = b""
    with files.new_folder(folder) as draft:
        files.write_tree(draft, contents)
    return folder / _FILE
