"""Look for words in a prompt, wherever its lines break."""

import re
from functools import lru_cache


def on_one_line(text: str) -> str:
    return " ".join(text.split())


def as_whole_words(words: str) -> str:
    """A pattern that does not match inside a longer word."""
    before = r"(?<!\w)" if re.match(r"\w", words) else ""
    after = r"(?!\w)" if re.match(r"\w", words[-1:]) else ""
    return before + re.escape(words) + after


def has_whole_words(text: str, words: str) -> bool:
    first = text.find(words)
    return first >= 0 and bool(re.compile(as_whole_words(words)).search(text, first))


# One prompt is searched for many words.
_flat = lru_cache(maxsize=8)(on_one_line)


def is_mentioned(words: str, prompt: str) -> bool:
    return has_whole_words(_flat(prompt), on_one_line(words))
