"""Work out which file a patch's two names mean."""

import codecs
import os
import re
from posixpath import basename

# The other name of a file that is created or deleted.
ABSENT = "/dev/null"

_QUOTED = re.compile(rb'"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7][0-7])*"')
_QUOTED_PAIR = re.compile(rb"(%s) (%s)" % (_QUOTED.pattern, _QUOTED.pattern))
# `diff -u` puts a tab and a date after a name. Pasting may turn the tab into spaces.
_AFTER_NAME = re.compile(rb"\t| +\d{4}-\d\d-\d\d \d\d:")


def unquote(written: bytes) -> str:
    if quoted := _QUOTED.match(written):
        name, _ = codecs.escape_decode(quoted[0][1:-1])
        return os.fsdecode(name)
    name, tab, rest = written.rstrip(b"\r\n").partition(b"\t")
    # Git ends a name that holds a space with a tab, so there a last space is the name's own.
    if tab and not rest:
        return os.fsdecode(name)
    return os.fsdecode(_AFTER_NAME.split(written)[0].rstrip())


def _without_prefix(name: str) -> str:
    return name[2:] if name.startswith(("a/", "b/", "./")) else name


def shared_name(old: str, new: str) -> str:
    """Drop the prefixes: all before the path that both names end with."""
    if old == ABSENT:
        return _without_prefix(new)
    if new == ABSENT:
        return _without_prefix(old)
    shared = []
    for old_part, new_part in zip(reversed(old.split("/")), reversed(new.split("/")), strict=False):
        if old_part != new_part:
            break
        shared.append(old_part)
    name = "/".join(reversed(shared)) or new.removeprefix("b/")
    return name.removeprefix("./")


def spellings(old: str, new: str) -> list[str]:
    """What the names of `diff -u` may mean, the likeliest first."""
    if basename(old) == basename(new):
        inside = [name.removeprefix("./") for name in (old, new) if not name.startswith(("/", "../"))]
        shared = shared_name(old, new)
        # If the copy lies outside the folder, the other name is exact.
        return [*inside, shared] if len(inside) == 1 else [shared, *inside]
    # Like Git, take `f` rather than `f.new`.
    names = (old, new) if basename(new).startswith(basename(old)) else (new, old)
    without_prefix = [_without_prefix(name) for name in names]
    without_first_folder = [name.partition("/")[2] for name in names]
    return [*without_prefix, *names, *without_first_folder]


def are_one_file(old: str, new: str) -> bool:
    if ABSENT in (old, new):
        return True
    shorter, longer = sorted([basename(old), basename(new)], key=len)
    return longer.startswith(shorter)


def header_name(names: bytes) -> str:
    """The name in `diff --git OLD NEW`, where spaces are not quoted. Empty if later lines must say."""
    names = names.rstrip(b"\r\n")
    # Spaces at the end of the line are stray, unless the first name has them too.
    path = names[len(b"a/") : len(names) // 2]
    if names == b"a/%s b/%s" % (path, path):
        return os.fsdecode(path)
    names = names.rstrip()
    if pair := _QUOTED_PAIR.fullmatch(names):
        return shared_name(unquote(pair[1]), unquote(pair[2]))
    half = names[: len(names) // 2]
    if names == half + b" " + half:
        return os.fsdecode(half)
    # If both names are one path behind two prefixes, each has half of the slashes.
    new_path = names.split(b"/", names.count(b"/") // 2 + 1)[-1]
    _, _, from_old_path = names.partition(b"/")
    return os.fsdecode(new_path) if from_old_path.startswith(new_path + b" ") else ""
