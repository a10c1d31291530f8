"""Remove what is shaped like a secret from an agent's text.

The ledger already lacks the credentials that riido handed over. These are the ones that an agent found
or made up. Go is full of names such as `token` and `key`, so a name alone is never enough. Each pattern
takes linear time.
"""

import re
from collections.abc import Iterator

REMOVED = "[secret removed]"
# How far from a cut a secret that crosses it may start or end. An RSA key of 16,384 bits is shorter.
_REACH = 16_384

_PRIVATE_KEY = re.compile(
    r"""
    -----BEGIN[ A-Z0-9]{0,30}PRIVATE\ KEY(?:\ BLOCK)?-----
    (?: (?P<whole> (?: [^-]++ | -(?!----) )++ ) -{5,6}END
        # Its lines may be in a diff, in a string or numbered.
      | (?P<unended> (?: (?: [\s-] | \\[rn] | \d++\t ){0,20}+ [A-Za-z0-9+/=]{16,}+ )++ )
    )
    """,
    re.VERBOSE,
)
_WITH_A_KNOWN_START = re.compile(
    r"""
    (?=[AGdeghnprswxy])  # It lets the search pass quickly over other letters.
    (?: (?<![A-Za-z0-9]) | (?<=\\[nrt]) | (?<=[0-9\[]m) )  # At a word's start, or after an escape.
    (?P<secret>
        (?: sk- | [sr]k_(?:live|test)_ | whsec_ | github_pat_ | glpat- | x(?:ox[a-z]|app|ai)- | pypi-Ag
          | AIza | ya29\. | GOCSPX- | AGE-SECRET-KEY- ) [\w-]{16,}+
      | (?: gh[pousr] | hf | npm | gsk | dop_v1 )_[A-Za-z0-9]{20,}+
      | A[KS]IA[A-Z0-9]{16}\b
      | eyJ[\w-]{10,}+ (?: \.[\w-]++ ){0,4}+
    )
    """,
    re.VERBOSE | re.ASCII,
)
# A user with a password, or one that is long enough to be a token itself.
_IN_A_URL = re.compile(r"""://(?P<secret>[^\s/:@"]*+:[^\s/"]{1,500}|[\w-]{20,}+)@""")
_AFTER_A_NAME = re.compile(
    r"""
    (?=[abcpst])
    (?:
        (?: pass(?:word|wd|phrase) | secret(?:[_-]?key)? | token | (?:api|access|private)[_-]?key
          | credentials? )
        (?:
            # In the environment, an option or a query. Formatted Go has spaces around its `=`.
            = \\?["']? (?P<tight> [^\s"'&$%<{=\[\\] [^\s"'&\\]{3,}+ )
          | \\?["']? [ \t]{0,40}+ (?: := | [:=] ) [ \t]{0,40}+
            (?: \\?["'`] (?P<quoted> [^\s"'`$%<{\[\\] [^\s"'`\\]{7,}+ ) \\?["'`]
              | (?=[a-z_+/-]{0,40}+\d) (?P<bare> [\w+/=-]{8,}+ ) (?![.(\[{])
            )
        )
      | (?: authorization \\?["']? [:=,] \ ? \\?["']? (?:basic|token|bearer) | bearer (?=\ [a-z_-]{0,40}+\d) )
        \ (?P<header> [\w+/=.~-]{8,}+ )
    )
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# As long as a line of a private key, whose first and last lines may be elsewhere. go.sum's are shorter.
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{60,}+=*")
_SMALL_LETTERS = re.compile("[a-z]{3,}")


def _looks_random(word: str) -> bool:
    """A digest in hex has one case. A long name, a path or an alphabet is mostly runs of small letters."""
    sample = word[:200]
    upper = sum(map(str.isupper, sample))
    lower = sum(map(str.islower, sample))
    in_runs = sum(map(len, _SMALL_LETTERS.findall(sample)))
    has_both_cases = min(upper, lower) > len(sample) / 8
    return has_both_cases and in_runs < len(sample) / 2 and "mnopqrst" not in sample


def _secrets(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The span of each secret that may touch `text[start:end]`."""
    first, last = max(0, start - _REACH), min(len(text), end + _REACH)
    for key in _PRIVATE_KEY.finditer(text, first, last):
        yield key.span(key.lastgroup or 0)
    # The other kinds lie within one line.
    first = max(first, text.rfind("\n", first, start))
    if (line_end := text.find("\n", end, last)) >= 0:
        last = line_end
    for pattern in _WITH_A_KNOWN_START, _IN_A_URL, _AFTER_A_NAME:
        for found in pattern.finditer(text, first, last):
            yield found.span(found.lastgroup or 0)
    for word in _BASE64.finditer(text, first, last):
        if _looks_random(word[0]):
            yield word.span()


def without_secrets(text: str, start: int = 0, end: int | None = None) -> str:
    """`text[start:end]`. A secret is found in the text around it too, so a cut leaves no half of one."""
    end = len(text) if end is None else end
    if start >= end:
        return ""
    pieces: list[str] = []
    done = start
    for first, last in sorted(_secrets(text, start, end)):
        if last <= done or first >= end:
            continue
        if first > done or not pieces:
            pieces += [text[done:first], REMOVED]
        done = last
    return "".join([*pieces, text[done:end]])
