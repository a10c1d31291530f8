"""The results and the body of each function in a Go file, found among its tokens."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from riido.authoring.solved.go_files import ParsedFile, end_of_signature, kinds_of
from riido.golang.facts.outlines import Token
from riido.golang.facts.source_facts import Declaration


def closing(tokens: Sequence[Token], at: int) -> int:
    """The index of the bracket that closes the one at `at`. Any other token is its own end."""
    depth = 0
    for index in range(at, len(tokens)):
        if tokens[index].kind in ("(", "[", "{"):
            depth += 1
        elif tokens[index].kind in (")", "]", "}"):
            depth -= 1
        if depth == 0:
            return index
    return len(tokens) - 1


class GoFunction(NamedTuple):
    declared: Declaration
    # With their parentheses, if they have any.
    results: Sequence[Token]
    # The offsets just inside its braces.
    body_start: int
    body_end: int

    @property
    def only_result(self) -> str:
        """The type of its one result, if that is one word."""
        kinds = kinds_of(self.results)
        if kinds == ["IDENT"]:
            return self.results[0].text
        if kinds in (["(", "IDENT", ")"], ["(", "IDENT", "IDENT", ")"]):
            return self.results[-2].text
        return ""

    @property
    def result_count(self) -> int:
        """For a function that has results. A comma before the closing parenthesis parts nothing."""
        count = 1
        at = 1
        while at < len(self.results) - 2:
            if self.results[at].kind == ",":
                count += 1
            at = closing(self.results, at) + 1
        return count

    @property
    def ends_in_error(self) -> bool:
        """Whether the type of its last result is `error`, and not one such as `[]error`."""
        words = [token.text for token in self.results]
        if not words or words[0] != "(":
            return words == ["error"]
        return words[-2] == "error" and self.results[-3].kind in ("(", ",", "IDENT")


def _results(signature: Sequence[Token], *, is_method: bool) -> Sequence[Token]:
    """A signature is `func`, perhaps a receiver, the name, perhaps type parameters, and the parameters."""
    name = closing(signature, 1) + 1 if is_method else 1
    parameters = name + 1
    if signature[parameters].kind == "[":
        parameters = closing(signature, parameters) + 1
    return signature[closing(signature, parameters) + 1 :]


def functions_of(file: ParsedFile) -> Iterator[GoFunction]:
    """The functions and methods that have a body."""
    for declared in file.outline.declarations:
        if declared.kind not in ("func", "method"):
            continue
        tokens = file.tokens_of(declared)
        signature_end = end_of_signature(declared)
        signature = [token for token in tokens if token.offset < signature_end]
        if body := tokens[len(signature) :]:
            results = _results(signature, is_method=declared.kind == "method")
            yield GoFunction(declared, results, body[0].offset + 1, declared.end - 1)
