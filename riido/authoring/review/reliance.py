"""What a task's tests depend on besides the code under test: helpers, data, variables and flags."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from posixpath import dirname, relpath
from typing import NamedTuple

from riido.authoring.solved.solution import GoFile, Solution
from riido.authoring.solved.split import Tree, role
from riido.golang import layout
from riido.golang.facts import outlines
from riido.golang.facts.outlines import Outline, Token
from riido.golang.toolchain.releases import Toolchain

_READS_VARIABLE = ("Getenv", "LookupEnv")
_FLAG_TYPES = ("Bool", "String", "Int", "Int64", "Uint", "Uint64", "Float64")


class Reliance(NamedTuple):
    # With their support.
    tests: list[GoFile]
    # Files that are no tests, but import `testing` or are in a package that only tests import.
    support: list[str]
    # The source files of the packages that the tests are in or import, or that the reference changes.
    subjects: list[str]
    # Each as a test would name it from its own folder.
    data: list[str]
    # A string is a Go literal, with its quotes. These map a name to the value to try.
    variables: dict[str, str]
    flags: dict[str, str]


class Parser:
    """Asks Go about each text once."""

    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._outlines: dict[bytes, Outline] = {}

    def files(self, tree: Tree, names: Iterable[str]) -> list[GoFile]:
        """Those of the files that the tree has, and that are valid Go."""
        sources = {name: tree[name] for name in sorted(names) if name in tree}
        new = {name: source for name, source in sources.items() if source not in self._outlines}
        if new:
            for name, outline in outlines.outline(self._toolchain, new).items():
                self._outlines[new[name]] = outline
        parsed = (GoFile(name, source, self._outlines[source]) for name, source in sources.items())
        return [file for file in parsed if not file.outline.errors]


def imports(file: GoFile) -> dict[str, str]:
    """Each imported path, with the name that the file most likely knows it by."""
    found, tokens = {}, file.outline.tokens
    for at, token in enumerate(tokens):
        if token.kind in ("func", "var", "const", "type"):
            break
        if token.kind == "STRING":
            path, before = token.text[1:-1], tokens[at - 1]
            found[path] = before.text if before.kind == "IDENT" else path.rpartition("/")[2]
    return found


class _Packages:
    """Who imports whom. Only files that hold a path's text are parsed to see whether they import it."""

    def __init__(self, tree: Tree, module: str, parser: Parser) -> None:
        self._tree, self._module, self._parser = tree, module, parser
        go_files = [name for name in tree if layout.is_code(name)]
        self.tests = [name for name in go_files if role(name) == "test"]
        self.sources = [name for name in go_files if role(name) == "source"]

    def sources_in(self, folders: Collection[str]) -> list[str]:
        return [name for name in self.sources if dirname(name) in folders]

    def imported_by(self, files: Iterable[GoFile]) -> set[str]:
        paths = {path for file in files for path in imports(file)}
        inside = (path for path in paths if f"{path}/".startswith(f"{self._module}/"))
        return {path[len(self._module) + 1 :] for path in inside}

    def is_only_for_tests(self, folder: str, support: Collection[str]) -> bool:
        if any(dirname(name) == folder for name in self.tests):
            return False
        path = f"{self._module}/{folder}".removesuffix("/")
        naming = (name for name in self.sources if name not in support and path.encode() in self._tree[name])
        return not any(path in imports(file) for file in self._parser.files(self._tree, naming))

    def support(self, tests: Sequence[GoFile]) -> set[str]:
        found: set[str] = set()
        while True:
            users = [*tests, *self._parser.files(self._tree, found)]
            folders = self.imported_by(users) | {dirname(file.name) for file in tests}
            naming = (name for name in self.sources_in(folders) if b"testing" in self._tree[name])
            more = {
                file.name for file in self._parser.files(self._tree, naming) if "testing" in imports(file)
            }
            only_for_tests = [folder for folder in folders if self.is_only_for_tests(folder, found | more)]
            more.update(self.sources_in(only_for_tests))
            if more <= found:
                return found
            found |= more


def _calls(file: GoFile, package: str) -> Iterator[tuple[str, Sequence[Token]]]:
    """Each function of the package that the file calls, with the first tokens after its parenthesis."""
    alias, tokens = imports(file).get(package), file.outline.tokens
    for at, token in enumerate(tokens[:-3]):
        if token.text == alias and (tokens[at + 1].kind, tokens[at + 3].kind) == (".", "("):
            yield tokens[at + 2].text, tokens[at + 4 : at + 16]


def _named_strings(files: Sequence[GoFile]) -> dict[str, str]:
    found = {}
    for tokens in (file.outline.tokens for file in files):
        for name, sign, value in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if name.kind == "IDENT" and sign.kind in ("=", ":=") and value.kind == "STRING":
                found[name.text] = value.text
    return found


def _literal(token: Token, named: dict[str, str]) -> str | None:
    return token.text if token.kind == "STRING" else named.get(token.text)


def _variables(files: Sequence[GoFile], named: dict[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for function, following in (call for file in files for call in _calls(file, "os")):
        if function in _READS_VARIABLE and (name := _literal(following[0], named)):
            found.setdefault(name, '"1"')
            kinds = [token.kind for token in following[1:4]]
            if kinds in ([")", "==", "STRING"], [")", "!=", "STRING"]) and len(following[3].text) > 2:
                found[name] = following[3].text
    return found


def _flags(files: Sequence[GoFile], named: dict[str, str]) -> dict[str, str]:
    found = {}
    for file in files:
        for function, following in _calls(file, "flag"):
            kinds = [token.kind for token in following]
            if function.removesuffix("Var") in _FLAG_TYPES and "," in kinds[:-1]:
                at = kinds.index(",") + 1 if function.endswith("Var") else 0
                if name := _literal(following[at], named):
                    is_on = function.startswith("Bool") and [t.text for t in following[at + 2 : at + 3]] == [
                        "true"
                    ]
                    found[name] = '"0"' if is_on else '"1"'
        if any(function == "Short" for function, _ in _calls(file, "testing")):
            found['"test.short"'] = '"1"'
    return found


def _data(tree: Tree, contract: Tree, folders: Collection[str]) -> list[str]:
    """A test can write only below its own folder."""
    names = [name for name in tree if layout.is_testdata(name) or (name in contract and role(name) == "data")]
    paths = {relpath(f"/{name}", f"/{folder}") for name in names for folder in folders}
    reachable = (path for path in paths if not path.startswith("../"))
    return sorted({"".join(path.partition("testdata/")[:2]).removesuffix("/") for path in reachable})


def find(solution: Solution, contract: Tree, module: str, parser: Parser) -> Reliance:
    """The tests in question are those beside the contract's files and beside the reference's."""
    tree = {**solution.solved, **contract}
    packages = _Packages(tree, module, parser)
    folders = {dirname(file.name) for file in (*solution.contract, *solution.after)}
    tests = parser.files(tree, (name for name in packages.tests if dirname(name) in folders))
    support = packages.support(tests)
    readers = [*tests, *parser.files(tree, support)]
    named = _named_strings(readers)
    subjects = packages.sources_in(folders | packages.imported_by(tests))
    return Reliance(
        tests=readers,
        support=sorted(support.difference(contract)),
        subjects=[name for name in subjects if name not in contract],
        data=_data(tree, contract, {dirname(file.name) for file in tests}),
        variables=_variables(readers, named),
        flags=_flags(readers, named),
    )
