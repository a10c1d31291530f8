"""What a shell's commands see."""

import os
import shutil
from collections.abc import Sequence

from riido.core.errors import Unavailable
from riido.golang.command import ENVIRONMENT, GOROOT
from riido.golang.testing import system
from riido.sandbox import Job
from riido.sandbox.job import NOBODY
from riido.shell import host, secrets
from riido.shell.places import HOME, WORKSPACE
from riido.shell.task_go import TaskGo
from riido.task.loading import Task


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
