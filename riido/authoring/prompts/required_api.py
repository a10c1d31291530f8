"""What a contract demands that the source does not show: new names, new signatures and exact messages."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from typing import NamedTuple

from riido.authoring.prompts import messages
from riido.authoring.solved.go_files import ParsedFile, UsedNames, end_of, end_of_signature, used_names
from riido.authoring.solved.solution import Solution
from riido.golang.facts.outlines import Token
from riido.golang.facts.source_facts import Declaration

# The signature of a struct or an interface, as far as its opening brace.
_TYPE_HEAD = re.compile(r"[^{]*\b(struct|interface)\s*\{")


class DeclaredName(NamedTuple):
    folder: str
    # The type that a method or a field belongs to.
    owner: str
    name: str
    signature: str
    file: str
    line: int
    # For a struct or an interface, and for its members: its declaration as far as the opening brace.
    type_head: str = ""
    # For a field or an interface's method: its line within those braces.
    member: str = ""

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.folder, self.owner, self.name


class RequiredApi(NamedTuple):
    new: list[DeclaredName]
    changed: list[DeclaredName]
    messages: list[str]


def _member_tokens(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Divide what stands between a type's braces at its semicolons."""
    depth = 0
    member: list[Token] = []
    for token in dropwhile(lambda token: token.kind != "{", tokens):
        if depth == 1 and token.kind in (";", "}") and member:
            yield member
            member = []
        elif depth > 0:
            member.append(token)
        if token.kind == "{":
            depth += 1
        elif token.kind == "}":
            depth -= 1


def _member_names(member: Sequence[Token]) -> Sequence[Token]:
    """Names part with commas, and the type follows. An embedded type has no name of its own."""
    type_start = 1
    while type_start < len(member) and member[type_start].kind == ",":
        type_start += 2
    if type_start >= len(member) or member[0].kind != "IDENT" or member[type_start].kind == ".":
        return []
    return member[:type_start:2]


def _members(file: ParsedFile, declared: Declaration) -> Iterator[tuple[Token, str]]:
    """The name of each field of a struct, or of each method of an interface, with its declaration."""
    for member in _member_tokens(file.tokens_of(declared)):
        names = _member_names(member)
        for name in names:
            yield name, name.text + file.text(end_of(names[-1]), end_of(member[-1]))


def _names_of(file: ParsedFile, declared: Declaration) -> Iterator[DeclaredName]:
    signature = declared.signature
    if declared.kind not in ("func", "method"):
        signature = f"{declared.kind} {signature}"
    own = DeclaredName(file.folder, declared.receiver, declared.name, signature, file.name, declared.line)
    if declared.kind == "type" and (head := _TYPE_HEAD.match(signature)):
        own = own._replace(signature=f"{head[0]} /* ... */ }}", type_head=head[0])
        for token, text in _members(file, declared):
            shown = f"{head[0]} /* ... */ {text} }}"
            yield own._replace(owner=own.name, name=token.text, signature=shown, line=token.line, member=text)
    if declared.name not in ("_", "init"):
        yield own


def declared_in(files: Sequence[ParsedFile]) -> Iterator[DeclaredName]:
    for file in files:
        for declared in file.outline.declarations:
            yield from _names_of(file, declared)


def _exposed_names(files: Sequence[ParsedFile]) -> set[str]:
    """The names in what a caller can see of other declarations: all but the bodies of functions."""
    found = set()
    for file in files:
        for declared in file.outline.declarations:
            end = end_of_signature(declared) if declared.kind in ("func", "method") else declared.end
            if declared.name != "_":
                names = {token.text for token in file.tokens_of(declared) if token.offset < end}
                found |= names - {declared.name, declared.receiver}
    return found


def _inner_types(solution: Solution) -> set[str]:
    """The new types that no test can hold a value of, but behind an interface."""
    had = {name.name for name in declared_in(solution.before) if not name.owner}
    types = {
        declared.name
        for file in solution.after
        for declared in file.outline.declarations
        if declared.kind == "type"
    }
    in_tests = {token.text for test in solution.contract for token in test.outline.tokens}
    return types - had - in_tests - _exposed_names(solution.after)


def _is_used(declared: DeclaredName, test: ParsedFile, used: UsedNames, inner_types: set[str]) -> bool:
    name = declared.name
    if declared.owner in inner_types:
        # `err.Error()` needs no particular type, but a test may ask for a method by an interface of its own.
        return name in used.selected and name in used.alone and not declared.member
    if declared.owner:
        return name in used.selected
    if name[0].isupper():
        return name in used.selected or name in used.alone
    return declared.folder == test.folder and name in used.alone


def _used_by_contract(solution: Solution, names: Sequence[DeclaredName]) -> list[DeclaredName]:
    own = {name.identity for name in declared_in(solution.contract)}
    inner_types = _inner_types(solution)
    found: set[DeclaredName] = set()
    for test in solution.contract:
        used = used_names(test.outline.tokens)
        found.update(name for name in names if _is_used(name, test, used, inner_types))
    return [name for name in names if name in found and name.identity not in own]


def find(solution: Solution) -> RequiredApi:
    """By tokens alone, so a test's local name can be mistaken for the reference's: this errs toward more."""
    old = {name.identity: name.signature.split() for name in declared_in(solution.before)}
    altered = [
        name for name in declared_in(solution.after) if old.get(name.identity) != name.signature.split()
    ]
    used = _used_by_contract(solution, altered)
    return RequiredApi(
        new=[name for name in used if name.identity not in old],
        changed=[name for name in used if name.identity in old],
        messages=[message.words for message in messages.find(solution)],
    )
