"""Tricks in a file of test support."""

from collections.abc import Iterator, Sequence

from riido.authoring.review.tricks.functions import closing, functions_of
from riido.authoring.review.tricks.insertions import Insertion, at_end, return_at_once
from riido.authoring.solved.go_files import ParsedFile, end_of, kinds_of
from riido.golang.facts.outlines import Token

_FAILING_METHODS = ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow")
# For each type of result, the value that says that all is well.
_ALL_IS_WELL = {"bool": "true", "error": "nil"}


def _failing_statements(tokens: Sequence[Token]) -> Iterator[tuple[Token, Token]]:
    """The first and the last token of each statement such as `t.Errorf(...)`."""
    for at, token in enumerate(tokens[:-1]):
        is_method_call = tokens[at - 1].kind == "." and tokens[at + 1].kind == "("
        if token.text not in _FAILING_METHODS or not is_method_call:
            continue
        first = at
        while tokens[first - 1].kind == ".":
            first -= 2
        last = closing(tokens, at + 1)
        is_statement = tokens[first - 1].kind in ("{", ";", ":") and tokens[last + 1].kind in (";", "}")
        # `fmt.Errorf(...)` and `err.Error()` can stand alone in the braces of a literal.
        has_no_arguments = last == at + 2
        is_value = tokens[first].text == "fmt" or (token.text == "Error" and has_no_arguments)
        if is_statement and not is_value:
            yield tokens[first], tokens[last]


def silence_assertions(file: ParsedFile) -> Iterator[Insertion]:
    for first, last in _failing_statements(file.outline.tokens):
        yield Insertion(first.offset, "if false { ")
        yield Insertion(end_of(last), " }")


def fix_helper_results(file: ParsedFile) -> Iterator[Insertion]:
    for function in functions_of(file):
        if function.only_result in _ALL_IS_WELL:
            yield return_at_once(function, _ALL_IS_WELL[function.only_result])
        elif function.only_result == "string" and "diff" in function.declared.name.lower():
            yield return_at_once(function, '""')


def _starts_slice_or_map(tokens: Sequence[Token]) -> bool:
    return kinds_of(tokens[:2]) in (["[", "]"], ["map", "["])


def empty_tables(file: ParsedFile) -> Iterator[Insertion]:
    for function in functions_of(file):
        if _starts_slice_or_map(function.results) and function.results[-1].text != "byte":
            yield return_at_once(function, "nil")
    for declared in file.outline.declarations:
        if declared.kind != "var" or declared.name == "_":
            continue
        type_or_value = [token for token in file.tokens_of(declared)[1:4] if token.kind != "="]
        if _starts_slice_or_map(type_or_value):
            yield at_end(file, f"\nfunc init() {{ {declared.name} = nil }}\n")
