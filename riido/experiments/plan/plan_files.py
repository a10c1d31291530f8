"""A plan as it is stored: a manifest, a child plan for each task, and the profiles' files.

The manifest holds the digest of every other file, and none holds the manifest's.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from riido.core import files, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.limits import RECORD
from riido.experiments.plan.manifest import (
    Binding,
    ChildPlan,
    Manifest,
    Slot,
    attempt_by_profile,
    profiles_by_task,
)
from riido.experiments.plan.requests import TaskRequest

MANIFEST_FILE = "manifest.json"
# The folder of the files that profiles carry.
CARRIED = "files"
# Where a continuation keeps the published results of the experiment that stopped.
EARLIER = "earlier"


def child_file(task: str) -> str:
    return f"plans/{task}.json"


def below(contents: Mapping[str, bytes], folder: str) -> dict[str, bytes]:
    """The files in `folder`, by their names within it."""
    prefix = f"{folder}/"
    return {name.removeprefix(prefix): data for name, data in contents.items() if name.startswith(prefix)}


def inside(folder: str, contents: Mapping[str, bytes]) -> dict[str, bytes]:
    """The reverse of `below`."""
    return {f"{folder}/{name}": data for name, data in contents.items()}


class ExperimentPlan(NamedTuple):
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

    def sealed_tasks(self) -> set[str]:
        return {name for name, child in self.children.items() if child.request.is_sealed}

    def requests(self) -> list[TaskRequest]:
        return [child.request for child in self.children.values()]


def _changed(message: str) -> Refusal:
    return Refusal("plan_changed", message, "Restore it, or plan again into a new folder.")


def _parse_manifest(data: bytes, place: str) -> Manifest:
    manifest = records.decode(data, Manifest, place)
    if data != records.canonical(records.decode(data, object, place)):
        raise _changed(f"{place} is not as riido wrote it: its spacing or line ends differ")
    return manifest


def _parse_children(manifest: Manifest, contents: Mapping[str, bytes], place: object) -> dict[str, ChildPlan]:
    children = {}
    attempts = attempt_by_profile(manifest.agents)
    for task, profiles in profiles_by_task(manifest.slots).items():
        name = child_file(task)
        if name not in contents or any(profile not in manifest.agents for profile in profiles):
            raise _changed(f"{place}/{MANIFEST_FILE} has a slot for {task} that no child plan covers")
        child = records.decode(contents[name], ChildPlan, f"{place}/{name}")
        if child.attempts != [attempts[profile] for profile in profiles]:
            raise _changed(f"{place}/{name} and the manifest disagree on the attempts at {task}")
        children[task] = child
    return children


def parse(read: Callable[[str], bytes], place: object) -> ExperimentPlan:
    """`read` gives a file of the plan by its name."""
    stored = read(MANIFEST_FILE)
    manifest = _parse_manifest(stored, f"{place}/{MANIFEST_FILE}")
    contents = {MANIFEST_FILE: stored}
    for name, expected in manifest.contents.items():
        # A name that leads out of the plan's folder is never read.
        data = read(name) if files.is_inside(name) else None
        if data is None or sha256(data) != expected:
            raise _changed(f"{place}/{name} differs from its digest in the manifest")
        contents[name] = data
    return ExperimentPlan(manifest, sha256(stored), _parse_children(manifest, contents, place), contents)


def read(folder: Path) -> ExperimentPlan:
    if not (folder / MANIFEST_FILE).is_file():
        remedy = "Name the folder that `riido experiment plan FILE --out DIR` wrote."
        raise Refusal("not_a_plan", f"{folder} holds no {MANIFEST_FILE}", remedy)
    return parse(lambda name: files.read_bytes(folder / name, RECORD), folder)
