"""A planned experiment as it is stored: a manifest, a child plan for each task, and the profiles' files.

The manifest holds the digest of every other file, and none holds the manifest's.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from riido.core import files, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.limits import RECORD
from riido.core.records import Record
from riido.experiments.plan.experiment import Domain, Profile, Statements
from riido.experiments.plan.requests import Request

MANIFEST_FILE = "manifest.json"
MANIFEST_SCHEMA, CHILD_SCHEMA = "riido.manifest/1", "riido.child-plan/1"
# Where a continuation keeps the published results of the experiment that stopped.
EARLIER = "earlier"
# The digests in a task's lock that a child plan repeats.
BOUND = ("prompt", "spec", "definition", "contract", "recipe")


class Agent(Record):
    profile: Profile
    # The SHA-256 of the program that is started.
    program: str


class Slot(Record):
    task: str
    profile: str


class Attempt(Record):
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
    request: Request
    attempts: list[Attempt]


class Manifest(Record):
    schema: Literal["riido.manifest/1"] = "riido.manifest/1"
    id: str
    domain: Domain
    riido: str
    agents: dict[str, Agent]
    router: Agent | None
    statements: Statements
    # The SHA-256 of each other file of the plan, by name.
    contents: dict[str, str]
    # In their order. Their number is the cap.
    slots: list[Slot]
    # The digest of the stopped manifest whose unreserved slots these are.
    continues: str | None = None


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


def child_file(task: str) -> str:
    return f"plans/{task}.json"


class Plan(NamedTuple):
    manifest: Manifest
    digest: str
    children: Mapping[str, ChildPlan]
    # Every file of the plan, as it was read.
    contents: Mapping[str, bytes]

    def binding(self, slot: Slot) -> Binding:
        child = self.children[slot.task]
        return Binding(
            task=slot.task,
            profile=slot.profile,
            child_plan=self.manifest.contents[child_file(slot.task)],
            prompt=child.digests["prompt"],
            recipe=child.digests["recipe"],
            riido=child.riido,
            go=child.go_identity,
            program=self.manifest.agents[slot.profile].program,
        )

    def bindings(self) -> list[Binding]:
        return [self.binding(slot) for slot in self.manifest.slots]

    def below(self, folder: str) -> dict[str, bytes]:
        return below(self.contents, folder)


def below(contents: Mapping[str, bytes], folder: str) -> dict[str, bytes]:
    prefix = f"{folder}/"
    return {name.removeprefix(prefix): data for name, data in contents.items() if name.startswith(prefix)}


def _changed(message: str) -> Refusal:
    return Refusal("plan_changed", message, "Restore it, or plan again into a new folder.")


def parse(read: Callable[[str], bytes], place: object) -> Plan:
    contents = {MANIFEST_FILE: read(MANIFEST_FILE)}
    manifest = records.decode(contents[MANIFEST_FILE], Manifest, f"{place}/{MANIFEST_FILE}")
    if contents[MANIFEST_FILE] != records.canonical(records.decode(contents[MANIFEST_FILE], object, place)):
        raise _changed(f"{place}/{MANIFEST_FILE} is not as riido wrote it: its spacing or line ends differ")
    for name, expected in manifest.contents.items():
        if not files.is_inside(name) or sha256(contents.setdefault(name, read(name))) != expected:
            raise _changed(f"{place}/{name} differs from its digest in the manifest")
    wanted: dict[str, list[str]] = {}
    for slot in manifest.slots:
        wanted.setdefault(slot.task, []).append(slot.profile)
    children = {}
    for task, profiles in wanted.items():
        name = child_file(task)
        if name not in contents or not set(profiles) <= manifest.agents.keys():
            raise _changed(f"{place}/{MANIFEST_FILE} has a slot for {task} that no child plan covers")
        children[task] = records.decode(contents[name], ChildPlan, f"{place}/{name}")
        if children[task].attempts != attempts_of(profiles, manifest.agents):
            raise _changed(f"{place}/{name} and the manifest disagree on the attempts at {task}")
    return Plan(manifest, sha256(contents[MANIFEST_FILE]), children, contents)


def attempts_of(profiles: list[str], agents: Mapping[str, Agent]) -> list[Attempt]:
    digests = {name: records.digest(agents[name].profile) for name in set(profiles)}
    return [
        Attempt(profile=name, profile_digest=digests[name], program=agents[name].program) for name in profiles
    ]


def read(folder: Path) -> Plan:
    if not (folder / MANIFEST_FILE).is_file():
        remedy = "Name the folder that `riido experiment plan FILE --out DIR` wrote."
        raise Refusal("not_a_plan", f"{folder} holds no {MANIFEST_FILE}", remedy)
    return parse(lambda name: files.read_bytes(folder / name, RECORD), folder)
