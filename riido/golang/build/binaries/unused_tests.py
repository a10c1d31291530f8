"""Find the test functions that will not run, and give them the name `_`.

Go checks the types of a function with that name, and generates no code for it. So the same faults
fail the build, and every line and column stays where it was.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from riido.core.digests import key
from riido.golang.build.binaries import testmain
from riido.golang.build.plan import Binary, CompilePlan
from riido.golang.build.project import Project
from riido.golang.facts.source_facts import FileFacts, FileRequest, describe_files
from riido.golang.layout import folder_of, is_test_file

# These patterns only ever keep a function. Go's parser says where the functions are.
_NAME = re.compile(rb"(?:Test|Benchmark|Fuzz|Example)[\w\x80-\xff]*")
_COMMENT_LINE = re.compile(rb"\n[ \t]*// .*")
# A binary that is started again, or sets these flags, may run any of its tests.
_OWN_BINARY = re.compile(rb"os\.Executable|/proc/self/exe")
_PASSES_ARGUMENTS = re.compile(
    rb"exec\.|(?:Command|CommandContext|Exec|StartProcess|flag\.Set|flag\.Lookup)\(|os\.Args ="
)
_CHOOSES_TESTS = re.compile(rb'test\.(?<=[-"]test\.)(?:run|bench|fuzz|list)\b')


class Function(NamedTuple):
    """One that only the test main refers to."""

    name: str
    file: str
    # Where its name is, and how long the whole function is, in bytes.
    offset: int
    size: int


Unused = frozenset[Function]


@dataclass
class Removable:
    """The functions that one test binary can do without."""

    functions: list[Function]
    # If one of these runs, the binary needs all of its functions.
    restarting: list[str]


def names_in(text: bytes) -> list[str]:
    """The words that could be a test function's name, apart from those on lines of comment."""
    return [name.decode(errors="replace") for name in _NAME.findall(_COMMENT_LINE.sub(b"", text))]


def _restarts(text: bytes) -> bool:
    if b"os.Args[0]" in text or _CHOOSES_TESTS.search(text):
        return bool(_PASSES_ARGUMENTS.search(text) or _OWN_BINARY.search(text))
    return bool(_OWN_BINARY.search(text))


def _functions(file: str, text: bytes, facts: FileFacts, listed: Collection[str]) -> Iterable[Function]:
    for declared in facts.declarations:
        is_test = declared.name in listed or declared.name.startswith("Example")
        if is_test and text.startswith(f"func {declared.name}(".encode(), declared.start):
            yield Function(declared.name, file, declared.start + len("func "), declared.end - declared.start)


def _find(project: Project, binary: Binary, tests: Mapping[str, str], others: Collection[str]) -> Removable:
    """`tests` says where the tools see each test file, and `others` are the binary's other files."""
    if any(_CHOOSES_TESTS.search(project.text_of(name) or b"") for name in others):
        return Removable([], [])
    listed = testmain.functions(binary.main)
    described = describe_files(project.toolbox, [FileRequest(place) for place in tests.values()])
    functions = []
    restarting = []
    # A function's own declaration is its first mention.
    mentions: Counter[str] = Counter()
    folders = set(map(folder_of, tests))
    for name in others:
        if folder_of(name) in folders:
            mentions.update(names_in(project.text_of(name) or b""))
    for file, facts in zip(tests, described, strict=True):
        text = project.text_of(file) or b""
        between = []
        position = 0
        for function in _functions(file, text, facts, listed):
            between.append(text[position : function.offset])
            position = function.offset - len("func ") + function.size
            body = text[function.offset : position]
            # Many a test starts its messages with its own name.
            mentions.update(names_in(body.replace(f'"{function.name}'.encode(), b'"')))
            functions.append(function)
            if _restarts(body):
                restarting.append(function.name)
        rest = b"\n".join([*between, text[position:]])
        if _restarts(rest):
            return Removable([], [])
        mentions.update(names_in(rest))
    return Removable([each for each in functions if mentions[each.name] == 1], restarting)


def removable(project: Project, plan: CompilePlan, binary: Binary) -> Removable:
    """It reads the task's own files, and none of a candidate's."""
    tests = {}
    others = []
    digests = []
    for unit in plan.units_of(binary):
        for name in map(unit.named, unit.files):
            real = project.real_name(name)
            layer = project.hidden if real in project.hidden else project.visible_layer(real)
            if real not in layer:
                continue
            digests += [name, layer.digests[real]]
            if is_test_file(name):
                tests[name] = f"{project.toolbox.inside(layer.folder)}/{real}"
            else:
                others.append(name)
    name = key("removable", binary.main, *digests)
    return project.answers.recall_or_make(name, Removable, partial(_find, project, binary, tests, others))


def unused(found: Removable, running: Collection[str], mentioned: Collection[str]) -> Unused:
    """`mentioned` are the names in a candidate's files, with which a test's own could clash."""
    functions = frozenset(
        each for each in found.functions if each.name not in running and each.name not in mentioned
    )
    removed = {each.name for each in functions}
    return functions if removed.issuperset(found.restarting) else frozenset()


def blanked(text: bytes, functions: Iterable[Function]) -> bytes:
    edited = bytearray(text)
    for function in functions:
        length = len(function.name.encode())
        edited[function.offset : function.offset + length] = b"_".ljust(length)
    return bytes(edited)
