"""Digests of a task's parts that outlast a new name, new comments and new identifiers.

A *mark* is equal for two copies of a prompt, a contract or a change. A *sketch* is nearly equal for two
changes that are nearly the same. Plans store both, so neither may ever be computed in another way.
"""

import hashlib
import re
import struct
from collections.abc import Iterable, Sequence

from riido.core.digests import key

# This only cuts text into words. It must also work on the lines of a patch, which Go cannot parse.
_TOKEN = re.compile(r'//.*|("(?:\\.|[^"\\\n])*"|`[^`\n]*`|\w+|\S)')
_KEPT_WORDS = frozenset(
    "break case chan const continue default defer else for func go if interface map range return "  # noqa: SIM905
    "select struct switch type var nil true false len append make error string int bool byte".split()
)
# Code with fewer tokens is too like other code once its names are gone.
_TELLING_TOKENS = 60
_TOKENS_IN_A_SHINGLE = 6
_HASHES_IN_A_SKETCH = 32
_SKETCH = struct.Struct(f">{_HASHES_IN_A_SKETCH}I")


def _tokens(code: str) -> list[str]:
    """A comment gives none."""
    return [token for token in _TOKEN.findall(code) if token]


def _without_names(tokens: Sequence[str]) -> list[str]:
    names = {token for token in tokens if token.isidentifier()} - _KEPT_WORDS
    exported = {name for name in names if name[0].isupper()}

    def hide_exported(word: re.Match[str]) -> str:
        return "_" if word[0] in exported else word[0]

    nameless = []
    for token in tokens:
        if token in names:
            nameless.append("_")
        elif token.startswith(('"', "`")):
            # A test's messages repeat the names that it calls.
            nameless.append(re.sub(r"\w+", hide_exported, token))
        else:
            nameless.append(token)
    return nameless


def source_tokens(sources: Iterable[bytes]) -> list[str]:
    """The tokens of several files, in an order that depends on no name."""
    by_file = [_tokens(source.decode(errors="replace")) for source in sources]
    tokens = []
    for of_one_file in sorted(by_file, key=_without_names):
        tokens += of_one_file
    return tokens


def change_tokens(patch: bytes) -> list[str]:
    """The tokens of the lines that a patch adds or removes."""
    changed = []
    for line in patch.decode(errors="replace").split("\n"):
        if line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- ")):
            changed.append(line[1:])
    return _tokens("\n".join(changed))


def _mark(kind: str, parts: Sequence[str]) -> str:
    return f"{kind}:{key(*parts)[:32]}"


def prompt_marks(prompt: str) -> list[str]:
    """One mark, or none for a prompt without words."""
    # Signs count as words, or `a < b` and `a > b` would ask the same.
    words = re.findall(r"\w+|[-+<>=/%&|^]", prompt.casefold())
    return [_mark("prompt", words)] if words else []


def code_mark(kind: str, tokens: Sequence[str], repository: str, data_digests: Sequence[str] = ()) -> str:
    """Short code keeps its names, and equals only code of the same repository."""
    if len(tokens) < _TELLING_TOKENS:
        return _mark(kind, [repository, *tokens, *data_digests])
    return _mark(kind, [*_without_names(tokens), *data_digests])


def sketch(tokens: Sequence[str]) -> str:
    """MinHash: the share of equal hashes in two sketches estimates the share of common runs of tokens.

    Short code has an empty sketch.
    """
    if len(tokens) < _TELLING_TOKENS:
        return ""
    nameless = _without_names(tokens)
    starts = range(len(nameless) - _TOKENS_IN_A_SHINGLE + 1)
    shingles = {" ".join(nameless[start : start + _TOKENS_IN_A_SHINGLE]) for start in starts}
    rows = [_SKETCH.unpack(hashlib.shake_128(shingle.encode()).digest(_SKETCH.size)) for shingle in shingles]
    smallest = [min(column) for column in zip(*rows, strict=True)]
    return _SKETCH.pack(*smallest).hex()


def hashes_in(sketch: str) -> tuple[str, ...]:
    return tuple(re.findall(".{8}", sketch))
