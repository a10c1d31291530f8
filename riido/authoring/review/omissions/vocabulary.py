"""Compare what a prompt and a test are about, by their words."""

import re

_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[^\W\d_][^\W\dA-Z_]+|\d{2,}")
_ENDING = re.compile(r"(ions?|ings?|ers?|ors?|ies|ied|ed|es|ly|e|s|y)$")
_SHORTEST_STEM, _LONGEST_STEM = 3, 6
# They say nothing of what a change is about: English, Go, and the talk of tests and commits.
_EMPTY = """
    about after all also an and any are as at be been before being both but by can could did do does doesn
    don each for from had has have how if in into is isn it its just may more most must no not now of off on
    one only or other our out over same should so some such than that the their them then there these they
    this those to too two up use used uses using was we were what when where which while who why will with
    without would you
    append bool break byte case const continue default defer else err fmt func go int interface len make
    map new ok package range return string struct switch true false type var
    actual assert bad basic check correct data equal errorf example expect expected fail fatal fatalf fuzz
    get good got input name output require result run simple tc test testing tt value want work
    accept boundary extreme invalid large long many positive random refuse regression reject return short
    small still success sweep table unchanged valid wrong
    add additional address allow better bug bugfix change chore clean cleanup close code comment commit edge
    feat feature fix follow function handle handling implement improve issue method minor misc patch pr
    problem properly refactor request resolve review support tweak update various
"""


def _stem(word: str) -> str:
    stem = _ENDING.sub("", word)
    return (stem if len(stem) >= _SHORTEST_STEM else word)[:_LONGEST_STEM]


def words(text: str) -> list[str]:
    """Those of names too, in lower case: `parseURL` has two."""
    return [word.lower() for word in _WORD.findall(text)]


_EMPTY_STEMS = {_stem(word) for word in _EMPTY.split()}


def topics(text: str) -> set[str]:
    """The words that say what a text is about, each as a stem that its other forms share."""
    return set(map(_stem, words(text))) - _EMPTY_STEMS
