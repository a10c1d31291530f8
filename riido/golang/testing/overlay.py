"""Lay riido's test driver (the files in `driver/`) over Go's library. No line of the library moves."""

import re
from collections.abc import Mapping
from functools import cache as remembered
from pathlib import Path

from riido.core.errors import Unavailable
from riido.core.records.circumstance import host_platform
from riido.golang.command import GOROOT
from riido.golang.toolchain.releases import Toolchain

# Where in the library each of the driver's files goes.
_ADDED = {
    "channel": "internal/riido/channel.go",
    "folders": "internal/riido/folders.go",
    "outside": "internal/riido/outside.go",
    "proc": "internal/riido/proc.go",
    "signals": "internal/riido/signals.go",
    "stack": "internal/riido/stack.go",
    "walks": "internal/riido/walks.go",
    "watch": "internal/riido/watch.go",
    "hook": "internal/riido/hook/hook.go",
    "maps": "internal/runtime/maps/riido.go",
    "os": "os/riido.go",
    "testing": "testing/riido.go",
}
# The functions that driver/os.go.txt and driver/testing.go.txt wrap, by the file that declares each.
_WRAPPED = {
    "os/executable_procfs.go": ("executable",),
    "os/file_unix.go": ("openFileNolog", "readlink"),
    "os/sys_linux.go": ("hostname",),
    "testing/testing.go": (
        "(t *T) report",
        "(m *M) Run",
        "(c *common) Fail",
        "MainStart",
        "RunTests",
        "(m *M) startAlarm",
        "(m *M) stopAlarm",
    ),
    "testing/fuzz.go": ("(f *F) report",),
    "testing/match.go": ("(m *matcher) fullName",),
    "testing/example.go": ("(eg *InternalExample) processRunResult",),
}
_REPLACED = {
    "testing/testing.go": {"\ntype common struct {": "\ntype common struct { riidoIsInner bool"},
    # With these, driver/maps.go.txt chooses the order in which a map is walked.
    "internal/runtime/maps/table.go": {
        "it.clearSeq = m.clearSeq": "it.clearSeq = m.clearSeq; it.riidoOrder()",
        "k := uintptr(it.entryIdx+it.entryOffset)": "k := it.riidoSlot()",
    },
}
_FILES_AT = {
    "openat": "hook.File(hook.Opening({2}), {0}, {1})",
    "unlinkat": "hook.File(hook.Remove, {0}, {1})",
    "Renameat": "hook.File(hook.Remove, {0}, {1}); hook.File(hook.Remove, {2}, {3})",
}
_DIAL = (
    "switch to := {1}.(type) {{ "
    "case *SockaddrInet4: hook.Dial(to.Addr[0] == 127 || to.Addr[0] == 0); "
    "case *SockaddrInet6: hook.Dial(to.Addr[0] == 0) }}"
)
_FLAG_KINDS = (
    "b *bool",
    "i *int",
    "i *int64",
    "i *uint",
    "i *uint64",
    "s *string",
    "f *float64",
    "d *duration",
)
# What each of these functions does first. A number stands for its parameter of that position.
_HOOKED = {
    f"syscall/zsyscall_{host_platform().replace('-', '_')}.go": {
        **_FILES_AT,
        "fchmodat": "hook.File(hook.Write, {0}, {1})",
        "Fchmod": 'hook.File(hook.Write, {0}, "")',
        "Truncate": "hook.File(hook.Write, hook.WorkingFolder, {0})",
        "fstatat": "hook.File(hook.Look, {0}, {1})",
        "Getcwd": 'hook.File(hook.Look, hook.WorkingFolder, "")',
        "Chdir": "hook.File(hook.Enter, hook.WorkingFolder, {0})",
        "Fchdir": 'hook.File(hook.Enter, {0}, "")',
    },
    "internal/syscall/unix/at.go": {name.capitalize(): call for name, call in _FILES_AT.items()},
    "syscall/exec_unix.go": {"forkExec": "hook.Program({0}, {1})", "Exec": "hook.Program({0}, {1})"},
    "syscall/syscall_unix.go": {"Connect": _DIAL},
    # A name server that the tests did not choose is on port 53.
    "net/dnsclient_unix.go": {"(r *Resolver) exchange": 'hook.Dial({1}[max(len({1})-3, 0):] != ":53")'},
    "syscall/env_unix.go": {
        "Getenv": "hook.Variable(hook.Read, {0})",
        "Environ": 'hook.Variable(hook.Read, "")',
        "Setenv": "hook.Variable(hook.Write, {0})",
        "Unsetenv": "hook.Variable(hook.Write, {0})",
        "Clearenv": 'hook.Variable(hook.Write, "")',
    },
    "flag/flag.go": {
        "(f *FlagSet) Var": "if f == CommandLine {{ hook.FlagDefined({1}, {0}) }}",
        **{f"({kind}Value) Set": f"hook.FlagSet({kind[0]}, {{0}})" for kind in _FLAG_KINDS},
    },
    # Its order is that of random hashes, whatever its size.
    "sync/map.go": {"(m *Map) Range": "hook.Walk(2, false)"},
}


class _Misfit(Exception):
    """The library's source lacks something that the driver changes."""


def _replace(text: str, old: str, new: str) -> str:
    if text.count(old) != 1:
        raise _Misfit(old.strip())
    return text.replace(old, new)


def _wrap(text: str, function: str) -> str:
    """Rename `report` to `riidoReport`, so that the driver can declare `report` around it."""
    name = function.rpartition(" ")[2]
    renamed = f"{function.removesuffix(name)}riido{name[0].upper()}{name[1:]}"
    return _replace(text, f"\nfunc {function}(", f"\nfunc {renamed}(")


def _hook(text: str, calls: Mapping[str, str]) -> str:
    """Put each call on the first line of its function."""
    for function, call in calls.items():
        header = re.search(rf"(?m)^func {re.escape(function)}\((.*?)\).*\{{$", text)
        if header is None:
            raise _Misfit(function)
        parameters = re.findall(r"(?:^|, )(\w+)", header[1])
        text = _replace(text, header[0], f"{header[0]} {call.format(*parameters)}")
    return re.sub(r"(?m)^package \w+", r'\g<0>; import "internal/riido/hook"', text, count=1)


@remembered
def overlay(toolchain: Toolchain) -> dict[str, bytes]:
    """The files to lay over the standard library, by their path in the sandbox."""
    driver = Path(__file__).with_name("driver")
    library = toolchain.root / "src"
    texts = {place: (driver / f"{name}.go.txt").read_text("utf-8") for name, place in _ADDED.items()}
    try:
        texts |= {name: (library / name).read_text("utf-8") for name in (*_WRAPPED, *_REPLACED, *_HOOKED)}
        for name, functions in _WRAPPED.items():
            for function in functions:
                texts[name] = _wrap(texts[name], function)
        for name, replacements in _REPLACED.items():
            for old, new in replacements.items():
                texts[name] = _replace(texts[name], old, new)
        for name, calls in _HOOKED.items():
            texts[name] = _hook(texts[name], calls)
    except (_Misfit, FileNotFoundError) as error:
        message = f"riido's test driver does not fit {toolchain.release}: {error}"
        raise Unavailable("no_toolchain", message, "Use a release that riido pins.") from error
    return {f"{GOROOT}/src/{name}": text.encode() for name, text in texts.items()}
