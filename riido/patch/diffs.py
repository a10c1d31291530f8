"""Have Git record trees that are in memory, and write the patch between two."""

import os
from collections.abc import Mapping
from pathlib import Path

from riido.core import cache, git
from riido.core.special_files import NONE, SpecialFiles
from riido.patch.apply import LINK, Opaque

Tree = Mapping[str, bytes | Opaque]
# The mode and the content of each name, as Git records them.
_Entries = dict[str, tuple[bytes, bytes]]

# For git-fast-import(1). The committer and the time are fixed.
_NEW_COMMIT = b"commit refs/heads/main\ncommitter riido <> 946684800 +0000\ndata 5\nBase\ndeleteall\n"
_FILE_MODE = b"100644"
_EXECUTABLE_MODE = b"100755"
_LINK_MODE = b"120000"


def _quoted(name: str) -> bytes:
    """Any name as Git reads it: in quotes, with each byte in octal."""
    escaped = b"".join(b"\\%03o" % byte for byte in os.fsencode(name))
    return b'"%s"' % escaped


def _entries(tree: Tree, special: SpecialFiles) -> _Entries:
    executables = set(special.executables)
    entries = {name: (_LINK_MODE, os.fsencode(target)) for name, target in special.links.items()}
    for name, content in tree.items():
        if not isinstance(content, bytes):
            entries[name] = _LINK_MODE, b"link"
        elif name in executables:
            entries[name] = _EXECUTABLE_MODE, content
        else:
            entries[name] = _FILE_MODE, content
    return entries


def _commit(folder: Path, *trees: _Entries) -> None:
    git.git(folder, "init", "-qb", "main", "--template=")
    stream = []
    for tree in trees:
        stream.append(_NEW_COMMIT)
        for name, (mode, data) in tree.items():
            stream += [b"M %s inline %s\ndata %d\n" % (mode, _quoted(name), len(data)), data, b"\n"]
    git.git(folder, "fast-import", "--quiet", stdin=b"".join(stream))


def commit_tree(folder: Path, tree: Tree, special: SpecialFiles = NONE) -> None:
    """Make a repository of one commit. The same tree always gives the same commit."""
    _commit(folder, _entries(tree, special))


def diff(
    before: Mapping[str, bytes],
    after: Tree,
    special_before: SpecialFiles = NONE,
    special_after: SpecialFiles = NONE,
) -> bytes:
    """A patch for `git apply` and for riido. Where the content is not known, it only names the file."""
    unread = {name for name, data in after.items() if isinstance(data, Opaque) and data != LINK}
    old, new = _entries(before, special_before), _entries(after, special_after)
    changed = sorted(name for name in {*old, *new} - unread if old.get(name) != new.get(name))
    old = {name: old[name] for name in changed if name in old}
    new = {name: new[name] for name in changed if name in new}
    with cache.scratch() as folder:
        _commit(folder, old, new)
        patch = git.git(folder, "diff-tree", "-p", "--binary", "--no-renames", "main~", "main").stdout
    for name in sorted(unread):
        patch += b"diff --git %s %s\n" % (_quoted(f"a/{name}"), _quoted(f"b/{name}"))
        if name not in before:
            patch += b"new file mode 100644\n"
        patch += b"Binary files differ\n"
    return patch
