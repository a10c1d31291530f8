"""Find the comparison methods that a candidate may have changed."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from riido.golang.build.storage.trees import Changes
from riido.golang.facts import mentions
from riido.golang.facts.mentions import Declared, FileMentions, Parameter, Signature
from riido.golang.facts.source_facts import FileFacts
from riido.golang.layout import folder_of, is_built, is_test
from riido.golang.toolbox import Toolbox

_EQUALITY = re.compile(
    r"Is|As|(?i:(?:is)?(?:deep|approx|almost|nearly)?(?:eq|equals?|equiv|equivalent|identical|same)(?:to|as)?)"
    r"|[Ee]quals?(?!\w*(?:Or|Not|Less|Greater))[A-Z0-9]\w*"
)
_ORDER = re.compile(r"(?i:(?:compare|cmp)(?:to|with)?)")
_INTEGER = re.compile(r"u?int(?:8|16|32|64)?")
# Only spares a request where the source has no such method. The parser finds the candidate's.
_METHOD_NAME = re.compile(rb"\nfunc\s*\([^()]*\)\s*(\w+)")


class _File(NamedTuple):
    text: bytes
    facts: FileMentions

    def written(self, declared: Declared) -> bytes:
        """Without its spaces, unless some may be in a literal, so that gofmt changes no declaration."""
        text = self.text[declared.start : declared.end]
        return text if re.search(rb"[\"'`]", text) else text.translate(None, b" \t")


def is_order(name: str) -> bool:
    """Whether the method gives an integer, with 0 for equal."""
    return bool(_ORDER.fullmatch(name))


def _is_comparison(name: str) -> bool:
    return bool(_EQUALITY.fullmatch(name)) or is_order(name)


def _is_code(name: str) -> bool:
    return is_built(name) and not is_test(name)


def compared_parameter(signature: Signature) -> int | None:
    """The index of the parameter that the method compares, as opposed to a context or a tolerance."""
    fixed = [each for each in signature.parameters if not each.type.startswith("...")]
    for index, each in enumerate(fixed):
        if each.base == signature.receiver.base:
            return index
    if len(fixed) == 1 or (len(fixed) == 2 and fixed[0].type == fixed[1].type):
        return len(fixed) - 1
    return None


def _closure(names: set[str], leads_to: Mapping[str, set[str]]) -> set[str]:
    found = set(names)
    pending = list(names)
    while pending:
        further = leads_to.get(pending.pop(), set()) - found
        found |= further
        pending += further
    return found


class ChangedPackage:
    """A folder's code with the candidate's changes. Names stand for all the declarations that have them."""

    def __init__(self, before: Mapping[str, _File], after: Mapping[str, _File]) -> None:
        self.files = after
        # A declaration that moves to another file has changed, since that file has other imports.
        old = self._versions(before)
        new = self._versions(after)
        self._new = new.keys() - old.keys()
        changed = {name for _, name, _ in old.keys() ^ new.keys()}
        variables = {each.name for each in new.values() if each.kind == "var"}
        for version in self._new:
            changed.update(variables.intersection(new[version].assigns))
        self._mentions: dict[str, set[str]] = {}
        mentioned_by: dict[str, set[str]] = {}
        for each in new.values():
            self._mentions.setdefault(each.name, set()).update(each.mentions)
            for name in each.mentions:
                mentioned_by.setdefault(name, set()).add(each.name)
        mentioned_by.pop("_", None)
        self._affected = _closure(changed, mentioned_by) - {"_"}
        self._defined = {each.name: each.defined for each in new.values() if each.kind == "type"}

    @staticmethod
    def _versions(files: Mapping[str, _File]) -> dict[tuple[str, str, bytes], Declared]:
        found = {}
        for name, file in files.items():
            for each in file.facts.declarations:
                found[name, each.name, file.written(each)] = each
        return found

    def reached(self, methods: Iterable[Declared]) -> set[str]:
        return _closure({name for each in methods for name in each.mentions}, self._mentions)

    def _underlying(self, name: str) -> str:
        seen = set()
        while name not in seen:
            seen.add(name)
            name = self._defined.get(name, name)
        return name

    def is_interface(self, parameter: Parameter, receiver: Parameter) -> bool:
        # The receiver's type parameters hide the package's types.
        is_hidden = parameter.type in re.findall(r"\w+", receiver.type)
        return not is_hidden and self._underlying(parameter.type) == "interface"

    def _has_shape(self, name: str, signature: Signature) -> bool:
        if not signature.results or compared_parameter(signature) is None:
            return False
        result = self._underlying(signature.results[0].type)
        return bool(_INTEGER.fullmatch(result)) if is_order(name) else result == "bool"

    def suspects(self, file_name: str) -> Iterator[tuple[Declared, Signature]]:
        """The file's comparison methods that are new or changed, or that may reach something changed."""
        file = self.files[file_name]
        for each in file.facts.declarations:
            if each.method and _is_comparison(each.name) and self._has_shape(each.name, each.method):
                is_new = (file_name, each.name, file.written(each)) in self._new
                if is_new or not self._affected.isdisjoint(each.mentions):
                    yield each, each.method


@lru_cache(maxsize=32)
def _has_comparison(texts: tuple[bytes, ...]) -> bool:
    return any(_is_comparison(name.decode()) for text in texts for name in _METHOD_NAME.findall(text))


@lru_cache(maxsize=32)
def _source_mentions(toolbox: Toolbox, texts: tuple[bytes, ...]) -> Sequence[FileMentions]:
    return mentions.find(toolbox, texts)


def _files(texts: Mapping[str, bytes], facts: Sequence[FileMentions]) -> dict[str, _File]:
    return {name: _File(texts[name], each) for name, each in zip(texts, facts, strict=True)}


def changed_packages(
    toolbox: Toolbox, source: Mapping[str, bytes], changes: Changes, files: Mapping[str, FileFacts]
) -> Iterator[tuple[str, ChangedPackage]]:
    """The changed folders that may have a comparison method."""
    changed: dict[str, list[str]] = {}
    for name in sorted(filter(_is_code, changes)):
        changed.setdefault(folder_of(name), []).append(name)
    original: dict[str, dict[str, bytes]] = {folder: {} for folder in changed}
    for name in source:
        if folder_of(name) in changed and _is_code(name):
            original[folder_of(name)][name] = source[name]
    for folder, names in changed.items():
        written = {name: text for name in names if (text := changes[name]) is not None}
        declarations = (each for name in written for each in files[name].declarations)
        declares_one = any(each.kind == "method" and _is_comparison(each.name) for each in declarations)
        texts = tuple(original[folder].values())
        if declares_one or _has_comparison(texts):
            before = _files(original[folder], _source_mentions(toolbox, texts))
            after = {name: file for name, file in before.items() if name not in changes}
            after |= _files(written, mentions.find(toolbox, list(written.values())))
            yield folder, ChangedPackage(before, after)
