"""`SHA256SUMS`: a list of a folder's files that shows an edit to any of them, committed or not.

`sha256sum -c SHA256SUMS` checks it too. It is no signature: whoever edits a file can seal again.
"""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from riido.core import files, limits
from riido.core.errors import Refusal

SEAL, ATTRIBUTES = "SHA256SUMS", ".gitattributes"


def _lines(contents: Mapping[str, bytes]) -> dict[str, bytes]:
    return {
        name: os.fsencode(f"{hashlib.sha256(contents[name]).hexdigest()}  {name}\n")
        for name in sorted(contents.keys() - {SEAL})
    }


def sealed(contents: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files with their seal."""
    return {**contents, SEAL: b"".join(_lines(contents).values())}


def write_sealed(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Make a new folder of these files and their seal, whole or not at all."""
    # Without the attribute, a clone with core.autocrlf would get other bytes.
    contents = {ATTRIBUTES: b"* -text\n", **contents}
    with files.new_folder(folder) as draft:
        files.write_tree(draft, sealed(contents))
        for name in *contents, SEAL:
            files.sync(draft / name)
    files.sync(folder.absolute().parent)


def read_sealed(folder: Path, name: str) -> bytes:
    """Read the one record of a folder that `write_sealed` made."""
    contents = {each: files.read_bytes(folder / each, limits.RECORD) for each in (name, ATTRIBUTES, SEAL)}
    require_sealed(contents, folder)
    return contents[name]


def require_sealed(contents: Mapping[str, bytes], place: object) -> None:
    """Refuse unless the seal among `contents` lists exactly the others."""
    lines, seal = _lines(contents), contents.get(SEAL, b"")
    if seal == b"".join(lines.values()):
        return
    listed = set(seal.splitlines(keepends=True))
    changed = next((name for name, line in lines.items() if line not in listed), None)
    message = f"{place}/{changed} differs from its line in {SEAL}"
    if changed is None:
        message = f"{place}/{SEAL} lists a file that is not there"
    raise Refusal("evidence_changed", message, "Restore it: records are never rewritten.")
