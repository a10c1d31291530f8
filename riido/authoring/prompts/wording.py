"""Look for words in a prompt, wherever its lines break."""

import re


def on_one_line(text: str) -> str:
    return " ".join(text.split())


def as_whole_words(words: str) -> str:
    """A pattern that does not match inside a longer word."""
    return rf"(?<!\w){re.escape(words)}(?!\w)"


def is_mentioned(words: str, prompt: str) -> bool:
    return bool(re.search(as_whole_words(on_one_line(words)), on_one_line(prompt)))
