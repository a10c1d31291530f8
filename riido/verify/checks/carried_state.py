"""Tell whether a candidate's tests may depend on the tests before them, where the reference's do not.

They may if the two do not use the same state in the same declarations. This reads words and no types, so
it errs towards yes.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from riido.core.digests import key, tree_digest
from riido.golang.build.project import Project
from riido.golang.build.storage.trees import Changes
from riido.golang.facts import mentions
from riido.golang.facts.mentions import Declared
from riido.golang.facts.source_facts import FileFacts, describe_texts
from riido.golang.layout import folder_of, is_built, is_test_file
from riido.verify.candidate.declarations import identity
from riido.verify.candidate_build import CandidateBuild
from riido.verify.prepared_task import PreparedTask

_WORD = re.compile(rb"[\w\x80-\xff]+")
# `name.Method(`, and the builtins that change their first argument.
_MAY_BE_CHANGED = re.compile(rb"\b(\w+)(?:\.\w+)+\(|\b(?:delete|clear|copy|close)\((\w+)")
_MAKERS_OF_CONSTANTS = frozenset(["MustCompile", "Errorf", "errors"])
# Through these, one test leaves files, variables and handlers for the next.
_PACKAGES_WITH_STATE = frozenset(["flag", "os", "syscall", "rand", "log", "slog", "DefaultServeMux"])
# In the place of a word, it says that the declaration is itself a variable.
_IS_VARIABLE = "(variable)"


class Use(NamedTuple):
    """A word in a declaration."""

    folder: str
    declaration: str
    word: str


class _Written(NamedTuple):
    folder: str
    name: str
    kind: str
    text: bytes


def _changing_variables(texts: Iterable[bytes], declarations: Collection[Declared]) -> set[str]:
    changed = {name for each in declarations for name in each.assigns}
    for text in texts:
        changed.update(
            (receiver or argument).decode() for receiver, argument in _MAY_BE_CHANGED.findall(text)
        )
    variables = (each for each in declarations if each.kind == "var")
    return {each.name for each in variables if _MAKERS_OF_CONSTANTS.isdisjoint(each.mentions)} & changed


def _names_with_state(project: Project, folder: str) -> list[str]:
    """The package's variables that change, and the functions and variables that lead to them."""
    names = sorted({name for name in (*project.source, *project.hidden) if folder_of(name) == folder})
    texts = {name: project.text_of(name) or b"" for name in names if is_built(name)}
    files = dict(zip(texts, mentions.find(project.toolbox, list(texts.values())), strict=True))
    everything = [each for file in files.values() for each in file.declarations]
    code = [each for name, file in files.items() if not is_test_file(name) for each in file.declarations]
    found = _changing_variables(texts.values(), everything) & {each.name for each in code}
    found |= _PACKAGES_WITH_STATE
    users = [each for each in code if each.kind in ("func", "var")]
    while more := {each.name for each in users if not found.isdisjoint(each.mentions)} - found:
        found |= more
    return sorted(found - {"_"})


def _declarations(name: str, text: bytes, file: FileFacts) -> Iterator[_Written]:
    for declared in file.declarations:
        yield _Written(
            folder_of(name), identity(declared), declared.kind, text[declared.start : declared.end]
        )


def _uses(declarations: Iterable[_Written]) -> set[Use]:
    found: set[Use] = set()
    for folder, name, kind, text in declarations:
        found.update(Use(folder, name, word.decode(errors="replace")) for word in _WORD.findall(text))
        if kind == "var":
            found.add(Use(folder, name, _IS_VARIABLE))
    return found


def _differences(prepared: PreparedTask, changes: Changes, files: Mapping[str, FileFacts]) -> set[Use]:
    """The uses of state that the changes add to the source, or take from it."""
    project = prepared.project
    before: set[_Written] = set()
    after: set[_Written] = set()
    for name, file in prepared.originals(name for name in changes if name.endswith(".go")).items():
        before.update(_declarations(name, project.source[name], file))
    for name, file in files.items():
        after.update(_declarations(name, changes[name] or b"", file))
    differing = _uses(before - after) ^ _uses(after - before)
    state = {}
    for folder in {use.folder for use in differing}:
        find = partial(_names_with_state, project, folder)
        state[folder] = set(project.recall_or_make(key("state", folder), list[str], find))
    return {use for use in differing if use.word == _IS_VARIABLE or use.word in state[use.folder]}


def _of_reference(prepared: PreparedTask) -> set[Use]:
    changes = prepared.reference.taken
    texts = {name: text for name, text in changes.items() if text and name.endswith(".go")}

    def find() -> list[Use]:
        return sorted(_differences(prepared, changes, describe_texts(prepared.project.toolbox, texts)))

    name = key("uses of state", tree_digest({name: text or b"" for name, text in changes.items()}))
    return set(prepared.project.recall_or_make(name, list[Use], find))


def is_possible(build: CandidateBuild) -> bool:
    return _differences(build.prepared, build.changes, build.files) != _of_reference(build.prepared)
