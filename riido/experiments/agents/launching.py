"""Run one profile's program on one prompt, in the sandbox."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from riido import sandbox
from riido.core import files, records
from riido.core.errors import Refusal
from riido.core.text import printable
from riido.experiments import limits
from riido.experiments.agents import claude, codex, command, credentials, programs, scripted, view
from riido.experiments.agents.adapter import Adapter, Launch, Reading
from riido.experiments.agents.places import FILES, HOME, SETTINGS, TOOLS, WORKSPACE
from riido.experiments.agents.workspace import AgentWorkspace
from riido.experiments.ledger.receipts import ProcessStatus, TokenUsage
from riido.experiments.plan.manifest import Agent
from riido.experiments.plan.profile import Profile
from riido.golang.command import ENVIRONMENT, GOROOT
from riido.sandbox import Job, Limits, Mount, Outcome, allowances, shortages
from riido.sandbox.job import KILLED

_ADAPTERS: dict[str, Adapter] = {"codex": codex, "claude": claude, "command": command}
_LONGEST_MODEL_NAME = 200
# The kernel reads no more of a script's first line.
_LONGEST_SHEBANG = 256
_CHECK_SECONDS = 1800
# A slot stays open until its candidate is verified, so that comes before what agents compile.
_NICENESS = 10


class AgentEnding(NamedTuple):
    status: ProcessStatus
    usage: TokenUsage | None
    served_model: str | None
    # Its output has no secret left in it.
    outcome: Outcome


def _status(outcome: Outcome, reading: Reading) -> ProcessStatus:
    if outcome.ending == "killed":
        return "killed"
    # Also when time ran out: a program that was still retrying never had its turn.
    if reading.status in ("service_error", "auth_error"):
        return reading.status
    if outcome.ending == "wall_limit":
        return "timeout"
    if outcome.ending != "exited":
        return "resource_limit"
    if outcome.succeeded and reading.status == "completed":
        return "completed"
    return "failed"


def _environment(profile: Profile) -> dict[str, str]:
    path = ":".join(view.search_path(profile))
    return {
        **ENVIRONMENT,
        "PATH": f"{GOROOT}/bin:{path}",
        "HOME": HOME,
        "LANG": "C.UTF-8",
        "SHELL": shutil.which("bash", path=path) or "/bin/sh",
    }


def _limits(profile: Profile) -> Limits:
    return Limits(
        # More than it can use, so that only the wall clock ends an agent.
        cpu_seconds=2 * profile.timeout_seconds * (os.cpu_count() or 1),
        wall_seconds=profile.timeout_seconds,
        memory_bytes=limits.AGENT_MEMORY.most,
        processes=4096,
        scratch_bytes=limits.AGENT_SCRATCH.most,
        output_bytes=limits.TRACE.most,
    )


def _require_interpreter(profile: Profile, program: Path, start: bytes) -> None:
    if not start.startswith(b"#!"):
        return
    line, _, _ = start.removeprefix(b"#!").partition(b"\n")
    # Only spaces and tabs end the name. A carriage return is part of it.
    interpreter, _, _ = os.fsdecode(line).replace("\t", " ").strip(" ").partition(" ")
    if not os.path.isfile(interpreter) or view.path_inside(profile, Path(interpreter)) != interpreter:
        message = f"{program} starts with the interpreter {interpreter!r}, which the sandbox lacks"
        remedy = "Save it with LF line ends, and list a folder outside /usr in `readable`."
        raise Refusal("no_interpreter", message, remedy)


def _with_carried_files(launch: Launch, carried: Mapping[str, bytes], folder: Path) -> Launch:
    for name, data in carried.items():
        files.make_folder((folder / name).parent)
        files.write_new(folder / name, data, 0o755)
    return launch._replace(mounts=[*launch.mounts, Mount(folder, FILES)])


def _with_scripted_service(launch: Launch, profile: Profile) -> Launch:
    """The service starts first, and then starts the program."""
    service, replies = f"{TOOLS}/scripted.py", f"{TOOLS}/replies.json"
    staged = {service: Path(scripted.__file__).read_bytes(), replies: records.compact(profile.script)}
    argv = [os.path.realpath(sys.executable), "-IS", service, replies, *launch.argv]
    return launch._replace(argv=argv, files={**launch.files, **staged})


class AgentRunner:
    def __init__(self, agent: Agent, carried: Mapping[str, bytes], hidden: view.HiddenFolders) -> None:
        """`carried` holds the profile's files."""
        self.agent = agent
        self.profile = agent.profile
        self.hidden = hidden
        self._carried = carried
        self._view = view.of(agent.profile, hidden)
        self.credentials = credentials.gather(agent.profile)
        self._env = _environment(agent.profile)
        self._adapter = _ADAPTERS[agent.profile.adapter]

    def check_program(self) -> Path:
        """Find it, and see that it can start: a failed start after the reservation would waste the slot."""
        if name := self.profile.carried_program:
            program = Path(name)
            start = self._carried[name][:_LONGEST_SHEBANG]
        else:
            program = programs.find(self.agent)
            with program.open("rb") as file:
                start = file.read(_LONGEST_SHEBANG)
        _require_interpreter(self.profile, program, start)
        return program

    def _job(self, workspace: AgentWorkspace, launch: Launch) -> Job:
        account = os.fsencode(f"agent:x:65534:65534:agent:{HOME}:{self._env['SHELL']}\n")
        return Job(
            launch.argv,
            [*workspace.mounts, *self._view.mounts, *launch.mounts],
            {**self._env, **workspace.env, **launch.env},
            WORKSPACE,
            _limits(self.profile),
            scratch=[HOME, SETTINGS, *self._view.covered, *workspace.covered],
            files={"/etc/passwd": account, **launch.files},
            host_programs=True,
            nested=True,
            logged_as=[launch.argv[0], "..."],
        )

    def check(self, workspace: AgentWorkspace, argv: Sequence[str]) -> Outcome:
        """Run a command of riido's own where the agent's would run, offline and without credentials."""
        job = self._job(workspace, Launch(argv))
        own_limits = job.limits._replace(cpu_seconds=_CHECK_SECONDS, wall_seconds=_CHECK_SECONDS)
        return sandbox.run(job._replace(limits=own_limits))

    def prepare(self, workspace: AgentWorkspace, prompt: bytes) -> Job:
        """Do all that can fail before a slot is reserved."""
        if not self.profile.command and not allowances.here().proc:
            raise allowances.no_proc(f"the sandbox in which {self.profile.adapter} runs its commands needs")
        env = {**self._env, **workspace.env}
        launch = self._adapter.launch(self.profile, self.check_program(), env, workspace.folder)
        launch = launch._replace(
            env={**launch.env, **self.credentials.env}, files={**launch.files, **self.credentials.files}
        )
        if self._carried:
            launch = _with_carried_files(launch, self._carried, workspace.folder / "files")
        if self.profile.script:
            launch = _with_scripted_service(launch, self.profile)
        return self._job(workspace, launch)._replace(stdin=prompt, network=self.profile.is_online)

    def run(
        self, workspace: AgentWorkspace, job: Job, on_start: Callable[[], object] | None = None
    ) -> AgentEnding:
        before = shortages.counters()
        job = job._replace(on_start=on_start, is_agent=True, is_one_of_many=True, niceness=_NICENESS)
        outcome = sandbox.run(job)
        # Attempts share the machine's memory, so one may be killed for what another took.
        if outcome.exit_code in KILLED and shortages.counters() != before:
            outcome = outcome._replace(ending="killed", exit_code=None)
        scrub = self.credentials.scrub
        outcome = outcome._replace(stdout=scrub(outcome.stdout), stderr=scrub(outcome.stderr))
        reading = self._adapter.read(outcome, workspace.folder)
        status = _status(outcome, reading)
        served_model = printable(reading.served_model or "")[:_LONGEST_MODEL_NAME]
        # What a program counted before it was cut off is only a part.
        is_whole = outcome.ending == "exited" and status in ("completed", "failed")
        return AgentEnding(status, reading.usage if is_whole else None, served_model or None, outcome)
