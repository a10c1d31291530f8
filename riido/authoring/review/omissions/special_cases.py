"""The special cases that code commonly has, and how a reference, a test and a prompt each spell them."""

import re
from typing import NamedTuple


class SpecialCase(NamedTuple):
    # As in "the prompt does not speak of negative values".
    name: str
    # Any of these in a prompt will do.
    in_prompt: str
    # The words in the name of a test of it.
    in_test_name: str = ""
    # Go's tokens, with a space between each two. `$` stands for a parameter of the function.
    in_code: str = ""
    # What takes their place, so that the reference still builds and no longer has the case.
    without: str = r"(false && \g<0>)"

    def is_stated(self, prompt: str) -> bool:
        return bool(re.search(self.in_prompt, prompt, re.IGNORECASE))

    def is_announced(self, words: str) -> bool:
        """By the words of a test's name, in lower case."""
        pattern = rf"(?<!non )(?<!not )(?<!no )\b({self.in_test_name})\b"
        return bool(self.in_test_name and re.search(pattern, words))


_UNCHANGED_TEXT = r"func(s string) string { _ = \g<0>; return s }"

SPECIAL_CASES = [
    SpecialCase(
        "negative values",
        r"negativ|positive|\bminus|\bsign(ed|s)?\b|magnitude|(below|under|than|<) ?(zero|0|one|1)\b"
        r"|(zero|\b0) or (less|below)|(?<![\w.])-\d|no such|out of range",
        "negative|negatives",
        r"$ <=? 0|$ < 1",
    ),
    SpecialCase(
        "empty input",
        r'empty|blank|""|\[\]|\{\}|\bno \w+|\bnothing|\bnone\b|missing|\bzero|\bnil\b|one or more',
        "empty|blank",
        r'$ == ""|len \( $ \) (== 0|< 1)',
    ),
    SpecialCase(
        "nil", r"\bnil|\bnull|empty|missing|optional|\bzero|\bunset|\bno \w+", "nil|null", "$ == nil"
    ),
    SpecialCase("zero", r"\bzero|\b0|positive|\bnothing|\bnone\b|empty|\bunset", "", "$ == 0"),
    SpecialCase(
        "values at or past the limit of a type",
        r"overflow|underflow|\bmax|\bmin(?!or|us|ute)|largest|smallest|greatest|\bleast|too (large|big|small)"
        r"|\bfit|\bhold|range|limit|\bwrap|\bevery\b|2\^",
        "overflow|overflows|underflow",
        r"\w+( \. \w+)* (==|>=?|<=?) math \. (Max|Min)\w+(?= (\{|&&|\|\|))",
    ),
    SpecialCase(
        "NaN or infinity", r"\bnan\b|\binf|finite", "nan|inf|infinity", r"math \. Is(NaN|Inf) \([^()]*\)"
    ),
    SpecialCase(
        "white space",
        r"space|\btrim|blank|padd|\bstrip",
        "whitespace|spaces",
        r"strings \. TrimSpace",
        _UNCHANGED_TEXT,
    ),
    SpecialCase(
        "upper and lower case",
        r"(upper|lower|any|mixed|ignor\w+|their|its|of|letter)[- ]?case|case[- ](in)?sensitiv|capital",
        "uppercase|lowercase|insensitive",
        r"strings \. To(Lower|Upper)",
        _UNCHANGED_TEXT,
    ),
    SpecialCase(
        "the order of the results",
        r"\border|sort|ascending|descending|alphabet|determin|stable|increasing|lexic|median|first",
        "sorted|ordering",
        r"(sort \. (Strings|Ints|Float64s)|slices \. Sort) \([^()]*\)",
        r"if false { \g<0> }",
    ),
    SpecialCase("a panic", r"panic|crash|\bMust[A-Z]\w*", "panic|panics", r"panic(?= \()", "println"),
    SpecialCase(
        "duplicates", r"duplicat|repeat|twice|\bonce|uniq|distinct|same|again", "duplicate|duplicates"
    ),
    SpecialCase(
        "text that is not ASCII", r"unicode|utf|ascii|\brune|multi-?byte|character", "unicode|multibyte"
    ),
    SpecialCase(
        "concurrent use",
        r"concurren|goroutine|thread|\brace|parallel|atomic|\block|mutex|synchron",
        "concurrent|concurrently|concurrency",
    ),
]
