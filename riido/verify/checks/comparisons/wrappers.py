"""Write the Go that wraps each suspect method."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from riido.core import files as disk
from riido.core.digests import key
from riido.golang.build.storage.trees import Changes
from riido.golang.facts.mentions import Declared, Signature
from riido.golang.facts.names import TextEdit, edited, unguessable
from riido.golang.facts.source_facts import FileFacts
from riido.golang.modules.go_mod import GoMods
from riido.golang.toolbox import Toolbox
from riido.verify.checks.comparisons.suspects import (
    ChangedPackage,
    changed_packages,
    compared_parameter,
    is_order,
)

USUAL_NAME = "riidostrangers"
_SWITCH = b"package strangers\n\nconst Doubts = %s\n"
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


def _wrapper(
    package: ChangedPackage, method: Declared, signature: Signature, strangers: str, mentioned: str
) -> str:
    real = f"{strangers}_{method.name}"
    index = compared_parameter(signature)
    assert index is not None
    compared = signature.parameters[index]
    parameters = []
    arguments = []
    for position, each in enumerate(signature.parameters):
        parameters.append(f"riido{position} {each.type}")
        arguments.append(f"riido{position}..." if each.type.startswith("...") else f"riido{position}")
    answers = [f"riidoAnswer{position}" for position in range(len(signature.results))]
    results = [f"{answer} {each.type}" for answer, each in zip(answers, signature.results, strict=True)]
    is_interface = package.is_interface(compared, signature.receiver)
    gives_order = is_order(method.name)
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
        is_equal="riidoAnswer0 == 0" if gives_order else "riidoAnswer0",
        not_equal="1" if gives_order else "!riidoAnswer0",
    )


def _instrumented(
    package: ChangedPackage,
    name: str,
    suspects: Sequence[tuple[Declared, Signature]],
    strangers: str,
    module: str,
) -> bytes:
    """The methods keep their lines under new names, and the wrappers follow the file's last line."""
    text, facts = package.files[name]
    imported = f'; import {strangers} "{module}/{strangers}"'
    edits = [TextEdit(facts.clause_end, facts.clause_end, imported.encode())]
    mentioned = f"{strangers}_{key(name)[:16]}"
    reached = " ".join(sorted(package.reached(method for method, _ in suspects)))
    wrappers = [f'const {mentioned} = " {reached} "']
    for method, signature in suspects:
        edits.append(TextEdit(signature.name_offset, signature.name_offset, f"{strangers}_".encode()))
        wrappers.append(_wrapper(package, method, signature, strangers, mentioned))
    return edited(text, edits) + "\n".join(["", *wrappers]).encode()


def _free_name(changes: Changes) -> str:
    """For the added package. Candidates that get the same name share one answer of `go list`."""
    for name, text in changes.items():
        if USUAL_NAME in name.lower() or USUAL_NAME.encode() in (text or b""):
            return USUAL_NAME + unguessable(changes)
    return USUAL_NAME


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
    strangers = _free_name(changes)
    for folder, package in changed_packages(toolbox, source, changes, files):
        suspects = {}
        for name in sorted(package.files):
            if found := list(package.suspects(name)):
                suspects[name] = found
        if not suspects:
            continue
        root = go_mods.root_of(folder)
        module = go_mods.holding(folder).path
        for name, text in disk.read_tree(Path(__file__).with_name("strangers")).items():
            added[f"{root}/{strangers}/{name}".lstrip("/")] = text
        switches.add(f"{root}/{strangers}/doubts.go".lstrip("/"))
        for name, found in suspects.items():
            added[name] = _instrumented(package, name, found, strangers, module)
            for method, signature in found:
                methods.append(Method(name, signature.line, f"{signature.receiver.base}.{method.name}"))
    if not methods:
        return None
    doubting = {**changes, **added, **dict.fromkeys(switches, _SWITCH % b"true")}
    control = {**changes, **added, **dict.fromkeys(switches, _SWITCH % b"false")}
    return Probe(doubting, control, methods)
