"""Any other program: the prompt on standard input, and the workspace as the working directory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from riido.core import files
from riido.core.records import Record
from riido.experiments import limits
from riido.experiments.agents import view
from riido.experiments.agents.adapter import Launch, Reading
from riido.experiments.agents.places import FILES, PROGRAM
from riido.experiments.events import last_event
from riido.experiments.ledger.receipts import TokenUsage
from riido.experiments.plan.profile import Profile
from riido.sandbox import Mount, Outcome


class AgentReport(Record):
    """A line of JSON by which a command may say what its exit code cannot."""

    schema: Literal["riido.agent-report/1"]
    error: Literal["service_error", "auth_error"] | None = None
    usage: TokenUsage | None = None
    served_model: str | None = None


def launch(profile: Profile, program: Path, env: Mapping[str, str], folder: Path) -> Launch:
    arguments = profile.command[1:]
    if profile.carried_program:
        return Launch([f"{FILES}/{profile.carried_program}", *arguments])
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
    # Zero says that nothing was counted.
    counted = report.usage if report.usage and report.usage.input_tokens else None
    # A command that ended well cannot blame the service, whatever passed through its output.
    error = None if outcome.succeeded else report.error
    return Reading(error or "completed", counted, report.served_model)
