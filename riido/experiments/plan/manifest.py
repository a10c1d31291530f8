"""The records of a plan: the manifest, and a child plan for each task."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field

from riido.core import records
from riido.core.records import Record, is_absent
from riido.experiments.plan.experiment_file import Domain, Statements
from riido.experiments.plan.installation import RiidoSource
from riido.experiments.plan.profile import Profile
from riido.experiments.plan.requests import TaskRequest

MANIFEST_SCHEMA = "riido.manifest/1"

PromptKind = Literal["draft", "model_written"]


class Agent(Record):
    profile: Profile
    # The SHA-256 of the program that is started.
    program: str


class Slot(Record):
    task: str
    profile: str


class PlannedAttempt(Record):
    profile: str
    profile_digest: str
    program: str


class ChildPlan(Record):
    schema: Literal["riido.child-plan/1"] = "riido.child-plan/1"
    task: str
    # A shipped id, or a folder relative to the manifest's.
    location: str
    # The digests of the lock, and of the prompt, spec, definition, contract and recipe in it.
    digests: dict[str, str]
    language: str
    go: str
    go_identity: str
    riido: str
    request: TaskRequest
    attempts: list[PlannedAttempt]
    # Absent for a finished prompt that no model wrote.
    prompt_kind: PromptKind | None = Field(default=None, exclude_if=is_absent)


class Manifest(Record):
    schema: Literal["riido.manifest/1"] = "riido.manifest/1"
    id: str
    domain: Domain
    riido: str
    # Where a person can get that riido. Absent from older plans.
    riido_source: RiidoSource | None = Field(default=None, exclude_if=is_absent)
    agents: dict[str, Agent]
    router: Agent | None
    statements: Statements
    # The SHA-256 of each other file of the plan, by name.
    contents: dict[str, str]
    # In their order. Their number is the cap.
    slots: list[Slot]
    # The digest of the stopped manifest whose unreserved slots these are.
    continues: str | None = None
    # How many slots may be open at a time.
    concurrency: int = Field(default=1, ge=1, exclude_if=lambda slots: slots == 1)
    # No slot is reserved once the estimated cost has reached this.
    max_usd: float | None = Field(default=None, exclude_if=is_absent)


class Binding(Record):
    """All that a slot is held to."""

    task: str
    profile: str
    child_plan: str
    prompt: str
    recipe: str
    riido: str
    go: str
    program: str


def profiles_by_task(slots: Sequence[Slot]) -> dict[str, list[str]]:
    """The profile of each slot of each task, all in the order of the slots."""
    profiles: dict[str, list[str]] = {}
    for slot in slots:
        profiles.setdefault(slot.task, []).append(slot.profile)
    return profiles


def attempt_by_profile(agents: Mapping[str, Agent]) -> dict[str, PlannedAttempt]:
    """What a child plan lists for a slot of each profile."""
    attempts = {}
    for name, agent in agents.items():
        digest = records.digest(agent.profile)
        attempts[name] = PlannedAttempt(profile=name, profile_digest=digest, program=agent.program)
    return attempts
