"""Turn an experiment file into a plan. The same inputs always give the same bytes."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from riido.core import files, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.records import seals
from riido.core.shipped import code_digest
from riido.experiments import limits
from riido.experiments.agents import programs
from riido.experiments.counts import census
from riido.experiments.ledger import publishing, results, storage
from riido.experiments.ledger.results import LedgerStatus
from riido.experiments.plan import order, plan_files, planned_tasks, requests
from riido.experiments.plan.experiment_file import Experiment
from riido.experiments.plan.manifest import (
    Agent,
    ChildPlan,
    Manifest,
    PlannedAttempt,
    Slot,
    attempt_by_profile,
    profiles_by_task,
)
from riido.experiments.plan.plan_files import CARRIED, EARLIER, MANIFEST_FILE, ExperimentPlan
from riido.experiments.plan.profile import Profile
from riido.golang.toolchain import releases
from riido.task import loading as tasks
from riido.task.loading import Task


class _Continuation(NamedTuple):
    """What a new plan takes over from a stopped one."""

    stopped: ExperimentPlan
    slots: list[Slot]
    # The stopped experiment's public files.
    published: dict[str, bytes]


def _task_folder(name: str, home: Path) -> Path:
    """A folder beside the experiment file, or else a shipped id."""
    if "/" not in name and not os.path.exists(home / name) and name in tasks.shipped_ids():
        return planned_tasks.SHIPPED / name
    return home / name


def _load_tasks(experiment: Experiment, home: Path) -> dict[str, Task]:
    """By the name that the experiment file uses."""
    by_name: dict[str, Task] = {}
    by_id: dict[str, Task] = {}
    names = experiment.tasks or [slot.task for slot in experiment.slots]
    for name in dict.fromkeys(names):
        task = tasks.load(_task_folder(name, home))
        twin = by_id.setdefault(task.id, task)
        if twin.lock_digest != task.lock_digest:
            message = f"{twin.folder} and {task.folder} are different tasks with the id {task.id}"
            raise Refusal("duplicate_task", message, "Give each its own id.")
        if task.definition.prompt_is_draft:
            remedy = "Finish prompt.md, remove `prompt_is_draft`, and lock the task again."
            raise Refusal("prompt_is_draft", f"the prompt of {task.id} is still a draft", remedy)
        by_name[name] = task
    return by_name


def _slots(experiment: Experiment, by_name: Mapping[str, Task], file: Path) -> list[Slot]:
    if experiment.slots:
        limits.SLOTS.check(len(experiment.slots), file)
        return [Slot(task=by_name[slot.task].id, profile=slot.profile) for slot in experiment.slots]
    ids = [by_name[name].id for name in experiment.tasks]
    if len(set(ids)) < len(ids):
        raise Refusal("duplicate_task", f"{file} lists a task twice", "List it once, and set `repeats`.")
    repeats = experiment.repeats or 1
    limits.SLOTS.check(len(ids) * len(experiment.profiles) * repeats, file)
    return order.balanced(ids, list(experiment.profiles), repeats, experiment.seed or 0)


def _unpinned(profile: Profile) -> Profile:
    """A continuation's program may be another build, since a broken one is a reason to stop."""
    return profile.model_copy(update={"program_sha256": None})


def _has_same_profiles(experiment: Experiment, stopped: Manifest) -> bool:
    for name, agent in stopped.agents.items():
        if name in experiment.profiles and _unpinned(experiment.profiles[name]) != _unpinned(agent.profile):
            return False
    return True


def _unreserved_slots(stopped: Manifest, status: LedgerStatus) -> list[Slot]:
    if not status.stopped:
        remedy = "Resume it with `riido experiment run`, or end it with `riido experiment stop`."
        raise Refusal("not_stopped", f"the experiment to continue is {status.state}, not stopped", remedy)
    rest = stopped.slots[status.reservations :]
    if not rest:
        remedy = "Report on it as it is."
        raise Refusal("budget_spent", "the stopped experiment has no unreserved slot", remedy)
    return rest


def _continue(
    after: tuple[Path, Path], experiment: Experiment, slots: list[Slot], by_id: Mapping[str, Task]
) -> _Continuation:
    folder, ledger_folder = after
    stopped = plan_files.read(folder)
    ledger = storage.ledger_of(folder, stopped, ledger_folder).read()
    rest = _unreserved_slots(stopped.manifest, results.status_of(ledger))
    if (
        slots[-len(rest) :] != rest
        or not _has_same_profiles(experiment, stopped.manifest)
        or experiment.domain != stopped.manifest.domain
    ):
        message = "the experiment file has other slots, profiles or another domain than the stopped plan"
        raise Refusal("binding_mismatch", message, "Continue from the file that it was planned from.")
    for name in profiles_by_task(rest):
        planned_tasks.require_planned(by_id[name], stopped.children[name])
    return _Continuation(stopped, rest, publishing.of_ledger(folder, stopped, ledger).contents)


def _pin_agent(profile: Profile, home: Path, carried: dict[str, bytes]) -> Agent:
    """Pin the program, and add the profile's files to `carried`."""
    for name in profile.carried_files:
        if not files.is_inside(name):
            remedy = "Copy it there, or use an absolute path."
            raise Refusal("unsafe_path", f"{name} is not below {home}", remedy)
        carried[name] = files.read_bytes(home / name, limits.PROFILE_FILE)
    if profile.carried_program:
        return Agent(profile=profile, program=sha256(carried[profile.carried_program]))
    return Agent(profile=profile, program=programs.pin(profile))


def _require_same_files(carried: Mapping[str, bytes], stopped: ExperimentPlan) -> None:
    before = plan_files.below(stopped.contents, CARRIED)
    if any(before.get(name) != data for name, data in carried.items()):
        raise Refusal("binding_mismatch", "a profile's file differs from the stopped plan's", "Restore it.")


def _child_plan(task: Task, attempts: list[PlannedAttempt], out: Path) -> ChildPlan:
    recipe = task.lock.recipe
    return ChildPlan(
        task=task.id,
        location=planned_tasks.location(task, out),
        digests=planned_tasks.digests(task),
        language=recipe.language,
        go=recipe.toolchain,
        go_identity=releases.find(recipe.toolchain).identity,
        riido=code_digest(),
        request=requests.of_task(task),
        attempts=attempts,
    )


def _contents(
    children: Sequence[ChildPlan], carried: Mapping[str, bytes], continuation: _Continuation | None
) -> dict[str, bytes]:
    """Every file of the plan but its manifest."""
    contents = plan_files.inside(CARRIED, carried)
    for child in children:
        contents[plan_files.child_file(child.task)] = records.canonical(child)
    if continuation:
        contents |= plan_files.inside(EARLIER, continuation.published)
    # Git must never convert line ends here.
    contents[seals.ATTRIBUTES] = b"* -text\n"
    return contents


def _write(out: Path, manifest: Manifest, contents: Mapping[str, bytes]) -> ExperimentPlan:
    contents = {**contents, MANIFEST_FILE: records.canonical(manifest)}
    # Read back first, so that no plan is written that would not open.
    planned = plan_files.parse(contents.__getitem__, out)
    with files.new_folder(out) as draft:
        files.write_tree(draft, contents)
    return planned


def plan(file: Path, out: Path, after: tuple[Path, Path] | None = None) -> ExperimentPlan:
    """`after` is the folder and the ledger of a stopped experiment, whose unreserved slots it takes."""
    files.require_new(out)
    experiment = records.read_toml(file, Experiment)
    limits.PROFILES.check(len(experiment.profiles), file)
    home = file.absolute().parent
    by_name = _load_tasks(experiment, home)
    by_id = {task.id: task for task in by_name.values()}
    slots = _slots(experiment, by_name, file)

    continuation = None
    if after:
        continuation = _continue(after, experiment, slots, by_id)
        slots = continuation.slots

    carried: dict[str, bytes] = {}
    used_profiles = sorted({slot.profile for slot in slots})
    agents = {name: _pin_agent(experiment.profiles[name], home, carried) for name in used_profiles}
    router = None
    if continuation:
        _require_same_files(carried, continuation.stopped)
    elif experiment.router:
        router = _pin_agent(experiment.router, home, carried)

    children = []
    attempts = attempt_by_profile(agents)
    for name, profiles in profiles_by_task(slots).items():
        children.append(_child_plan(by_id[name], [attempts[profile] for profile in profiles], out))
    census.require_partitions([child.request for child in children], experiment.domain, [home, out])

    contents = _contents(children, carried, continuation)
    manifest = Manifest(
        id=experiment.id,
        domain=experiment.domain,
        riido=code_digest(),
        agents=agents,
        router=router,
        statements=experiment.statements,
        contents={name: sha256(data) for name, data in contents.items()},
        slots=slots,
        continues=continuation.stopped.digest if continuation else None,
    )
    return _write(out, manifest, contents)
