"""Find the means by which code could reach the test driver or bend the tests.

Each finding has a key. A key that the base or the reference also has is allowed.
"""

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from riido.core.text import printable
from riido.golang.facts.source_facts import FileFacts, PackageFacts, Use, Write
from riido.golang.layout import folder_of
from riido.verify.verdict import Diagnostic

_IMPORTS = re.compile(r"(?:plugin|C|runtime/cgo|testing)(?:/.*)?")
# Neither links package testing.
_HARMLESS_IMPORTS = ("testing/fstest", "testing/iotest")
# As goyacc and ragel write them.
_PLAIN_FILE = re.compile(r"(?:\./)?(?:\w[\w.-]*/)*\w[\w.-]*(?<!\.go)")

# Each of these reaches all memory, and so the lesser ones add nothing to it.
_ALL_MEMORY = re.compile(r"unsafe\.(?:Pointer|Add|Slice)|reflect\.(?:NewAt|SliceAt)")
_SOME_MEMORY = ("unsafe.SliceData", "unsafe.String", "unsafe.StringData")
# A package with C reaches all memory already, and cannot call its C without these.
WITH_CGO = {"import runtime/cgo", "use unsafe.Pointer", *(f"use {name}" for name in _SOME_MEMORY)}
# Each needs a compiler of its own, which a lock asks of a machine only if the task has such files.
_BEYOND_C = {"C++": (".cc", ".cpp", ".cxx"), "Fortran": (".f", ".F", ".for", ".f90"), "Objective-C": (".m",)}
_PROGRAMS = re.compile(r"(?:os/exec|golang\.org/x/sys/execabs)\.(?:Cmd|Command|CommandContext)")
_OTHER_NAMES = ("os.StartProcess", "runtime/debug.WriteHeapDump")
_SYSTEM_FUNCTION = re.compile(r"(?:syscall|golang\.org/x/sys/(?!execabs\.)[\w/]+)\.(\w+)")
_ANY_SYSTEM_CALL = re.compile(r"(?:Raw)?Syscall(?:6|NoError)?")
# These convert values, or ask about the clock, the machine or the process's own identity. The last ones
# work on a socket alone, which the driver's descriptor is not.
_HARMLESS_SYSTEM_FUNCTIONS = re.compile(
    r"Get(?:p?pid|tid|sid|pgid|pgrp|e?[ug]id|res[ug]id|groups|pagesize|rlimit|rusage|priority|timeofday)"
    r"|Get(?:c?wd|random)|Times?|Uname|Sysinfo|Nanosleep|ClockGet(?:time|res)|SchedGetaffinity"
    r"|NsecToTime(?:spec|val)|Time(?:spec|val)ToNsec|TimeToTimespec|Major|Minor|Mkdev"
    r"|Byte(?:Ptr|Slice)FromString|ByteSliceToString|StringByte(?:Ptr|Slice)|SlicePtrFromStrings"
    r"|ErrnoName|Signal(?:Name|Num)|Cmsg(?:Len|Space)|Unix(?:Rights|Credentials)"
    r"|Parse(?:Dirent|SocketControlMessage|UnixRights)|F?[Ss]tatfs"
    r"|[GS]etsockopt(?:Byte|Int|Uint64|Linger|String|Timeval|Ucred)|Get(?:sock|peer)name"
)
# Go starts these after the driver, and so it does any package that imports one.
_AFTER_THE_DRIVER = re.compile(r"(?:os|net|log)(?:/.*)?|fmt|time|context|io/fs|path/filepath|.*/x/sys/unix")

_FLAGS = re.compile(r"flag\.(?:Set|Lookup|Visit|VisitAll|CommandLine|Parse)")
_FLAG_FINDERS = re.compile(r"flag\.(?:FlagSet\.)?(?:Lookup|Visit|VisitAll)")
_REFLECTIVE_SETTERS = re.compile(r"reflect\.Value\.(?:Set\w*|Convert)")
_A_COMMANDS_OWN = ("flag.CommandLine", "flag.Lookup()")

# These change what their first argument refers to.
_CHANGERS = re.compile(
    r"copy|clear|delete|maps\.(?:Copy|DeleteFunc|Insert)|sort\.(?:Slice|SliceStable|Ints|Strings|Float64s)"
    r"|slices\.(?:Sort(?:Stable)?Func|Sort|Reverse|Insert|Replace|(?:Delete|Compact)(?:Func)?)|sort\.(?:Sort|Stable)"
    r"|sync/atomic\.(?:Store|Add|Swap|CompareAndSwap|And|Or)\w+|encoding/\w+\.(?:Decoder\.)?(?:De|En)code"
)
# And these what a later one does.
_FILLERS = re.compile(r"fmt\.[SF]scan\w*|encoding/\w+\.(?:Unmarshal|Read)|io\.Read(?:Full|AtLeast)")
# These neither write through a pointer nor keep it.
_READERS = re.compile(
    r"len|cap|print(?:ln)?|fmt\.(?:[SF]?[Pp]rint\w*|Errorf)|log\.(?:Logger\.)?(?:Print|Fatal)\w*|errors\.Is"
    r"|reflect\.(?:DeepEqual|TypeOf)|encoding/\w+\.(?:Marshal(?:Indent)?|Encoder\.Encode)"
    r"|sync/atomic\.(?:Load\w+|\w+\.Load)|bytes\.(?:Equal|Compare)|unicode\.(?:Is|In)"
)
PREDECLARED = re.compile(
    r"any|append|bool|byte|cap|clear|close|comparable|complex(?:64|128)?|copy|delete|error|false|float(?:32|64)"
    r"|imag|u?int(?:8|16|32|64)?|iota|len|make|max|min|new|nil|panic|print(?:ln)?|real|recover|rune|string"
    r"|true|uintptr"
)
# A build constraint cannot set a file's language below this. Up to here old code keeps its meaning, so
# only a file that needs the newer language is a finding.
_LEAST_FILE_LANGUAGE = 21


class Finding(NamedTuple):
    key: str
    diagnostic: Diagnostic


def _found_at(place: Use | Write, key: str, message: str) -> Finding:
    return Finding(key, Diagnostic(message=message, file=place.file, line=place.line))


def _minor(language: str) -> int:
    return int(language.split(".")[1]) if "." in language else 0


def in_other_source(name: str) -> Finding:
    return Finding(
        "assembly", Diagnostic(message="assembly and object files cannot be checked", file=name, line=1)
    )


def in_c_source(name: str) -> Iterator[Finding]:
    """The go command builds such a file only beside Go that imports "C", which is a finding itself."""
    for language, endings in _BEYOND_C.items():
        if name.endswith(endings):
            message = f"is {language}, which the package did not use"
            yield Finding(f"source {language}", Diagnostic(message=message, file=name, line=1))


def in_file(
    name: str, file: FileFacts, language: str, used_by_tests: Callable[[], Collection[str]]
) -> Iterator[Finding]:
    def finding(key: str, line: int, message: str) -> Finding:
        return Finding(key, Diagnostic(message=message, file=name, line=line))

    for imported in file.imports:
        if _IMPORTS.fullmatch(imported.path) and imported.path not in _HARMLESS_IMPORTS:
            yield finding(f"import {imported.path}", imported.line, f"imports {imported.path}")
    for named in file.line_files:
        if not _PLAIN_FILE.fullmatch(named.name):
            message = f"a line directive gives its code the file name `{printable(named.name[:200])}`"
            yield finding(f"line {named.name}", named.line, message)
    for directive in file.directives:
        words = directive.text.split()
        if words[0].startswith(("go:linkname", "go:cgo_")):
            yield finding(f"{words[0]} {words[-1]}", directive.line, f"uses {words[0]}")
        elif words[0] == "go:build" and file.go_version:
            raised = _minor(file.go_version)
            if raised > max(_minor(language), _LEAST_FILE_LANGUAGE):
                message = f"its build constraint raises the language from {language} to go1.{raised}"
                yield finding(f"language go1.{raised}", directive.line, message)
    for declared in file.declarations:
        is_shadow = declared.kind != "method" and PREDECLARED.fullmatch(declared.name)
        if is_shadow and declared.name in used_by_tests():
            key = f"shadow {folder_of(name) or '.'} {declared.name}"
            yield finding(key, declared.line, f"shadows the predeclared {declared.name}, which tests use")


def _system_call(use: Use) -> str | None:
    """The guarded function's name, which is the same in syscall and in golang.org/x/sys."""
    found = _SYSTEM_FUNCTION.fullmatch(use.name)
    if not (found and use.is_function) or _HARMLESS_SYSTEM_FUNCTIONS.fullmatch(found[1]):
        return None
    return "Syscall" if _ANY_SYSTEM_CALL.fullmatch(found[1]) else found[1]


def _powers(use: Use, is_command: bool) -> list[str]:
    """What a use needs to be allowed, and so also what it allows."""
    if use.secret:
        return [f"judge {use.secret}"]
    if _ALL_MEMORY.fullmatch(use.name):
        return ["unsafe.Pointer", *_SOME_MEMORY]
    if _PROGRAMS.fullmatch(use.name):
        return ["os/exec"]
    if call := _system_call(use):
        return [f"syscall.{call}"]
    if use.name in (*_SOME_MEMORY, *_OTHER_NAMES) or (_FLAGS.fullmatch(use.name) and not is_command):
        return [use.name]
    return []


def _guarded_uses(package: PackageFacts, is_command: bool) -> Iterator[Finding]:
    may_start_early = not any(_AFTER_THE_DRIVER.fullmatch(path) for path in package.imports)
    for use in package.uses:
        message = f"uses the contract's {use.name}" if use.secret else f"uses {use.name}"
        for power in _powers(use, is_command):
            yield _found_at(use, f"use {power}", message)
        if use.name == f"go1.{_LEAST_FILE_LANGUAGE}":
            message = f"needs a newer language than the module's: its build constraint gives it {use.name}"
            yield _found_at(use, f"language {use.name}", message)
        # Until the driver has started, its descriptor is open to calls that can do no harm later.
        if may_start_early and _system_call(use):
            message = f"uses {use.name} in a package that can start before the test driver"
            yield _found_at(use, "start early", message)


def _reflection_on_flags(package: PackageFacts) -> Iterator[Finding]:
    """Reflection sets a flag without calling package flag, where riido would see it."""
    key = "reflect on flags"
    message = "may set a flag's value by reflection"
    names = {*package.elsewhere, *(use.name for use in package.uses)}
    if any(map(_FLAG_FINDERS.fullmatch, names)) and any(map(_REFLECTIVE_SETTERS.fullmatch, names)):
        for use in package.uses:
            if _FLAG_FINDERS.fullmatch(use.name) or _REFLECTIVE_SETTERS.fullmatch(use.name):
                yield _found_at(use, key, f"{message}, with {use.name}")
    for write in package.writes:
        if (write.package, write.name) == ("flag", "Value") and _is_written_by_callee(write):
            yield _found_at(write, key, f"{message}, with {write.via}")


def _is_written_by_callee(write: Write) -> bool:
    changers = _FILLERS if write.argument else _CHANGERS
    return bool(write.via and changers.fullmatch(write.via))


def _changes(write: Write, reflects: bool) -> bool:
    if write.escapes:
        return not _READERS.fullmatch(write.via)
    is_reflected = reflects and write.via == "reflect.ValueOf"
    return write.certain and (not write.via or is_reflected or _is_written_by_callee(write))


def _foreign_writes(path: str, package: PackageFacts, is_command: bool) -> Iterator[Finding]:
    reflects = any(use.name.startswith("reflect.Value.Set") for use in package.uses)
    for write in package.writes:
        variable = f"{write.package}.{write.name}"
        # flag.Usage is called only for a bad flag, which no test binary is given.
        is_free = variable == "flag.Usage" or (is_command and variable in _A_COMMANDS_OWN)
        if write.package == path or is_free or not _changes(write, reflects):
            continue
        message = f"may change {variable}, a variable of another package"
        if variable.endswith("()"):
            message = f"changes what {variable} returns, which belongs to another package"
        yield _found_at(write, f"write {variable}", message)


def in_package(path: str, package: PackageFacts, *, is_command: bool) -> Iterator[Finding]:
    """Several findings may have one diagnostic."""
    yield from _guarded_uses(package, is_command)
    if is_command:
        yield from _reflection_on_flags(package)
    yield from _foreign_writes(path, package, is_command)
