"""A system-call filter for what namespaces leave open: kernel keyrings, and new user namespaces."""

import errno
import os
import struct
from functools import cache

from riido.core.errors import Unavailable

# The audit architecture, then clone, unshare, and add_key, request_key and keyctl.
_MACHINES = {
    "x86_64": (0xC000003E, 56, 272, (248, 249, 250)),
    "aarch64": (0xC00000B7, 220, 97, (217, 218, 219)),
}
_CLONE3, _X32_CALLS, _CLONE_NEWUSER = 435, 0x40000000, 0x10000000
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000


@cache
def program(nested: bool) -> bytes:
    """Assemble classic BPF. Each step is (operation, steps skipped if true, if false, value)."""
    machine = os.uname().machine
    if machine not in _MACHINES:
        raise Unavailable("no_sandbox", f"the sandbox does not support {machine}", "Use x86-64 or ARM64.")
    architecture, clone, unshare, keyring_calls = _MACHINES[machine]
    absent = (_RETURN, 0, 0, _FAIL | errno.ENOSYS)
    steps = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), absent]
    steps += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32_CALLS), absent]
    # clone3 keeps its flags where a filter cannot read them; callers fall back to clone.
    for call in keyring_calls if nested else (*keyring_calls, _CLONE3):
        steps += [(_IF_EQUAL, 0, 1, call), absent]
    if not nested:
        steps += [(_IF_EQUAL, 1, 0, clone), (_IF_EQUAL, 0, 3, unshare), (_LOAD, 0, 0, _FIRST_ARGUMENT)]
        steps += [(_IF_ANY_BIT, 0, 1, _CLONE_NEWUSER), (_RETURN, 0, 0, _FAIL | errno.EPERM)]
    return b"".join(struct.pack("=HBBI", *step) for step in [*steps, (_RETURN, 0, 0, _ALLOW)])
