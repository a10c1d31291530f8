"""A newcomer's own copy of the shipped example."""

import re
from pathlib import Path

from riido.core import files
from riido.core.shipped import RECIPES

EXAMPLE, FILE = RECIPES / "experiments/controls", "experiment.toml"


def copy(folder: Path) -> Path:
    """Returns the experiment file. Its id is the folder's name, which makes it a new experiment."""
    contents = files.read_tree(EXAMPLE)
    name = "-".join(re.findall(r"\w+", folder.absolute().name))[:80]
    contents[FILE] = contents[FILE].replace(
        b'id = "shipped-controls"', f'id = "{name or "example"}"'.encode()
    )
    # An empty go.mod keeps the tests that are published here out of a module around the folder.
    contents["go.mod"] = b""
    with files.new_folder(folder) as draft:
        files.write_tree(draft, contents)
    return folder / FILE
