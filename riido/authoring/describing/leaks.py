"""Whether a statement gives away how the reference solves the task, or what only the contract shows."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from riido.authoring.prompts.required_api import RequiredApi, declared_in
from riido.authoring.prompts.statement import as_text
from riido.authoring.review.findings import ReviewFinding, fault
from riido.authoring.solved.go_files import end_of_signature
from riido.authoring.solved.solution import Solution
from riido.core.text import first_few
from riido.golang.facts.outlines import Token
from riido.task.loading import Task

_CODE = "statement_leaks"
# The least that counts as a quote.
_RUN_TOKENS, _RUN_CHARACTERS, _LINE_TOKENS = 6, 10, 3
# Without an operator, a call or a keyword, tokens are no more than a list of values or a name.
_INERT = {"IDENT", "STRING", "CHAR", "INT", "FLOAT", ",", ".", ":", "{", "}", "[", "]"}
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
# Prose has no such words: `parseHex`, `max_len`.
_SHAPED_AS_CODE = re.compile(r".*([a-z][A-Z]|_).*")
_CODE_SPAN = re.compile(r"```.*?```|`[^`]+`", re.DOTALL)
_DIFF = re.compile(r"(?m)^(```\s*(diff|patch)|diff --git |@@ -\d|\+\+\+ \S)")
_REFERENCE = re.compile(r"(?i)\breference(?: (?:solution|patch|implementation|fix)|\.patch)\b")
_MOST_NAMED = 5


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _text_of(tokens: Sequence[Token]) -> str:
    return _unspaced("".join(token.text for token in tokens))


def _is_code(tokens: Sequence[Token]) -> bool:
    kinds = {token.kind for token in tokens}
    return "IDENT" in kinds and bool(kinds - _INERT)


def _runs(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """From each token on, the shortest run that is long enough to be no chance."""
    for start in range(len(tokens)):
        for end in range(start + _RUN_TOKENS, len(tokens) + 1):
            if len(_text_of(tokens[start:end])) >= _RUN_CHARACTERS:
                yield tokens[start:end]
                break


def _added_code(solution: Solution) -> Iterator[tuple[str, list[Token]]]:
    """For each declaration, with its file. A statement may give signatures."""
    for file, declared, tokens in solution.changes:
        body_start = end_of_signature(declared)
        yield file.name, [token for token in tokens if token.offset >= body_start and token.text != "\n"]


class Secrets:
    """What only the reference and the contract of one task have."""

    def __init__(self, task: Task, solution: Solution, required: RequiredApi) -> None:
        self._solution = solution
        self._commit = task.definition.origin.get("commit", "")[:7]
        signatures = [name.signature for name in (*required.new, *required.changed)]
        sources = [file.source.decode(errors="replace") for file in (*solution.before, *solution.contract)]
        # A statement may quote the old code, the calls that the tests make, and what riido declares.
        public = "\n".join([*signatures, *sources])
        self._public_code = _unspaced(public)
        self._tests = _unspaced("".join(sources[len(solution.before) :]))
        self._public_names = set(_IDENTIFIER.findall(public))
        had = {name.name for name in declared_in(solution.before)}
        declared = {name.name for name in declared_in(solution.after)} - had
        # An exported name that the old statement asks for is a part of the request.
        asked = {name for name in _IDENTIFIER.findall(as_text(task.prompt)) if name[0].isupper()}
        self._declared = declared - asked - set(_IDENTIFIER.findall(" ".join(signatures)))
        self._public_names |= declared & asked

    def _is_in_source(self, name: str) -> bool:
        pattern = re.compile(rb"\b%s\b" % re.escape(name.encode()))
        return any(pattern.search(text) for path, text in self._solution.base.items() if path.endswith(".go"))

    def _quoted_code(self, statement: str) -> list[str]:
        """A run of tokens anywhere, or a whole line by itself, even one that the old code has too."""
        text = _unspaced(statement)
        pieces = [*statement.split("\n"), *(span.strip("`") for span in _CODE_SPAN.findall(statement))]
        alone = {_unspaced(piece.partition(" //")[0]).rstrip("{") for piece in pieces}
        found: dict[tuple[str, int], str] = {}
        for file, tokens in _added_code(self._solution):
            for run in _runs(tokens):
                quote = _text_of(run)
                if quote in text and _is_code(run) and quote not in self._public_code:
                    found.setdefault((file, run[0].line), quote)
            for number, grouped in groupby(tokens, lambda token: token.line):
                line = list(grouped)
                quote = _text_of(line).rstrip("{")
                if (
                    quote in alone
                    and len(line) >= _LINE_TOKENS
                    and _is_code(line)
                    and quote not in self._tests
                ):
                    found[file, number] = quote
        return [f"`{quote}` ({file}:{number})" for (file, number), quote in found.items()]

    def _private_names(self, statement: str) -> list[str]:
        """A name that is also an ordinary word counts where it is set as code, or called."""
        as_code = {*_IDENTIFIER.findall(" ".join(_CODE_SPAN.findall(statement)))}
        as_code.update(re.findall(r"([^\W\d]\w*)\(", statement))
        shaped = {name for name in _IDENTIFIER.findall(statement) if _SHAPED_AS_CODE.fullmatch(name)}
        used = {
            token.text
            for change in self._solution.changes
            for token in change.tokens
            if token.kind == "IDENT"
        }
        # A short local, such as `n`, is as likely the statement's own name for a value.
        new_locals = {name for name in used - self._public_names if len(name) > 3}
        named = (as_code | shaped) & (self._declared | new_locals)
        return sorted(name for name in named if not self._is_in_source(name))

    def _library_calls(self, statement: str) -> list[str]:
        imported = {spec.name for file in self._solution.after for spec in file.imports()}
        calls = set()
        for _, code in _added_code(self._solution):
            for package, dot, name, opening in zip(code, code[1:], code[2:], code[3:], strict=False):
                if package.text in imported and (dot.kind, opening.kind) == (".", "("):
                    calls.add(f"{package.text}.{name.text}")
        named = calls.intersection(re.findall(r"\w+\.\w+", statement))
        return sorted(call for call in named if call not in self._public_code)

    def _hidden_tests(self, statement: str) -> list[str]:
        tests = {name.name for name in declared_in(self._solution.contract) if re.match("Test.", name.name)}
        named = tests.intersection(_IDENTIFIER.findall(statement))
        return sorted(name for name in named if not self._is_in_source(name))

    def leaks_in(self, statement: str) -> Iterator[ReviewFinding]:
        lists = {
            "quotes code of the solution": self._quoted_code(statement),
            "has names that only the solution has": self._private_names(statement),
            "names library calls that the solution chose": self._library_calls(statement),
            "names hidden tests": self._hidden_tests(statement),
        }
        for what, found in lists.items():
            if found:
                yield fault(_CODE, f"the statement {what}: {first_few(found, _MOST_NAMED)}")
        if _DIFF.search(statement):
            yield fault(_CODE, "the statement holds a patch")
        if _REFERENCE.search(statement) or (self._commit and self._commit in statement):
            yield fault(_CODE, "the statement points at the solution or at its commit")
