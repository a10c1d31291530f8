"""Have Git record trees that are in memory, and write the patch between two."""

import os
from collections.abc import Mapping
from pathlib import Path

from riido.core import cache, git
from riido.patch.apply import LINK, Opaque

Tree = Mapping[str, bytes | Opaque]

# For git-fast-import(1). The committer and the time are fixed.
_NEW_COMMIT = b"commit refs/heads/main\ncommitter riido <> 946684800 +0000\ndata 5\nBase\ndeleteall\n"
_FILE_MODE = b"100644"
_LINK_MODE = b"120000"


def _quoted(name: str) -> bytes:
    """Any name as Git reads it: in quotes, with each byte in octal."""
    escaped = b"".join(b"\\%03o" % byte for byte in os.fsencode(name))
    return b'"%s"' % escaped


def commit_trees(folder: Path, *trees: Tree) -> None:
    """Make a repository with one commit for each tree. The same trees always give the same commits."""
    git.git(folder, "init", "-qb", "main", "--template=")
    stream = []
    for tree in trees:
        stream.append(_NEW_COMMIT)
        for name, content in tree.items():
            if isinstance(content, bytes):
                mode, data = _FILE_MODE, content
            else:
                mode, data = _LINK_MODE, b"link"
            stream += [b"M %s inline %s\ndata %d\n" % (mode, _quoted(name), len(data)), data, b"\n"]
    git.git(folder, "fast-import", "--quiet", stdin=b"".join(stream))


def diff(before: Mapping[str, bytes], after: Tree) -> bytes:
    """A patch for `git apply` and for riido. Where the content is not known, it only names the file."""
    unread = {name for name, data in after.items() if isinstance(data, Opaque) and data != LINK}
    known = {*before, *after} - unread
    changed = sorted(name for name in known if before.get(name) != after.get(name))
    old = {name: before[name] for name in changed if name in before}
    new = {name: after[name] for name in changed if name in after}
    with cache.scratch() as folder:
        commit_trees(folder, old, new)
        patch = git.git(folder, "diff-tree", "-p", "--binary", "--no-renames", "main~", "main").stdout
    for name in sorted(unread):
        patch += b"diff --git %s %s\n" % (_quoted(f"a/{name}"), _quoted(f"b/{name}"))
        if name not in before:
            patch += b"new file mode 100644\n"
        patch += b"Binary files differ\n"
    return patch
