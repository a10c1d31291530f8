"""What a shell's commands see, and how each is started."""

import os
import posixpath
import shutil
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from riido.core.errors import Refusal, Unavailable
from riido.golang.command import ENVIRONMENT, GOROOT
from riido.golang.testing import system
from riido.sandbox import Job, Limits, Outcome
from riido.sandbox.job import NOBODY
from riido.shell import host, limits, secrets
from riido.shell.places import HOME, WORKSPACE
from riido.shell.task_go import TaskGo
from riido.task.loading import Task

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


def _bash(search_path: Sequence[str]) -> str:
    if path := shutil.which("bash", path=":".join(search_path)):
        return path
    raise Unavailable("program_missing", "bash is not among the system's programs on PATH", "Install bash.")


def common_job(task: Task, go: TaskGo) -> Job:
    """All that is the same for each checkout of the task. Its program is bash."""
    surroundings = task.lock.surroundings.values()
    programs = system.place({name for each in surroundings for name in each.programs if system.locate(name)})
    search_path = list(dict.fromkeys([f"{GOROOT}/bin", *programs.search_path, *host.search_path()]))
    bash = _bash(search_path[1:])
    env = {**ENVIRONMENT, **go.env, "PATH": ":".join(search_path), "SHELL": bash}
    env |= {"HOME": HOME, "USER": "agent", "LANG": "C.UTF-8", "PAGER": "cat"}
    account = os.fsencode(f"root:x:0:0:root:/root:/bin/sh\nagent:x:{NOBODY}:{NOBODY}:agent:{HOME}:{bash}\n")
    return Job(
        [bash],
        [*go.mounts, *programs.mounts, *system.file_mounts(beside_programs=True)],
        env,
        WORKSPACE,
        scratch=["/var/tmp", *host.covered(secrets.unseen_folders(task)), *go.covered],
        files={**system.MADE_UP_FILES, "/etc/passwd": account},
        links=programs.links,
        host_programs=True,
        low_ports=any("low_ports" in each.needs for each in surroundings),
    )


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
