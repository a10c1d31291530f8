"""One command of a shell, and how it is started."""

import os
import posixpath
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from riido.core.errors import Refusal
from riido.sandbox import Job, Limits, Outcome
from riido.shell import limits
from riido.shell.places import WORKSPACE

# As a shell's own, for a command that it found and could not run.
CANNOT_RUN = 126
# The name under which bash tells why it could not start a command.
STARTER = "riido"
_PROCESSES = 4096


class Command(NamedTuple):
    argv: Sequence[str]
    stdin: bytes = b""
    cwd: str | None = None
    env: Mapping[str, str] = {}
    timeout: float = limits.DEFAULT_SECONDS
    output_bytes: int = limits.DEFAULT_OUTPUT_BYTES
    # Open descriptors that take the place of 0, 1 or 2.
    streams: Mapping[int, int] = {}


def _require_valid(command: Command) -> None:
    if isinstance(command.argv, str | bytes):
        raise TypeError('a command is a list of words, such as ["bash", "-c", script]')
    if not command.argv:
        raise Refusal("bad_command", "no command was given", "Name a program and its arguments.")
    if not (command.timeout > 0 and command.output_bytes > 0):
        raise Refusal("bad_command", "the limits on time and output must be more than 0")
    for name in command.env:
        if not name or "=" in name:
            raise Refusal("bad_command", f"{name!r} cannot be the name of a variable")
    variables = [f"{name}={value}" for name, value in command.env.items()]
    try:
        words = [os.fsencode(word) for word in (*command.argv, *variables, _folder_of(command))]
    except UnicodeEncodeError as error:
        raise Refusal("bad_command", "the command holds half of a surrogate pair") from error
    if any(b"\0" in word for word in words):
        raise Refusal("bad_command", "the command holds a NUL byte", "Pass such data on standard input.")
    if command.timeout > limits.SECONDS.most:
        raise Refusal("bad_command", f"the time limit is more than {limits.SECONDS.shown}")
    limits.ARGUMENTS.check(len(command.argv), "the command")
    limits.VARIABLES.check(len(variables), "the command")
    limits.WORD.check(max(map(len, words)), "a word of the command")
    limits.WORD_BYTES.check(sum(map(len, words)), "the command")
    limits.STREAM.check(len(command.stdin), "the input")
    limits.STREAM.check(command.output_bytes, "output_bytes")


def _folder_of(command: Command) -> str:
    return posixpath.join(WORKSPACE, command.cwd or "")


def _starter(streams: Mapping[int, int]) -> str:
    """With bash in between, a missing program or folder is the command's failure and not the sandbox's."""
    moves = " ".join(f"{place}>&{descriptor}" for place, descriptor in streams.items())
    closes = " ".join(f"{descriptor}>&-" for descriptor in set(streams.values()))
    return f'exec {moves} {closes}; cd -- "$1" || exit {CANNOT_RUN}; shift; exec -- "$@"'


def command_job(common: Job, command: Command) -> Job:
    _require_valid(command)
    # With -p, no variable makes bash read a file or change its options.
    starter = [*common.argv, "-pc", _starter(command.streams), STARTER, _folder_of(command)]
    return common._replace(
        argv=[*starter, *command.argv],
        env={**common.env, **command.env},
        stdin=command.stdin,
        pass_fds=sorted(set(command.streams.values())),
        limits=Limits(
            # More than it can use, so that only the wall clock ends it.
            cpu_seconds=2 * command.timeout * (os.cpu_count() or 1),
            wall_seconds=command.timeout,
            memory_bytes=limits.MEMORY.most,
            processes=_PROCESSES,
            scratch_bytes=limits.MEMORY.most // 2,
            output_bytes=command.output_bytes,
        ),
        logged_as=[command.argv[0], "..."],
    )


def why_ended(outcome: Outcome, seconds: float) -> str:
    """For a command that has no exit code."""
    reasons = {
        "wall_limit": f"ran past its limit of {seconds:g} s",
        "memory_limit": f"used more than {limits.MEMORY.shown} of memory",
        "scratch_limit": f"filled more than {limits.DISK.shown} of disk",
    }
    return f"riido: the command {reasons.get(outcome.ending, 'was killed')} ({outcome.ending})"
