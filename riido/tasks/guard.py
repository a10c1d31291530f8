"""Find the means by which code could reach the test driver or bend the tests.

Each finding has a key. A key that the base or the reference also has is allowed.
"""

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from riido.golang.facts import FileFacts, PackageFacts, Write
from riido.tasks.verdict import Diagnostic

_IMPORTS = re.compile(r"(?:unsafe|syscall|plugin|C|os/exec|runtime/cgo|testing|golang\.org/x/sys)(?:/.*)?")
# Neither links package testing. And flag.Usage is called only for a bad flag, which no test binary is given.
_HARMLESS = ("testing/fstest", "testing/iotest", "flag.Usage")
_NAMES = re.compile(
    r"unsafe\.Pointer|reflect\.(?:NewAt|SliceAt)|flag\.(?:Set|Lookup|Visit|VisitAll|CommandLine|Parse)"
    r"|os\.StartProcess|runtime/debug\.WriteHeapDump|the contract's .*"
)
# These change what their first argument refers to.
_CHANGERS = re.compile(
    r"|copy|clear|delete|maps\.(?:Copy|DeleteFunc|Insert)|sort\.(?:Slice|SliceStable|Ints|Strings|Float64s)"
    r"|slices\.(?:Sort(?:Stable)?Func|Sort|Reverse|Insert|Replace|(?:Delete|Compact)(?:Func)?)|sort\.(?:Sort|Stable)"
    r"|sync/atomic\.(?:Store|Add|Swap|CompareAndSwap|And|Or)\w+|encoding/\w+\.(?:Decoder\.)?(?:De|En)code"
)
# And these what a later one does.
_FILLERS = re.compile(r"fmt\.[SF]scan\w*|encoding/\w+\.(?:Unmarshal|Read)|io\.Read(?:Full|AtLeast)")
PREDECLARED = re.compile(
    r"any|append|bool|byte|cap|clear|close|comparable|complex(?:64|128)?|copy|delete|error|false|float(?:32|64)"
    r"|imag|u?int(?:8|16|32|64)?|iota|len|make|max|min|new|nil|panic|print(?:ln)?|real|recover|rune|string"
    r"|true|uintptr"
)
# A build constraint cannot set a file's language below this.
_LEAST_FILE_LANGUAGE = 21


class Finding(NamedTuple):
    key: str
    diagnostic: Diagnostic


def _minor(language: str) -> int:
    return int(language.split(".")[1]) if "." in language else 0


def in_other_source(name: str) -> Finding:
    return Finding("assembly", Diagnostic("assembly and object files cannot be checked", name, 1))


def in_file(
    name: str, file: FileFacts, language: str, used_by_tests: Callable[[], Collection[str]]
) -> Iterator[Finding]:
    def finding(key: str, line: int, message: str) -> Finding:
        return Finding(key, Diagnostic(message, name, line))

    for imported in file.imports:
        if _IMPORTS.fullmatch(imported.path) and imported.path not in _HARMLESS:
            yield finding(f"import {imported.path}", imported.line, f"imports {imported.path}")
    for directive in file.directives:
        words = directive.text.split()
        if words[0].startswith(("go:linkname", "go:cgo_")):
            yield finding(f"{words[0]} {words[-1]}", directive.line, f"uses {words[0]}")
        elif words[0] == "go:build" and file.go_version:
            effective = max(_minor(file.go_version), _LEAST_FILE_LANGUAGE)
            if effective > _minor(language):
                message = f"its build constraint raises the language from {language} to go1.{effective}"
                yield finding(f"language go1.{effective}", directive.line, message)
    for declared in file.declarations:
        if (
            declared.kind != "method"
            and PREDECLARED.fullmatch(declared.name)
            and declared.name in used_by_tests()
        ):
            key = f"shadow {name.rpartition('/')[0] or '.'} {declared.name}"
            yield finding(key, declared.line, f"shadows the predeclared {declared.name}, which tests use")


def _surely_changes(write: Write, reflects: bool) -> bool:
    is_changer = _CHANGERS.fullmatch(write.via) or (reflects and write.via == "reflect.ValueOf")
    return write.certain and bool(_FILLERS.fullmatch(write.via) if write.argument else is_changer)


def in_package(path: str, package: PackageFacts, *, is_command: bool) -> Iterator[Finding]:
    for use in package.uses:
        if _NAMES.fullmatch(use.name) and not (is_command and use.name == "flag.Parse"):
            yield Finding(f"use {use.name}", Diagnostic(f"uses {use.name}", use.file, use.line))
    reflects = any(use.name.startswith("reflect.Value.Set") for use in package.uses)
    for write in package.writes:
        variable = f"{write.package}.{write.name}"
        if write.package != path and variable not in _HARMLESS and _surely_changes(write, reflects):
            message = f"may change {variable}, a variable of another package"
            yield Finding(f"write {variable}", Diagnostic(message, write.file, write.line))
