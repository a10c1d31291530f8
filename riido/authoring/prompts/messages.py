"""The exact words, such as those of an error, that a reference adds and its contract looks for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from riido.authoring.prompts import texts
from riido.authoring.prompts.texts import ExpectedText
from riido.authoring.prompts.wording import has_whole_words, is_mentioned
from riido.authoring.solved.solution import Solution
from riido.golang import layout

_VERB = r"%[-+#0-9.*\[\]]*[a-zA-Z%]"
# A prompt shows each text on one line, between backticks.
_BREAK = re.compile(rf"{_VERB}|[`\x00-\x1f\x7f\ud800-\udfff]")
_SPACE_IN_PATTERN = re.compile(r"\\s[+*]?| [+*]")
_PATTERN_SYNTAX = re.compile(r"\\([^\w])|\w[?*]|\\\w|\[[^\]\[]*\]|\{[\d,]+\}|\(\?\w*:?|[.*+?^$()|]")
# The alternatives of a group, or of a whole pattern.
_CHOICE = re.compile(r"\((?:\?:)?([^()|]*\|[^()]*)\)|^([^()|]*\|[^()]*)$")
_WORD = re.compile(r"\w+")
_SHORTEST_TEXT, _SHORTEST_PART, _SHORTEST_PHRASE = 3, 4, 8
# For so few texts, it is quicker to search a whole source than to index it.
_MOST_WITHOUT_INDEX = 200
# Any test has these, whatever it looks for.
_EVERYDAY = {"true", "false", "nil", "error", "string", "test", "the", "not", "and", "for", "with"}


class Message(NamedTuple):
    words: str
    # Where the contract looks for them.
    file: str
    line: int
    # The other texts that the same regular expression takes.
    alternatives: tuple[str, ...] = ()
    ignores_case: bool = False

    def is_in(self, prompt: str) -> bool:
        choices = (self.words, *self.alternatives)
        if self.ignores_case:
            return any(is_mentioned(choice.lower(), prompt.lower()) for choice in choices)
        return any(is_mentioned(choice, prompt) for choice in choices)


class _Lines:
    """Many lines, of which a search reads only those that have the rarest of its words."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._numbers: dict[str, list[int]] = {}
        for number, line in enumerate(lines):
            for word in set(_WORD.findall(line)):
                self._numbers.setdefault(word, []).append(number)

    def find(self, text: str, *, is_whole: bool = True) -> int | None:
        """The first line that has the text. Unless `is_whole`, it may start or end inside a word."""
        words = _WORD.findall(text)
        if not is_whole:
            words = words[1:-1] or [word for word in words if word in self._numbers]
        for number in min((self._numbers.get(word, []) for word in words), key=len, default=[]):
            if has_whole_words(self._lines[number], text) if is_whole else text in self._lines[number]:
                return number
        return None


def _trimmed(part: str) -> str:
    """Without the punctuation that joins it to a value. Quotes and brackets stay if they are in pairs."""
    edges = " :;,."
    for opening, closing in '""', "''", "()":
        is_paired = part.count(opening) % 2 == 0 if opening == closing else part.count("(") == part.count(")")
        if not is_paired:
            edges += opening + closing
    return part.strip(edges)


def _pieces(text: str, shortest: int) -> Iterator[str]:
    """What stands between a text's formatting verbs and line breaks."""
    for part in _BREAK.split(text):
        piece = _trimmed(part)
        if len(piece) >= shortest and re.search(r"[^\W\d_]{2}", piece) and piece.lower() not in _EVERYDAY:
            yield piece


def _fixed_parts(pattern: str) -> list[str]:
    """What a regular expression takes only as it is written."""
    plain = _PATTERN_SYNTAX.sub(lambda syntax: syntax[1] or "\n", _SPACE_IN_PATTERN.sub(" ", pattern))
    return list(_pieces(plain, _SHORTEST_PART))


def _alternatives(pattern: str, part: str) -> tuple[str, ...]:
    for choice in _CHOICE.finditer(pattern.removeprefix("(?i)")):
        parts = _fixed_parts(choice[1] or choice[2])
        if part in parts:
            return tuple(other for other in parts if other != part)
    return ()


def _whole(pieces: Iterable[str], expected: Sequence[ExpectedText]) -> Iterator[Message]:
    """The pieces that an expected text holds."""
    lines = [
        each._replace(text=line, line=each.line if layout.is_code(each.file) else each.line + number)
        for each in expected
        for number, line in enumerate(each.text.split("\n"))
    ]
    index = _Lines([line.text for line in lines])
    for piece in pieces:
        if (number := index.find(piece)) is not None:
            yield Message(piece, lines[number].file, lines[number].line)


def _partial(pieces: Sequence[str], expected: Sequence[ExpectedText]) -> Iterator[Message]:
    """The expected texts, or the fixed parts of patterns, that a piece holds."""
    as_written, in_lower_case = _Lines(pieces), _Lines([piece.lower() for piece in pieces])
    for text, file, line, is_pattern in expected:
        ignores_case = is_pattern and text.startswith("(?i")
        whole = list(_pieces(text, _SHORTEST_PART))
        for part in dict.fromkeys([*whole, *_fixed_parts(text)] if is_pattern else whole):
            is_phrase = " " in part and len(part) >= _SHORTEST_PHRASE
            if not (is_phrase or is_pattern):
                continue
            index, words = (in_lower_case, part.lower()) if ignores_case else (as_written, part)
            if index.find(words, is_whole=not is_phrase) is not None:
                yield Message(part, file, line, _alternatives(text, part), ignores_case)


def _not_in_source(found: Sequence[Message], solution: Solution) -> Iterator[Message]:
    """A single word counts only as a string of its own, since code and comments have so many."""
    files = (content for name, content in solution.base.items() if name.endswith(".go"))
    source = b"\n".join(files).decode(errors="replace") if found else ""
    index = _Lines(source.split("\n")) if len(found) > _MOST_WITHOUT_INDEX else None
    for message in found:
        words = message.words
        forms = [words, words.replace('"', '\\"')] if " " in words else [f'"{words}"', f"`{words}`"]
        if not any(index.find(form) is not None if index else form in source for form in forms):
            yield message


def find(solution: Solution) -> list[Message]:
    expected = texts.expected(solution)
    written = (piece for text in texts.written(solution) for piece in _pieces(text, _SHORTEST_TEXT))
    old = (token for file in solution.before for token in file.outline.tokens if token.kind == "STRING")
    known = {piece for token in old for piece in _pieces(texts.value_of(token), _SHORTEST_TEXT)}
    pieces = [piece for piece in dict.fromkeys(written) if piece not in known]
    found = {message.words: message for message in _whole(pieces, expected)}
    for message in _partial([piece for piece in pieces if piece not in found], expected):
        found.setdefault(message.words, message)
    return list(_not_in_source([found[words] for words in sorted(found)], solution))
