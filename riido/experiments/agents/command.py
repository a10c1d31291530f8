"""Any other program: the prompt on standard input, and the workspace as the working directory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from riido.core import files
from riido.core.records import Record
from riido.experiments import limits
from riido.experiments.agents import view
from riido.experiments.agents.adapter import FILES, PROGRAM, Launch, Reading
from riido.experiments.events import last_event
from riido.experiments.ledger.receipts import Usage
from riido.experiments.plan.experiment import Profile
from riido.sandbox import Mount, Outcome


class AgentReport(Record):
    """A line of JSON by which a command may say what its exit code cannot."""

    schema: Literal["riido.agent-report/1"]
    error: Literal["service_error", "auth_error"] | None = None
    usage: Usage | None = None
    served_model: str | None = None


def carried_program(profile: Profile) -> str | None:
    """A program named by a relative path is one of the profile's files."""
    word = profile.command[0] if profile.command else ""
    return word.removeprefix("./") if "/" in word and not word.startswith("/") else None


def carried_names(profile: Profile) -> list[str]:
    names = (carried_program(profile), *profile.files)
    return sorted({name.removeprefix("./") for name in names if name})


def launch(profile: Profile, program: Path, env: Mapping[str, str], folder: Path) -> Launch:
    arguments = profile.command[1:]
    if name := carried_program(profile):
        return Launch([f"{FILES}/{name}", *arguments])
    if inside := view.path_inside(profile, program):
        return Launch([inside, *arguments])
    # A copy, since under root the sandbox's user may not be allowed to read the original.
    files.write_new(folder / "program", files.read_bytes(program, limits.PROGRAM), 0o755)
    inside = f"{PROGRAM}/{program.name}"
    return Launch([inside, *arguments], mounts=[Mount(folder / "program", inside)])


def read(outcome: Outcome, folder: Path) -> Reading:
    report = last_event(outcome.stdout, AgentReport)
    if report is None:
        return Reading("completed")
    counted = report.usage if report.usage and report.usage.input_tokens else None
    # A command that ended well cannot blame the service, whatever passed through its output.
    error = None if outcome.succeeded else report.error
    return Reading(error or "completed", counted, report.served_model)
