"""Expose a comparison method that holds for everything, where the tests compare through it.

Each method that a candidate may have changed gets a wrapper. The wrapper gives the real answer, unless
that is "equal" and the method says the same of strangers (`strangers/`): then it says "not equal".
So the tests still pass, unless they depend on such an answer.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from riido.core import files as disk
from riido.core.digests import key
from riido.golang.build.project import Changes
from riido.golang.facts import mentions
from riido.golang.facts.mentions import Declared, FileMentions, Parameter, Signature
from riido.golang.facts.names import Edit, edited, unguessable
from riido.golang.facts.source_facts import FileFacts
from riido.golang.layout import folder_of, is_built, is_test, module_root
from riido.golang.modules.go_mod import GoMods
from riido.golang.toolbox import Toolbox

_EQUALITY = re.compile(
    r"Is|As|(?i:(?:is)?(?:deep|approx|almost|nearly)?(?:eq|equals?|equiv|equivalent|identical|same)(?:to|as)?)"
    r"|[Ee]quals?(?!\w*(?:Or|Not|Less|Greater))[A-Z0-9]\w*"
)
_ORDER = re.compile(r"(?i:(?:compare|cmp)(?:to|with)?)")
_INTEGER = re.compile(r"u?int(?:8|16|32|64)?")
# Only spares a request where the source has no such method. The parser finds the candidate's.
_METHOD_NAME = re.compile(rb"\nfunc\s*\([^()]*\)\s*(\w+)")

_WRAPPER = """
var {state} = {strangers}.Method{{Name: "{name}", Mentions: {mentioned}, IgnoresArgument: {ignores}}}

func (riidoSelf {receiver}) {name}({parameters}) ({results}) {{
	{answers} = riidoSelf.{real}({arguments})
	var riidoPointer *{compared_type}
	var riidoOutsider {outsider}
	if {is_equal} && {state}.HoldsForAll(riidoPointer, {compared}, riidoOutsider,
		func(riidoStranger interface{{}}) {strangers}.Answer {{
			{compared} := *riidoStranger.(*{compared_type})
			{first_answer} := riidoSelf.{real}({arguments})
			return {strangers}.Answer({is_equal})
		}}) && {strangers}.Doubts {{
		riidoAnswer0 = {not_equal}
	}}
	return
}}
"""


class Method(NamedTuple):
    file: str
    line: int
    # Such as `Version.Equal`.
    name: str


class Probe(NamedTuple):
    # The candidate's changes, with the wrappers.
    changes: Changes
    # The same, but the wrappers only ask about strangers, and always give the real answer.
    control: Changes
    methods: list[Method]


class _File(NamedTuple):
    text: bytes
    facts: FileMentions

    def written(self, declared: Declared) -> bytes:
        """Without its spaces, unless some may be in a literal, so that gofmt changes no declaration."""
        text = self.text[declared.start : declared.end]
        return text if re.search(rb"[\"'`]", text) else text.translate(None, b" \t")


def _is_comparison(name: str) -> bool:
    return bool(_EQUALITY.fullmatch(name) or _ORDER.fullmatch(name))


def _is_code(name: str) -> bool:
    return is_built(name) and not is_test(name)


def _compared(signature: Signature) -> int | None:
    """The index of the parameter that the method compares, as opposed to a context or a tolerance."""
    fixed = [each for each in signature.parameters if not each.type.startswith("...")]
    for index, each in enumerate(fixed):
        if each.base == signature.receiver.base:
            return index
    if len(fixed) == 1 or (len(fixed) == 2 and fixed[0].type == fixed[1].type):
        return len(fixed) - 1
    return None


def _closure(names: set[str], leads_to: Mapping[str, set[str]]) -> set[str]:
    found, pending = set(names), list(names)
    while pending:
        further = leads_to.get(pending.pop(), set()) - found
        found |= further
        pending += further
    return found


class _Package:
    """A folder's code with the candidate's changes. Names stand for all the declarations that have them."""

    def __init__(self, before: Mapping[str, _File], after: Mapping[str, _File]) -> None:
        self.files = after
        # A declaration that moves to another file has changed, since that file has other imports.
        old, new = self._versions(before), self._versions(after)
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
        if not signature.results or _compared(signature) is None:
            return False
        result = self._underlying(signature.results[0].type)
        return bool(_INTEGER.fullmatch(result)) if _ORDER.fullmatch(name) else result == "bool"

    def suspects(self, file_name: str) -> Iterator[tuple[Declared, Signature]]:
        """The file's comparison methods that are new or changed, or that may reach something changed."""
        file = self.files[file_name]
        for each in file.facts.declarations:
            if each.method and _is_comparison(each.name) and self._has_shape(each.name, each.method):
                is_new = (file_name, each.name, file.written(each)) in self._new
                if is_new or not self._affected.isdisjoint(each.mentions):
                    yield each, each.method


def _wrapper(
    package: _Package, method: Declared, signature: Signature, strangers: str, mentioned: str
) -> str:
    real = f"{strangers}_{method.name}"
    index = _compared(signature)
    assert index is not None
    compared = signature.parameters[index]
    parameters, arguments = [], []
    for position, each in enumerate(signature.parameters):
        parameters.append(f"riido{position} {each.type}")
        arguments.append(f"riido{position}..." if each.type.startswith("...") else f"riido{position}")
    answers = [f"riidoAnswer{position}" for position in range(len(signature.results))]
    results = [f"{answer} {each.type}" for answer, each in zip(answers, signature.results, strict=True)]
    is_interface = package.is_interface(compared, signature.receiver)
    is_order = _ORDER.fullmatch(method.name)
    is_ignored = compared.name == "_" or compared.name not in method.mentions
    return _WRAPPER.format(
        strangers=strangers,
        state=f"{real}_{signature.receiver.base}",
        name=method.name,
        real=real,
        mentioned=mentioned,
        # The package may have declared `true` and `false` again.
        ignores="0 == 0" if is_ignored else "0 != 0",
        receiver=signature.receiver.type,
        parameters=", ".join(parameters),
        arguments=", ".join(arguments),
        results=", ".join(results),
        answers=", ".join(answers),
        first_answer=", ".join([answers[0], *("_" for _ in answers[1:])]),
        compared=f"riido{index}",
        compared_type=compared.type,
        outsider=f"struct{{ {compared.type} }}" if is_interface else "interface{}",
        is_equal="riidoAnswer0 == 0" if is_order else "riidoAnswer0",
        not_equal="1" if is_order else "!riidoAnswer0",
    )


def _instrumented(
    package: _Package, name: str, suspects: Sequence[tuple[Declared, Signature]], strangers: str, module: str
) -> bytes:
    """The methods keep their lines under new names, and the wrappers follow the file's last line."""
    text, facts = package.files[name]
    imported = f'; import {strangers} "{module}/{strangers}"'
    edits = [Edit(facts.clause_end, facts.clause_end, imported.encode())]
    mentioned = f"{strangers}_{key(name)[:16]}"
    reached = " ".join(sorted(package.reached(method for method, _ in suspects)))
    wrappers = [f'const {mentioned} = " {reached} "']
    for method, signature in suspects:
        edits.append(Edit(signature.name_offset, signature.name_offset, f"{strangers}_".encode()))
        wrappers.append(_wrapper(package, method, signature, strangers, mentioned))
    return edited(text, edits) + "\n".join(["", *wrappers]).encode()


@lru_cache(maxsize=32)
def _has_comparison(texts: tuple[bytes, ...]) -> bool:
    return any(_is_comparison(name.decode()) for text in texts for name in _METHOD_NAME.findall(text))


@lru_cache(maxsize=32)
def _source_mentions(toolbox: Toolbox, texts: tuple[bytes, ...]) -> Sequence[FileMentions]:
    return mentions.find(toolbox, texts)


def _files(texts: Mapping[str, bytes], facts: Sequence[FileMentions]) -> dict[str, _File]:
    return {name: _File(texts[name], each) for name, each in zip(texts, facts, strict=True)}


def _packages(
    toolbox: Toolbox, source: Mapping[str, bytes], changes: Changes, files: Mapping[str, FileFacts]
) -> Iterator[tuple[str, _Package]]:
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
            yield folder, _Package(before, after)


def probe(
    toolbox: Toolbox,
    go_mods: GoMods,
    source: Mapping[str, bytes],
    changes: Changes,
    files: Mapping[str, FileFacts],
) -> Probe | None:
    """None if the candidate bears on no comparison method. `files` describes its changed Go files."""
    added: dict[str, bytes | None] = {}
    switches = set()
    methods = []
    strangers = "riido" + unguessable(changes)
    for folder, package in _packages(toolbox, source, changes, files):
        suspects = {name: found for name in sorted(package.files) if (found := list(package.suspects(name)))}
        if not suspects:
            continue
        root, module = module_root(source, folder), go_mods.holding(folder).path
        for name, text in disk.read_tree(Path(__file__).with_name("strangers")).items():
            added[f"{root}/{strangers}/{name}".lstrip("/")] = text
        switches.add(f"{root}/{strangers}/doubts.go".lstrip("/"))
        for name, found in suspects.items():
            added[name] = _instrumented(package, name, found, strangers, module)
            for method, signature in found:
                methods.append(Method(name, signature.line, f"{signature.receiver.base}.{method.name}"))
    if not methods:
        return None
    doubting, control = (
        {**changes, **added, **dict.fromkeys(switches, b"package strangers\n\nconst Doubts = %s\n" % value)}
        for value in (b"true", b"false")
    )
    return Probe(doubting, control, methods)
