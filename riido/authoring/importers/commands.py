"""What a row's own test commands say: the build tags, and the packages that they run. None is ever run."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

_TAGS_FLAG = re.compile(r"""(?<![\w-])--?tags(?:=|[ \t]+)(?:\\?["']([\w., ]*)|([\w.,]+))""")
_RUNS_TESTS = re.compile(r"\bgo test\b|\bgotestsum\b")
_HERE_DOCUMENT = re.compile(r"""(?ms)<<-?[ \t]*["']?(\w+)["']?$.*?^\s*\1$""")
# These flags of `go test` take a value that can look like a package.
_FLAGS_WITH_VALUE = ("run", "skip", "bench", "coverpkg", "coverprofile", "o", "exec", "outputdir")
_ALL = "..."


class TestCommands(NamedTuple):
    tags: tuple[str, ...] = ()
    # From the repository's root, such as `a/b`, `a/...` or `.`. Empty if the row has no `go test`.
    patterns: tuple[str, ...] = ()

    def run_package(self, folder: str) -> bool:
        for pattern in self.patterns:
            start, wildcard, _ = pattern.partition(_ALL)
            if f"{folder}/".startswith(start) if wildcard else pattern == (folder or "."):
                return True
        return False


def _simple_commands(line: str) -> Iterator[list[str]]:
    """The words between a line's `&&`, `|`, `;` and brackets."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = line.split()
    command: list[str] = []
    for word in *words, ";":
        if word.strip(lexer.punctuation_chars):
            command.append(word)
        elif word and command:
            yield command
            command = []


def _entered(folder: str, target: str) -> str:
    """An image keeps the repository in a folder at its top, such as /testbed."""
    if target.startswith("/"):
        return target.lstrip("/").partition("/")[2]
    return posixpath.join(folder, target)


def _patterns(words: list[str], folder: str) -> list[str]:
    """A command that names its packages in a way not known here may mean any."""
    if any("$" in word[:1] or "`" in word for word in words):
        return [_ALL]
    found = []
    for previous, word in pairwise(words):
        is_value = previous.startswith("-") and previous.lstrip("-") in _FLAGS_WITH_VALUE
        if not is_value and (word == "." or word.startswith(("./", "../"))):
            found.append(posixpath.normpath(posixpath.join(folder, word)))
    return found or [posixpath.normpath(posixpath.join(folder, _ALL))]


def read(scripts: Iterable[str]) -> TestCommands:
    """The scripts run one after another in one shell. One may hold the test patch as a here-document."""
    text = _HERE_DOCUMENT.sub("", "\n".join(scripts)).replace("\\\n", " ")
    tags = set()
    patterns = []
    folder = ""
    for line in text.split("\n"):
        if line.startswith(("+", "-")):
            continue
        if _RUNS_TESTS.search(line) or "GOFLAGS=" in line:
            for quoted, bare in _TAGS_FLAG.findall(line):
                tags.update((quoted or bare).replace(",", " ").split())
        for words in _simple_commands(line):
            if words[0] == "cd" and len(words) == 2:
                folder = _entered(folder, words[1])
            elif _RUNS_TESTS.search(" ".join(words)):
                patterns += _patterns(words, folder)
    return TestCommands(tuple(sorted(tags)), tuple(patterns))
