"""What a task's tests depend on: the code under test, support, data, variables and flags."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from posixpath import relpath
from typing import NamedTuple

from riido.authoring.review.tricks.support import ModulePackages
from riido.authoring.solved.go_files import GoParser, ParsedFile, kinds_of
from riido.authoring.solved.roles import role
from riido.authoring.solved.solution import Solution
from riido.authoring.solved.trees import Tree
from riido.golang import layout
from riido.golang.facts.outlines import Token
from riido.golang.modules.go_mod import GoMods

_READS_VARIABLE = ("Getenv", "LookupEnv")
_FLAG_TYPES = ("Bool", "String", "Int", "Int64", "Uint", "Uint64", "Float64")
# Enough tokens to hold the name and the default of a flag.
_ARGUMENT_TOKENS = 12


class ContractDependencies(NamedTuple):
    # With their support.
    tests: list[ParsedFile]
    # Files that are no tests, but import `testing` or are in a package that only tests import.
    support: list[str]
    # The source files of the packages that the tests are in or import, or that the reference changes.
    subjects: list[str]
    # Each as a test would name it from its own folder.
    data: list[str]
    # A string is a Go literal, with its quotes. These map a name to the value to try.
    variables: dict[str, str]
    flags: dict[str, str]


def _calls(file: ParsedFile, package: str) -> Iterator[tuple[str, Sequence[Token]]]:
    """Each function of the package that the file calls, with the first tokens after its parenthesis."""
    alias = file.imported_names().get(package)
    tokens = file.outline.tokens
    for at, token in enumerate(tokens[:-3]):
        if token.text != alias:
            continue
        dot, function, parenthesis, *following = tokens[at + 1 : at + 4 + _ARGUMENT_TOKENS]
        if dot.kind == "." and parenthesis.kind == "(":
            yield function.text, following


def _named_strings(files: Sequence[ParsedFile]) -> dict[str, str]:
    """The string literal that is assigned to each name."""
    found = {}
    for file in files:
        tokens = file.outline.tokens
        for name, sign, value in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if name.kind == "IDENT" and sign.kind in ("=", ":=") and value.kind == "STRING":
                found[name.text] = value.text
    return found


def _literal(token: Token, named: Mapping[str, str]) -> str | None:
    return token.text if token.kind == "STRING" else named.get(token.text)


def _compared_literal(after_argument: Sequence[Token]) -> str | None:
    """The string that a call's result is compared with, unless that is empty."""
    if kinds_of(after_argument[:3]) not in ([")", "==", "STRING"], [")", "!=", "STRING"]):
        return None
    literal = after_argument[2].text
    return None if literal in ('""', "``") else literal


def _variables(files: Sequence[ParsedFile], named: Mapping[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for file in files:
        for function, following in _calls(file, "os"):
            if function in _READS_VARIABLE and (name := _literal(following[0], named)):
                found[name] = _compared_literal(following[1:]) or found.get(name, '"1"')
    return found


def _declared_flags(file: ParsedFile, named: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """The name of each, and a value to try: 0 for a switch that is on, and otherwise 1."""
    for function, arguments in _calls(file, "flag"):
        kinds = kinds_of(arguments)
        if function.removesuffix("Var") not in _FLAG_TYPES or "," not in kinds[:-1]:
            continue
        if function.endswith("Var"):
            # Its first argument is the variable.
            arguments = arguments[kinds.index(",") + 1 :]
        if name := _literal(arguments[0], named):
            default = arguments[2].text if len(arguments) > 2 else ""
            is_on = function.startswith("Bool") and default == "true"
            yield name, '"0"' if is_on else '"1"'


def _flags(files: Sequence[ParsedFile], named: Mapping[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for file in files:
        found.update(_declared_flags(file, named))
        if any(function == "Short" for function, _ in _calls(file, "testing")):
            found['"test.short"'] = '"1"'
    return found


def _data(tree: Tree, contract: Tree, test_folders: Collection[str]) -> list[str]:
    """Each `testdata` folder as a whole, and each other file of the contract's data."""
    names = [name for name in tree if layout.is_testdata(name) or (name in contract and role(name) == "data")]
    found = set()
    for folder in test_folders:
        for name in names:
            path = relpath(f"/{name}", f"/{folder}")
            # A test can write only below its own folder.
            if not path.startswith("../"):
                above, is_in_testdata, _ = path.partition("testdata/")
                found.add(f"{above}testdata" if is_in_testdata else path)
    return sorted(found)


def find(solution: Solution, contract: Tree, go_mods: GoMods, parser: GoParser) -> ContractDependencies:
    """The tests in question are those beside the contract's files and beside the reference's."""
    tree = {**solution.solved, **contract}
    packages = ModulePackages(tree, go_mods, parser)
    folders = {file.folder for file in (*solution.contract, *solution.after)}
    tests = parser.valid_files(tree, packages.tests_in(folders))
    support = packages.support(tests)
    with_support = [*tests, *parser.valid_files(tree, support)]
    named = _named_strings(with_support)
    subjects = packages.sources_in(folders | packages.imported_by(tests))
    return ContractDependencies(
        tests=with_support,
        support=sorted(support.difference(contract)),
        subjects=[name for name in subjects if name not in contract],
        data=_data(tree, contract, {test.folder for test in tests}),
        variables=_variables(with_support, named),
        flags=_flags(with_support, named),
    )
