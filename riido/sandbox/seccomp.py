"""A system-call filter for what namespaces leave open: kernel keyrings, and new user namespaces."""

import errno
import os
import struct
from functools import cache
from typing import NamedTuple

from riido.core.errors import Unavailable


class _Machine(NamedTuple):
    """The kernel's number for an architecture, and its numbers for some system calls there."""

    architecture: int
    clone: int
    unshare: int
    # add_key, request_key and keyctl.
    keyring_calls: tuple[int, ...]


_MACHINES = {
    "x86_64": _Machine(0xC000003E, clone=56, unshare=272, keyring_calls=(248, 249, 250)),
    "aarch64": _Machine(0xC00000B7, clone=220, unshare=97, keyring_calls=(217, 218, 219)),
}
_CLONE3, _X32_CALLS, _CLONE_NEWUSER = 435, 0x40000000, 0x10000000
# Operations of classic BPF, offsets in `struct seccomp_data`, and the filter's answers.
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000


def _step(operation: int, value: int, *, then_skip: int = 0, else_skip: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, then_skip, else_skip, value)


@cache
def program(nested: bool) -> bytes:
    """Assemble the filter. If `nested`, it allows new user namespaces."""
    name = os.uname().machine
    if name not in _MACHINES:
        raise Unavailable("no_sandbox", f"the sandbox does not support {name}", "Use x86-64 or ARM64.")
    machine = _MACHINES[name]
    no_such_call = _step(_RETURN, _FAIL | errno.ENOSYS)
    # Other ways of calling the kernel have other numbers, which would slip past the steps below.
    steps = [
        _step(_LOAD, _ARCHITECTURE),
        _step(_IF_EQUAL, machine.architecture, then_skip=1),
        no_such_call,
        _step(_LOAD, _NUMBER),
        _step(_IF_AT_LEAST, _X32_CALLS, else_skip=1),
        no_such_call,
    ]
    for call in machine.keyring_calls:
        steps += [_step(_IF_EQUAL, call, else_skip=1), no_such_call]
    if not nested:
        steps += [
            # clone3 keeps its flags where a filter cannot read them; callers fall back to clone.
            _step(_IF_EQUAL, _CLONE3, else_skip=1),
            no_such_call,
            _step(_IF_EQUAL, machine.clone, then_skip=1),
            _step(_IF_EQUAL, machine.unshare, else_skip=3),
            _step(_LOAD, _FIRST_ARGUMENT),
            _step(_IF_ANY_BIT, _CLONE_NEWUSER, else_skip=1),
            _step(_RETURN, _FAIL | errno.EPERM),
        ]
    steps.append(_step(_RETURN, _ALLOW))
    return b"".join(steps)
