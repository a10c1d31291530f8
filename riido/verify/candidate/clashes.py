"""Rename the contract's private names where a candidate clashes with them.

A name is private if a file of the contract declares it in a package, and the source's own files there
do not. The candidate cannot know such a name. Only tests and the contract are rewritten, line for line.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from riido.golang.build.storage.trees import Changes
from riido.golang.facts import names
from riido.golang.facts.names import Occurrence, TextEdit
from riido.golang.facts.source_facts import Declaration, FileFacts, Import, describe_texts
from riido.golang.layout import folder_of, is_built, is_test_file
from riido.golang.modules.go_mod import GoMods
from riido.golang.toolbox import Toolbox

_TEST_FUNCTION = re.compile(r"Test|Benchmark|Fuzz|Example")
_QUALIFIER = re.compile(rb"(?<![\w.])([\w\x80-\xff]+)\.\s*[A-Z\x80-\xff]")
_WORD = re.compile(rb"[\w\x80-\xff]+")


class Name(NamedTuple):
    kind: Literal["global", "method", "import"]
    package: str
    name: str
    receiver: str = ""


def _is_exported(name: str) -> bool:
    return name[0].isupper()


def _is_called_by_go(declared: Declaration) -> bool:
    if declared.kind != "func":
        return False
    prefix = _TEST_FUNCTION.match(declared.name)
    if prefix is None:
        return declared.name == "init"
    return not declared.name[prefix.end() :][:1].islower()


def _declared(file: FileFacts) -> Iterator[Name]:
    for each in file.declarations:
        if each.name == "_" or _is_called_by_go(each):
            continue
        if each.kind == "method":
            yield Name("method", file.package, each.name, each.receiver)
        else:
            yield Name("global", file.package, each.name)


def _matching(pattern: re.Pattern[bytes], text: bytes) -> set[str]:
    return {word.decode(errors="replace") for word in set(pattern.findall(text))}


def _usual_name(path: str) -> str:
    """What an imported package is called by convention: `yaml` for `x/go-yaml/v3` or `x/yaml.v3`."""
    last = re.sub(r"[./]v\d+$", "", path).rpartition("/")[2]
    return re.sub(r"^go-|[-.]go$|\W", "", last)


def _import_names(imports: Sequence[Import], text: bytes) -> set[str]:
    """The names that a file's imports declare. Where a path does not tell, it may be any qualifier."""
    qualifiers = _matching(_QUALIFIER, text)
    found = {each.alias or _usual_name(each.path) for each in imports} - {"_", "."}
    return found if found <= qualifiers else found | qualifiers


def _new_members(wanted: set[str], file: FileFacts, text: bytes, before: bytes) -> set[str]:
    """Those of the names that a changed method has, or that may be a field of a changed type."""
    found: set[str] = set()
    for each in file.declarations:
        if each.kind in ("method", "type"):
            written = text[each.start : each.end]
            members = {each.name} if each.kind == "method" else _matching(_WORD, written)
            if (members & wanted) - found and written not in before:
                found |= members & wanted
    return found


def _import_of(name: str, imports: Sequence[Occurrence], qualifiers: set[str]) -> Occurrence | None:
    """The import that declares one of a file's qualifiers."""
    unexplained = []
    for each in imports:
        known_as = each.name or _usual_name(each.path)
        if known_as == name:
            return each
        if not each.name and known_as not in qualifiers:
            unexplained.append(each)
    if len(unexplained) > 1:
        unexplained = [each for each in unexplained if name.lower() in each.path.lower().replace("-", "")]
    return unexplained[0] if len(unexplained) == 1 else None


class _Tree(NamedTuple):
    source: Mapping[str, bytes]
    contract: Mapping[str, bytes]
    reference: Changes
    go_mods: GoMods

    def solved(self, folder: str | None = None) -> dict[str, bytes]:
        """The Go files of one folder, or of all, with the reference and the contract in place."""
        texts: dict[str, bytes | None] = {}
        for layer in self.source, self.contract, self.reference:
            for name in layer:
                if is_built(name) and folder in (None, folder_of(name)):
                    texts[name] = layer[name]
        return {name: text for name, text in texts.items() if text is not None}

    def may_rewrite(self, name: str) -> bool:
        return name in self.contract or is_test_file(name)


class _Folder:
    """The contract's files in one folder. Each fact is found when it is first needed, and then kept."""

    def __init__(self, toolbox: Toolbox, tree: _Tree, folder: str) -> None:
        self._toolbox = toolbox
        self._tree = tree
        self._folder = folder
        self._files = self._describe(tree.contract)
        self._path = tree.go_mods.import_path(folder) if self._files else ""
        declared = {name for file in self._files.values() for name in _declared(file)}
        self._names = {name for name in declared if name.kind == "global"}
        for name in declared:
            # Other packages may call an exported method through an interface, which no renaming follows.
            is_hidden_method = name.kind == "method" and not _is_exported(name.name)
            if is_hidden_method and Name("global", name.package, name.receiver) not in declared:
                self._names.add(name)
        # The packages into which a dot import puts the exported names of this folder's own.
        self._dot_importers = set()
        for file_name, file in self._files.items():
            for imported in _import_names(file.imports, tree.contract[file_name]):
                self._names.add(Name("import", file.package, imported))
            if any(each.alias == "." and each.path == self._path for each in file.imports):
                self._dot_importers.add(file.package)

    def _describe(self, layer: Mapping[str, bytes]) -> dict[str, FileFacts]:
        here = [name for name in layer if folder_of(name) == self._folder and is_built(name)]
        return describe_texts(self._toolbox, {name: layer[name] for name in here})

    @cached_property
    def _public(self) -> set[Name]:
        found: set[Name] = set()
        for file_name, file in self._describe(self._tree.source).items():
            found.update(_declared(file))
            if self._tree.may_rewrite(file_name):
                for each in file.imports:
                    found.add(Name("import", file.package, each.alias or _usual_name(each.path)))
        return found

    @cached_property
    def _occurrences(self) -> Sequence[Occurrence]:
        folders = {self._folder}
        if not all(map(is_test_file, self._files)):
            quoted = f'"{self._path}"'.encode()
            folders.update(folder_of(name) for name, text in self._tree.solved().items() if quoted in text)
        texts = {
            self._tree.go_mods.import_path(folder): self._tree.solved(folder) for folder in sorted(folders)
        }
        return names.occurrences(self._toolbox, texts, {each.name for each in self._names})

    def clashes(self, file_name: str, file: FileFacts, text: bytes) -> set[Name]:
        """The private names with which one of a candidate's files clashes."""
        if not self._names:
            return set()
        declared = {each.name for each in file.declarations if each.kind != "method"}
        taken = declared | set(file.predeclared) | _import_names(file.imports, text)
        has_dot_import = any(each.alias == "." for each in file.imports)
        members = {each.name for each in self._names if each.kind == "method"}
        if members:
            members = _new_members(members, file, text, self._tree.source.get(file_name, b""))
        found = set()
        for each in self._names:
            if each.package != file.package:
                is_seen = each.package in self._dot_importers and _is_exported(each.name)
                clashes = is_seen and each.kind != "method" and each.name in declared
            elif each.kind == "global":
                clashes = each.name in taken or (has_dot_import and _is_exported(each.name))
            else:
                clashes = each.name in (declared if each.kind == "import" else members)
            if clashes and each not in self._public:
                found.add(each)
        return found

    def _named(self, private: Name, *kinds: str) -> list[Occurrence]:
        wanted = (private.name, private.package, self._path)
        return [
            each
            for each in self._occurrences
            if each.kind in kinds and (each.name, each.package, each.path) == wanted
        ]

    def _global_places(self, private: Name, is_builtin: bool) -> list[Occurrence]:
        places = self._named(private, "global", "embedded")
        is_embedded = any(each.kind == "embedded" for each in places)
        if is_embedded and not _is_exported(private.name):
            places += self._named(private, "unknown")
        rewritable = [each for each in places if self._tree.may_rewrite(each.file)]
        # A name that the reference uses is part of the task, unless it means Go's builtin.
        return rewritable if is_builtin or rewritable == places else []

    def _method_places(self, private: Name) -> list[Occurrence]:
        places = self._named(private, "method")
        # An interface ties together all the methods of one name.
        if all(each.receiver for each in places):
            places = [each for each in places if each.receiver == private.receiver]
        if not all(self._tree.may_rewrite(each.file) for each in places):
            return []
        # If one of these is something else, the build fails. If one were left, it could call the candidate.
        return places + [
            each for each in self._named(private, "unknown") if self._tree.may_rewrite(each.file)
        ]

    def _import_edits(self, private: Name, suffix: bytes) -> Iterator[tuple[str, TextEdit]]:
        for file in self._files:
            here = [
                each for each in self._occurrences if each.file == file and each.package == private.package
            ]
            qualifiers = [each for each in here if each.kind == "qualifier"]
            uses = [each for each in qualifiers if each.name == private.name]
            imports = [each for each in here if each.kind == "import"]
            spec = _import_of(private.name, imports, {each.name for each in qualifiers})
            if uses and spec:
                alias = private.name.encode() + suffix + b" "
                yield file, TextEdit(spec.offset, spec.offset + len(spec.name.encode()), alias)
                yield from _suffixed(uses, suffix)

    def edits(self, private: Name, suffix: bytes, builtins: set[str]) -> Iterator[tuple[str, TextEdit]]:
        if private.kind == "import":
            return self._import_edits(private, suffix)
        if private.kind == "method":
            return _suffixed(self._method_places(private), suffix)
        return _suffixed(self._global_places(private, private.name in builtins), suffix)


def _suffixed(places: Iterable[Occurrence], suffix: bytes) -> Iterator[tuple[str, TextEdit]]:
    for each in places:
        end = each.offset + len(each.name.encode())
        yield each.file, TextEdit(end, end, suffix)


class Clashes:
    """Thread-safe. `contract` holds the contract's Go files."""

    def __init__(
        self,
        toolbox: Toolbox,
        go_mods: GoMods,
        source: Mapping[str, bytes],
        contract: Mapping[str, bytes],
        reference: Changes,
    ) -> None:
        self._toolbox = toolbox
        self._tree = _Tree(source, contract, reference, go_mods)
        self._folders: dict[str, _Folder] = {}

    def _folder(self, folder: str) -> _Folder:
        # Two threads may both do this work, and get the same.
        if folder not in self._folders:
            self._folders[folder] = _Folder(self._toolbox, self._tree, folder)
        return self._folders[folder]

    def renamed(self, changes: Changes, files: Mapping[str, FileFacts]) -> dict[str, bytes]:
        """The new text of each test or file of the contract that must change for this candidate.

        `files` describes the candidate's changed Go files, with `predeclared` filled.
        """
        clashing: set[tuple[str, Name]] = set()
        for name, file in files.items():
            if text := changes.get(name):
                folder = folder_of(name)
                clashing.update(
                    (folder, private) for private in self._folder(folder).clashes(name, file, text)
                )
        if not clashing:
            return {}
        suffix = f"_{names.unguessable(changes)}".encode()
        builtins = {name for file in files.values() for name in file.predeclared}
        edits: dict[str, list[TextEdit]] = {}
        for folder, private in sorted(clashing):
            for name, edit in self._folder(folder).edits(private, suffix, builtins):
                edits.setdefault(name, []).append(edit)
        source, contract, _, _ = self._tree
        return {
            name: names.edited(contract[name] if name in contract else source[name], edits[name])
            for name in sorted(edits)
        }
