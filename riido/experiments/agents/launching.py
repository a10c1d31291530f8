"""Run one profile's program on one prompt, in the sandbox."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from riido import sandbox
from riido.core import files, records
from riido.core.errors import Refusal
from riido.core.text import printable
from riido.experiments import limits
from riido.experiments.agents import claude, codex, command, credentials, programs, scripted, view
from riido.experiments.agents.adapter import FILES, HOME, SETTINGS, TOOLS, WORKSPACE, Adapter, Launch, Reading
from riido.experiments.agents.workspace import Workspace
from riido.experiments.ledger.receipts import ProcessStatus, Usage
from riido.experiments.plan.plans import Agent
from riido.golang.command import ENVIRONMENT, GOROOT
from riido.sandbox import Job, Limits, Mount, Outcome

_ADAPTERS: dict[str, Adapter] = {"codex": codex, "claude": claude, "command": command}
_LONGEST_MODEL_NAME = 200


class Ending(NamedTuple):
    status: ProcessStatus
    usage: Usage | None
    served_model: str | None
    # Its output has no secret left in it.
    outcome: Outcome


def _status(outcome: Outcome, reading: Reading) -> ProcessStatus:
    if outcome.ending == "killed":
        return "killed"
    # Also when time ran out: a program that was still retrying never had its turn.
    if reading.status in ("service_error", "auth_error"):
        return reading.status
    if outcome.ending != "exited":
        return "timeout" if outcome.ending == "wall_limit" else "resource_limit"
    return "completed" if outcome.succeeded and reading.status == "completed" else "failed"


def survivors(workspace: Workspace) -> int:
    """Count the processes that still have the workspace mounted, without taking the sandbox's word."""
    count, name = 0, workspace.folder.name.encode()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/mountinfo", "rb") as mounts:
            count += name in mounts.read()
    return count


class Runner:
    def __init__(self, agent: Agent, carried: Mapping[str, bytes], hidden: view.Hidden) -> None:
        """`carried` holds the profile's files."""
        self.agent, self.profile, self.hidden, self._carried = agent, agent.profile, hidden, carried
        self._view = view.of(self.profile, hidden)
        self.credentials = credentials.gather(self.profile)
        path = ":".join(view.search_path(self.profile))
        self.env = {**ENVIRONMENT, "PATH": f"{GOROOT}/bin:{path}", "HOME": HOME, "LANG": "C.UTF-8"}
        self.env["SHELL"] = shutil.which("bash", path=path) or "/bin/sh"

    def check_program(self) -> Path:
        """Find it, and see that it can start: a failed start after the reservation would stop the ledger."""
        if name := command.carried_program(self.profile):
            program, start = Path(name), self._carried[name][:256]
        else:
            with (program := programs.find(self.agent)).open("rb") as file:
                start = file.read(256)
        if start.startswith(b"#!"):
            line = os.fsdecode(start[2:].partition(b"\n")[0]).replace("\t", " ")
            interpreter = line.strip(" ").partition(" ")[0]
            if not (
                os.path.isfile(interpreter)
                and view.path_inside(self.profile, Path(interpreter)) == interpreter
            ):
                message = f"{program} starts with the interpreter {interpreter!r}, which the sandbox lacks"
                remedy = "Save it with LF line ends, and list a folder outside /usr in `readable`."
                raise Refusal("no_interpreter", message, remedy)
        return program

    def _job(self, workspace: Workspace, launch: Launch) -> Job:
        seen, seconds = self._view, self.profile.timeout_seconds
        bounds = Limits(
            cpu_seconds=2 * seconds * (os.cpu_count() or 1),
            wall_seconds=seconds,
            memory_bytes=limits.AGENT_MEMORY.most,
            processes=4096,
            scratch_bytes=limits.AGENT_SCRATCH.most,
            output_bytes=limits.TRACE.most,
        )
        account = os.fsencode(f"agent:x:65534:65534:agent:{HOME}:{self.env['SHELL']}\n")
        return Job(
            launch.argv,
            [*workspace.mounts, *seen.mounts, *launch.mounts],
            {**self.env, **launch.env},
            WORKSPACE,
            bounds,
            scratch=[HOME, SETTINGS, *seen.covered, *workspace.covered],
            files={"/etc/passwd": account, **launch.files},
            host_programs=True,
            nested=True,
            logged_as=[launch.argv[0], "..."],
        )

    def check(self, workspace: Workspace, argv: Sequence[str]) -> Outcome:
        """Run a command of riido's own where the agent's would run, offline and without credentials."""
        job = self._job(workspace, Launch(argv))
        return sandbox.run(job._replace(limits=job.limits._replace(cpu_seconds=1800, wall_seconds=1800)))

    def prepare(self, workspace: Workspace, prompt: bytes) -> Job:
        """Do all that can fail before a slot is reserved."""
        profile, folder = self.profile, workspace.folder
        launch = _ADAPTERS[profile.adapter].launch(profile, self.check_program(), self.env, folder)
        argv, mounts, staged = launch.argv, [*launch.mounts], {**launch.files, **self.credentials.files}
        for name, data in self._carried.items():
            files.write_new(
                files.make_folder((folder / "files" / name).parent) / Path(name).name, data, 0o755
            )
        mounts += [Mount(folder / "files", FILES)] if self._carried else []
        if profile.script:
            staged[f"{TOOLS}/scripted.py"] = Path(scripted.__file__).read_bytes()
            staged[f"{TOOLS}/replies.json"] = records.compact(profile.script)
            argv = [
                os.path.realpath(sys.executable),
                "-IS",
                f"{TOOLS}/scripted.py",
                f"{TOOLS}/replies.json",
                *argv,
            ]
        job = self._job(workspace, Launch(argv, {**launch.env, **self.credentials.env}, staged, mounts))
        # An agent program must reach its service. Its commands are confined a second time, inside.
        return job._replace(stdin=prompt, network=profile.network if profile.command else not profile.script)

    def run(self, workspace: Workspace, job: Job, on_start: Callable[[], object] | None = None) -> Ending:
        outcome, scrub = sandbox.run(job._replace(on_start=on_start, is_agent=True)), self.credentials.scrub
        outcome = outcome._replace(stdout=scrub(outcome.stdout), stderr=scrub(outcome.stderr))
        reading = _ADAPTERS[self.profile.adapter].read(outcome, workspace.folder)
        status, served = (
            _status(outcome, reading),
            printable(reading.served_model or "")[:_LONGEST_MODEL_NAME],
        )
        # What a program counted before it was cut off is only a part.
        is_whole = outcome.ending == "exited" and status in ("completed", "failed")
        return Ending(status, reading.usage if is_whole else None, served or None, outcome)
