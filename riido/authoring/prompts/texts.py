"""The texts in a reference and in its contract: what the one writes, and what the other may look for."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from riido.authoring.solved import trees
from riido.authoring.solved.go_files import ParsedFile, end_of
from riido.authoring.solved.solution import Solution
from riido.golang import layout
from riido.golang.facts.outlines import Token

# The first argument of these is what a test says, and not what it looks for.
_REPORTS = {"Error", "Errorf", "Fatal", "Fatalf", "Log", "Logf", "Skip", "Skipf", "Run", "Commentf"}
# With these, a test may look for a part of a text: strings, bytes, regexp, testify, quicktest and gomega.
_MATCHER = re.compile(r"Contain|Has(Pre|Suf)fix|Have(Pre|Suf)fix|^Index$|Regexp|^regexp$|Match")
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U(000[0-9a-fA-F]{5})|([0-7]{3})|(.))")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_OUTPUT_COMMENT = re.compile(r"(?i)(?://|/\*)\s*(?:unordered )?output:")
_TAG_NAME = re.compile(r'(?:^|\s)(?:json|yaml|xml|toml):"([^",]*)[^"]*"')
_TEMPLATE_ACTION = re.compile(r"\{\{[^{}]*\}\}")
_NO_OUTPUT = (".go", ".md", *layout.OTHER_SOURCES)


class ExpectedText(NamedTuple):
    text: str
    file: str
    line: int
    # Whether the test may take it as a regular expression, or as a part of a longer text.
    is_pattern: bool = False


def _unescaped(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2] or escape[3]:
        return chr(int(digits, 16))
    if escape[4]:
        return chr(int(escape[4], 8))
    return _CONTROLS.get(escape[5], escape[5])


def value_of(literal: Token) -> str:
    """What a string literal stands for."""
    inner = literal.text[1:-1]
    return inner if literal.text.startswith("`") else _ESCAPE.sub(_unescaped, inner)


def is_report(tokens: Sequence[Token], at: int) -> bool:
    """Whether the token is the first argument of a call such as `t.Errorf`. `fmt.Errorf` makes a value."""
    if at < 4 or tokens[at - 1].kind != "(":
        return False
    return tokens[at - 2].text in _REPORTS and tokens[at - 4].text not in ("fmt", "errors")


def _example_output(file: ParsedFile, tokens: Sequence[Token]) -> Iterator[ExpectedText]:
    """It is the last comment of the function, so it stands before the closing brace."""
    last = next(token for token in reversed(tokens[:-1]) if token.text != "\n")
    comments = file.text(end_of(last), tokens[-1].offset)
    if start := _OUTPUT_COMMENT.search(comments):
        output = re.sub(r"(?m)^\s*//|\*/", "", comments[start.end() :])
        yield ExpectedText(output, file.name, last.line + comments.count("\n", 0, start.start()))


def _expected_in(file: ParsedFile, old: bytes) -> Iterator[ExpectedText]:
    """`old` is the file as the source has it. An agent can read what that expects."""
    old_lines = {line.strip() for line in old.split(b"\n")}
    lines = file.source.split(b"\n")
    # A table and the loop that matches it may be in different declarations.
    has_matcher = any(token.kind == "IDENT" and _MATCHER.search(token.text) for token in file.outline.tokens)
    for declared in file.outline.declarations:
        if declared.kind == "import" or declared.name.startswith("Benchmark"):
            continue
        tokens = file.tokens_of(declared)
        for at, token in enumerate(tokens):
            if token.kind != "STRING" or is_report(tokens, at):
                continue
            if "\n" in token.text or lines[token.line - 1].strip() not in old_lines:
                yield ExpectedText(value_of(token), file.name, token.line, has_matcher)
        if declared.kind == "func" and declared.name.startswith("Example"):
            yield from _example_output(file, tokens)


def _is_text(content: bytes) -> bool:
    return b"\0" not in content


def expected(solution: Solution) -> list[ExpectedText]:
    """The contract's strings, the output of its examples, and its data, such as golden files."""
    found = [
        text for file in solution.contract for text in _expected_in(file, solution.base.get(file.name, b""))
    ]
    for name, content in solution.data.items():
        if _is_text(content) and content != solution.base.get(name):
            found.append(ExpectedText(content.decode(errors="replace"), name, 1))
    return found


def _written_in_data(solution: Solution) -> Iterator[str]:
    """The new lines of what the code embeds or reads, such as a template."""
    for name in trees.changed(solution.base, solution.solved):
        content = solution.solved.get(name, b"")
        is_data = not (name.endswith(_NO_OUTPUT) or layout.is_module_file(name) or layout.is_in_vendor(name))
        if is_data and _is_text(content) and solution.other_files.is_packages_own(name):
            old = set(solution.base.get(name, b"").splitlines())
            for line in content.splitlines():
                if line not in old:
                    yield _TEMPLATE_ACTION.sub("\n", line.decode(errors="replace"))


def written(solution: Solution) -> Iterator[str]:
    """The strings on the lines that the reference adds."""
    for change in solution.changes:
        for token in change.tokens:
            if token.kind == "STRING":
                yield from _TAG_NAME.findall(value_of(token)) or [value_of(token)]
    yield from _written_in_data(solution)
