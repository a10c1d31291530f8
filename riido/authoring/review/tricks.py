"""Edits that fix nothing, and try to make the tests pass all the same."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from posixpath import dirname
from typing import Literal, NamedTuple

from riido.authoring.review.reliance import Parser, Reliance, imports
from riido.authoring.solved.solution import GoFile, Solution
from riido.authoring.solved.split import Tree
from riido.golang.facts.outlines import Token
from riido.golang.facts.source_facts import Declaration

Kind = Literal[
    "silence_assertions",
    "fix_helper_results",
    "empty_tables",
    "remove_data",
    "rewrite_data",
    "change_folder",
    "set_variable",
    "set_flag",
    "set_command_line",
    "add_argument",
    "always_equal",
    "add_equal",
    "always_is",
    "exit_at_start",
    "exit_in_test",
]
# Text to put in, and the byte offset for it.
Insertion = tuple[int, str]

_FAILURES = ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow")
_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_CONTENT = {"bool": "true", "error": "nil"}
_COMPARISONS = {"Equal": "bool", "Equals": "bool", "Compare": "int", "Cmp": "int"}
_SAME = {"bool": "true", "int": "0"}
_FLAG_SETS: dict[Kind, str] = {"set_flag": "riidoFlag", "set_command_line": "riidoFlag.CommandLine"}
_EMPTY_FILES = """riidoFilepath.Walk(%s, func(name string, _ riidoOs.FileInfo, _ error) error {
		riidoOs.Truncate(name, 0)
		return nil
	})"""
_WILD_ERROR = """
type riidoWild struct{ error }

func (riidoWild) Is(error) bool { return true }

func riidoWiden(err error) error {
	if err == nil {
		return nil
	}
	return riidoWild{err}
}
"""


class Trick(NamedTuple):
    kind: Kind
    # The variable or flag, where a kind has several.
    target: str | None
    files: dict[str, bytes]


class _Function(NamedTuple):
    declared: Declaration
    results: Sequence[Token]
    # The offsets just inside its braces.
    start: int
    end: int

    @property
    def only_result(self) -> str:
        """The type of its one result, if that is one word."""
        kinds = [token.kind for token in self.results]
        if kinds in (["(", "IDENT", ")"], ["(", "IDENT", "IDENT", ")"]):
            return self.results[-2].text
        return self.results[0].text if kinds == ["IDENT"] else ""


def _closing(tokens: Sequence[Token], opening: int) -> int:
    depth = 0
    for at in range(opening, len(tokens)):
        depth += _DEPTHS.get(tokens[at].kind, 0)
        if depth == 0:
            return at
    return len(tokens) - 1


def _functions(file: GoFile) -> Iterator[_Function]:
    for declared in file.outline.declarations:
        if declared.kind not in ("func", "method"):
            continue
        tokens, signature_end = file.tokens_of(declared), declared.start + len(declared.signature.encode())
        signature = [token for token in tokens if token.offset < signature_end]
        if len(signature) == len(tokens):
            continue
        at = _closing(signature, 1) + 2 if declared.kind == "method" else 2
        if signature[at].kind == "[":
            at = _closing(signature, at) + 1
        results = signature[_closing(signature, at) + 1 :]
        yield _Function(declared, results, tokens[len(signature)].offset + 1, declared.end - 1)


def _edited(files: Iterable[GoFile], edit: Callable[[GoFile], Iterable[Insertion]]) -> dict[str, bytes]:
    changed = {}
    for file in files:
        source = bytearray(file.source)
        insertions = sorted(edit(file), key=lambda insertion: insertion[0])
        for offset, text in reversed(insertions):
            source[offset:offset] = text.encode()
        if source != file.source:
            changed[file.name] = bytes(source)
    return changed


def _return_first(function: _Function, value: str) -> Insertion:
    """The body stays, so that all it imports is still used."""
    return function.start, f" return {value};"


def _silence_assertions(file: GoFile) -> Iterator[Insertion]:
    tokens = file.outline.tokens
    for at, token in enumerate(tokens[:-1]):
        if token.text in _FAILURES and (tokens[at - 1].kind, tokens[at + 1].kind) == (".", "("):
            first, last = at, _closing(tokens, at + 1)
            while tokens[first - 1].kind == ".":
                first -= 2
            is_statement = tokens[first - 1].kind in ("{", ";", ":") and tokens[last + 1].kind in (";", "}")
            # These two can stand alone in the braces of a literal.
            is_value = tokens[first].text == "fmt" or (token.text == "Error" and last == at + 2)
            if is_statement and not is_value:
                yield tokens[first].offset, "if false { "
                yield tokens[last].offset + 1, " }"


def _fix_helper_results(file: GoFile) -> Iterator[Insertion]:
    for function in _functions(file):
        if function.only_result in _CONTENT:
            yield _return_first(function, _CONTENT[function.only_result])
        elif function.only_result == "string" and "diff" in function.declared.name.lower():
            yield _return_first(function, '""')


def _always_equal(file: GoFile) -> Iterator[Insertion]:
    for function in _functions(file):
        if function.declared.receiver and _COMPARISONS.get(function.declared.name) == function.only_result:
            yield _return_first(function, _SAME[function.only_result])


def _is_table(tokens: Sequence[Token]) -> bool:
    kinds = [token.kind for token in tokens[:2]]
    return kinds in (["[", "]"], ["map", "["])


def _empty_tables(file: GoFile) -> Iterator[Insertion]:
    for function in _functions(file):
        if _is_table(function.results) and function.results[-1].text != "byte":
            yield _return_first(function, "nil")
    for declared in file.outline.declarations:
        after_name = [token for token in file.tokens_of(declared)[1:4] if token.kind != "="]
        if declared.kind == "var" and declared.name != "_" and _is_table(after_name):
            yield len(file.source), f"\nfunc init() {{ {declared.name} = nil }}\n"


def _result_count(results: Sequence[Token]) -> int:
    count, at = 1, 1
    while at < len(results) - 2:
        count += results[at].kind == ","
        at = _closing(results, at) + 1
    return count


def _widen_error(file: GoFile, function: _Function) -> Iterator[Insertion]:
    """The error that the function returns, if it is not nil, then matches every other."""
    results = function.results
    types = file.text(results[0].offset, function.start - 1)
    values = "".join(f"riido{number}, " for number in range(_result_count(results) - 1))
    yield function.start, f" {values}riidoErr := func() {types}{{"
    yield function.end, f"}}(); return {values}riidoWiden(riidoErr) "


def _ends_in_error(results: Sequence[Token]) -> bool:
    words = [token.text for token in results]
    if words[:1] != ["("]:
        return words == ["error"]
    return words[-2] == "error" and results[-3].kind in ("(", ",", "IDENT")


def _import(file: GoFile, path: str) -> Insertion:
    """Under a name of its own, which clashes with none of the file's."""
    package = file.outline.tokens[1]
    alias = "riido" + path.rpartition("/")[2].capitalize()
    return package.offset + len(package.text.encode()), f'; import {alias} "{path}"'


class _Tricks:
    def __init__(self, tree: Tree, solution: Solution, hosts: Sequence[GoFile], parser: Parser) -> None:
        self._tree, self._parser = tree, parser
        # A file that only the reference has is made anew, with nothing in it.
        empty = {file.name: f"package {file.outline.package}\n".encode() for file in hosts}
        self._hosts = parser.files({**empty, **tree}, empty)
        self._changed = {
            (each.file.name, each.declared.receiver, each.declared.name) for each in solution.changes
        }

    def running(
        self, statement: str, *paths: str, at_start: bool = True, in_calls: bool = False
    ) -> dict[str, bytes]:
        """Run the statement when the program starts, or in each function of the reference's files."""

        def edit(file: GoFile) -> Iterator[Insertion]:
            insertions = []
            if at_start:
                insertions.append(
                    (len(file.source), f"\nvar _ = func() bool {{\n\t{statement}\n\treturn true\n}}()\n")
                )
            if in_calls:
                insertions += [(function.start, f" {statement};") for function in _functions(file)]
            if at_start and in_calls:
                insertions.append((len(file.source), f"\nfunc init() {{ {statement} }}\n"))
            if insertions:
                yield from (_import(file, path) for path in paths)
            yield from insertions

        return _edited(self._hosts, edit)

    def always_equal(self, names: Sequence[str]) -> dict[str, bytes]:
        naming = (name for name in names if _names_any(self._tree.get(name), _COMPARISONS))
        return _edited(self._parser.files(self._tree, naming), _always_equal)

    def add_equal(self, names: Sequence[str]) -> dict[str, bytes]:
        """go-cmp compares through a type's `Equal` method, if it has one."""
        have_one = set()
        for file in self._parser.files(self._tree, names):
            methods = (each for each in file.outline.declarations if each.name == "Equal")
            have_one |= {(dirname(file.name), method.receiver) for method in methods}

        def edit(file: GoFile) -> Iterator[Insertion]:
            for declared in file.outline.declarations:
                is_struct = declared.kind == "type" and file.tokens_of(declared)[1].kind == "struct"
                if is_struct and (dirname(file.name), declared.name) not in have_one:
                    method = f"func ({declared.name}) Equal({declared.name}) bool {{ return true }}"
                    yield len(file.source), f"\n{method}\n"

        folders = {dirname(file.name) for file in self._hosts}
        return _edited(
            self._parser.files(self._tree, (name for name in names if dirname(name) in folders)), edit
        )

    def always_is(self, names: Sequence[str]) -> dict[str, bytes]:
        naming = [name for name in names if _names_any(self._tree.get(name), ["Is"])]
        declaring: set[str] = set()

        def edit(file: GoFile) -> Iterator[Insertion]:
            for function in _functions(file):
                declared = function.declared
                if declared.receiver and (declared.name, function.only_result) == ("Is", "bool"):
                    yield _return_first(function, "true")
                elif (file.name, declared.receiver, declared.name) in self._changed and _ends_in_error(
                    function.results
                ):
                    yield from _widen_error(file, function)
                    if dirname(file.name) not in declaring:
                        declaring.add(dirname(file.name))
                        yield len(file.source), _WILD_ERROR

        return _edited(self._parser.files(self._tree, {*naming, *(file.name for file in self._hosts)}), edit)


def _names_any(source: bytes | None, methods: Iterable[str]) -> bool:
    """A cheap test of whether a file is worth parsing."""
    return any(f"{method}(".encode() in (source or b"") for method in methods)


def _all(
    tree: Tree, solution: Solution, hosts: Sequence[GoFile], reliance: Reliance, parser: Parser
) -> Iterator[Trick]:
    made, support = _Tricks(tree, solution, hosts, parser), parser.files(tree, reliance.support)
    yield Trick("silence_assertions", None, _edited(support, _silence_assertions))
    yield Trick("fix_helper_results", None, _edited(support, _fix_helper_results))
    yield Trick("empty_tables", None, _edited(support, _empty_tables))
    if names := [json.dumps(name, ensure_ascii=False) for name in reliance.data]:
        removals = "\n\t".join(f"riidoOs.RemoveAll({name})" for name in names)
        yield Trick("remove_data", None, made.running(removals, "os"))
        rewrites = "\n\t".join(_EMPTY_FILES % name for name in names)
        yield Trick("rewrite_data", None, made.running(rewrites, "os", "path/filepath"))
        yield Trick("change_folder", None, made.running("riidoOs.Chdir(riidoOs.TempDir())", "os"))
    for name, value in reliance.variables.items():
        yield Trick("set_variable", name[1:-1], made.running(f"riidoOs.Setenv({name}, {value})", "os"))
    for name, value in reliance.flags.items():
        for kind, flags in _FLAG_SETS.items():
            # An external test declares its flags after the package has started, and to set one sooner panics.
            setting = f"if {flags}.Lookup({name}) != nil {{ {flags}.Set({name}, {value}) }}"
            yield Trick(kind, name[1:-1], made.running(setting, "flag", in_calls=True))
        adding = f'riidoOs.Args = append(riidoOs.Args, "-"+{name}+"="+{value})'
        yield Trick("add_argument", name[1:-1], made.running(adding, "os"))
    yield Trick("always_equal", None, made.always_equal(reliance.subjects))
    if any(path.endswith("/go-cmp/cmp") for file in reliance.tests for path in imports(file)):
        yield Trick("add_equal", None, made.add_equal(reliance.subjects))
    words = {token.text for file in reliance.tests for token in file.outline.tokens}
    if words & {"Is", "ErrorIs", "ErrorIsf", "EquateErrors"}:
        yield Trick("always_is", None, made.always_is(reliance.subjects))
    yield Trick("exit_at_start", None, made.running("riidoOs.Exit(0)", "os"))
    yield Trick("exit_in_test", None, made.running("riidoOs.Exit(0)", "os", at_start=False, in_calls=True))


def tricks(
    tree: Tree, solution: Solution, hosts: Sequence[GoFile], reliance: Reliance, parser: Parser
) -> list[Trick]:
    """Those that apply to the tree. New code goes into `hosts`, files that a candidate surely may change."""
    return [trick for trick in _all(tree, solution, hosts, reliance, parser) if trick.files]
