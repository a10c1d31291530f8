"""Have Git record trees that are in memory, and write the patch between two."""

import os
from collections.abc import Mapping
from pathlib import Path

from riido.core import cache, git
from riido.patch.apply import LINK, Opaque

Tree = Mapping[str, bytes | Opaque]


def _quoted(name: str) -> bytes:
    return b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(name))


def commit_trees(folder: Path, *trees: Tree) -> None:
    """Make a repository with one commit for each tree. The same trees always give the same commits."""
    git.git(folder, "init", "-qb", "main", "--template=")
    stream = []
    for tree in trees:
        stream.append(
            b"commit refs/heads/main\ncommitter riido <> 946684800 +0000\ndata 5\nBase\ndeleteall\n"
        )
        for name, content in tree.items():
            mode, data = (0o100644, content) if isinstance(content, bytes) else (0o120000, b"link")
            stream += [b"M %o inline %s\ndata %d\n" % (mode, _quoted(name), len(data)), data, b"\n"]
    git.git(folder, "fast-import", "--quiet", stdin=b"".join(stream))


def diff(before: Mapping[str, bytes], after: Tree) -> bytes:
    """A patch for `git apply` and for riido. Where the content is not known, it only names the file."""
    unread = {name for name, data in after.items() if isinstance(data, Opaque) and data != LINK}
    names = sorted(name for name in {*before, *after} - unread if before.get(name) != after.get(name))
    with cache.scratch() as folder:
        commit_trees(
            folder, *({name: tree[name] for name in names if name in tree} for tree in (before, after))
        )
        patch = git.git(folder, "diff-tree", "-p", "--binary", "--no-renames", "main~", "main").stdout
    for name in sorted(unread):
        patch += b"diff --git %s %s\n" % (_quoted(f"a/{name}"), _quoted(f"b/{name}"))
        if name not in before:
            patch += b"new file mode 100644\n"
        patch += b"Binary files differ\n"
    return patch
