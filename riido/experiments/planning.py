"""Turn an experiment file into a plan. The same inputs always give the same bytes."""

import os
from collections.abc import Mapping
from pathlib import Path

from riido.core import files, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.records import seals
from riido.core.shipped import RECIPES
from riido.experiments import limits
from riido.experiments.agents import command, programs
from riido.experiments.counts import census
from riido.experiments.ledger import results
from riido.experiments.plan import installation, order, plans, requests
from riido.experiments.plan.experiment import Experiment, Profile
from riido.experiments.plan.plans import EARLIER, MANIFEST_FILE, Agent, ChildPlan, Manifest, Plan, Slot
from riido.golang.toolchain import releases
from riido.task import loading as tasks
from riido.task.loading import Task


def _load_tasks(experiment: Experiment, home: Path) -> dict[str, Task]:
    """By the name that the file uses: a folder beside it, or else a shipped id."""
    found: dict[str, Task] = {}
    by_id: dict[str, Task] = {}
    for name in dict.fromkeys(experiment.tasks or (slot.task for slot in experiment.slots)):
        is_shipped = "/" not in name and not os.path.exists(home / name) and name in tasks.shipped_ids()
        found[name] = task = tasks.load(RECIPES / "tasks" / name if is_shipped else home / name)
        if (twin := by_id.setdefault(task.id, task)).lock_digest != task.lock_digest:
            message = f"{twin.folder} and {task.folder} are different tasks with the id {task.id}"
            raise Refusal("duplicate_task", message, "Give each its own id.")
        if task.definition.prompt_is_draft:
            remedy = "Finish prompt.md, remove `prompt_is_draft`, and lock the task again."
            raise Refusal("prompt_is_draft", f"the prompt of {task.id} is still a draft", remedy)
    return found


def _slots(experiment: Experiment, loaded: Mapping[str, Task], file: Path) -> list[Slot]:
    if experiment.slots:
        limits.SLOTS.check(len(experiment.slots), file)
        return [Slot(task=loaded[slot.task].id, profile=slot.profile) for slot in experiment.slots]
    ids, repeats = [loaded[name].id for name in experiment.tasks], experiment.repeats or 1
    if len(set(ids)) < len(ids):
        raise Refusal("duplicate_task", f"{file} lists a task twice", "List it once, and set `repeats`.")
    limits.SLOTS.check(len(ids) * len(experiment.profiles) * repeats, file)
    return [
        Slot(task=task, profile=profile)
        for task, profile in order.balanced(ids, [*experiment.profiles], repeats, experiment.seed or 0)
    ]


def _agent(profile: Profile, home: Path, contents: dict[str, bytes]) -> Agent:
    """Pin the program, and add the profile's files to `contents`."""
    for name in command.carried_names(profile):
        if not files.is_inside(name):
            raise Refusal(
                "unsafe_path", f"{name} is not below {home}", "Copy it there, or use an absolute path."
            )
        contents[f"files/{name}"] = files.read_bytes(home / name, limits.PROFILE_FILE)
    program = command.carried_program(profile)
    return Agent(
        profile=profile, program=sha256(contents[f"files/{program}"]) if program else programs.pin(profile)
    )


def _child(task: Task, profiles: list[str], agents: Mapping[str, Agent], out: Path) -> ChildPlan:
    folder = task.folder.resolve()
    is_shipped = folder.parent == (RECIPES / "tasks").resolve()
    return ChildPlan(
        task=task.id,
        location=folder.name if is_shipped else f"./{os.path.relpath(folder, out.resolve())}",
        digests={
            "lock": task.lock_digest,
            **{name: getattr(task.lock.digests, name) for name in plans.BOUND},
        },
        language=task.lock.recipe.language,
        go=task.lock.recipe.toolchain,
        go_identity=releases.find(task.lock.recipe.toolchain).identity,
        riido=installation.digest(),
        request=requests.of_task(task),
        attempts=plans.attempts_of(profiles, agents),
    )


def _unpinned(profile: Profile) -> Profile:
    """A continuation's program may be another build, since a broken one is a reason to stop."""
    return profile.model_copy(update={"program_sha256": None})


def _rest_of(stopped: Plan, status: results.Status, experiment: Experiment, slots: list[Slot]) -> list[Slot]:
    if not status.stopped:
        remedy = "Resume it with `riido experiment run`, or end it with `riido experiment stop`."
        raise Refusal("not_stopped", f"the experiment to continue is {status.state}, not stopped", remedy)
    if not (rest := stopped.manifest.slots[status.reservations :]):
        raise Refusal(
            "budget_spent", "the stopped experiment has no unreserved slot", "Report on it as it is."
        )
    then = {name: _unpinned(agent.profile) for name, agent in stopped.manifest.agents.items()}
    now = {name: _unpinned(experiment.profiles.get(name, then[name])) for name in then}
    if slots[-len(rest) :] != rest or then != now or experiment.domain != stopped.manifest.domain:
        message = "the experiment file has other slots, profiles or another domain than the stopped plan"
        raise Refusal("binding_mismatch", message, "Continue from the file that it was planned from.")
    return rest


def plan(file: Path, out: Path, after: tuple[Path, Path] | None = None) -> Plan:
    """`after` is the folder and the ledger of a stopped experiment, whose unreserved slots it takes."""
    files.require_new(out)
    experiment, home = records.read_toml(file, Experiment), file.absolute().parent
    limits.PROFILES.check(len(experiment.profiles), file)
    loaded = _load_tasks(experiment, home)
    slots, by_id = _slots(experiment, loaded, file), {task.id: task for task in loaded.values()}
    contents: dict[str, bytes] = {}
    stopped = plans.read(after[0]) if after else None
    if after and stopped:
        ledger = results.open_ledger(after[0], stopped, after[1]).read()
        slots = _rest_of(stopped, results.status_of(ledger), experiment, slots)
        for name in {slot.task for slot in slots}:
            results.require_planned(by_id[name], stopped.children[name])
        contents = {
            f"{EARLIER}/{n}": data for n, data in results.public_files(after[0], stopped, ledger).items()
        }
    profiles_by_task: dict[str, list[str]] = {}
    for slot in slots:
        profiles_by_task.setdefault(slot.task, []).append(slot.profile)
    used = {slot.profile for slot in slots}
    agents = {name: _agent(experiment.profiles[name], home, contents) for name in sorted(used)}
    router = _agent(experiment.router, home, contents) if experiment.router and not stopped else None
    if stopped and not plans.below(contents, "files").items() <= stopped.below("files").items():
        raise Refusal("binding_mismatch", "a profile's file differs from the stopped plan's", "Restore it.")
    children = [_child(by_id[name], profiles, agents, out) for name, profiles in profiles_by_task.items()]
    census.require_partitions([child.request for child in children], experiment.domain, [home, out])
    contents |= {plans.child_file(child.task): records.canonical(child) for child in children}
    # Git must never convert line ends here.
    contents[seals.ATTRIBUTES] = b"* -text\n"
    manifest = Manifest(
        id=experiment.id,
        domain=experiment.domain,
        riido=installation.digest(),
        agents=agents,
        router=router,
        statements=experiment.statements,
        contents={name: sha256(data) for name, data in contents.items()},
        slots=slots,
        continues=stopped.digest if stopped else None,
    )
    contents[MANIFEST_FILE] = records.canonical(manifest)
    # Read back first, so that no plan is written that would not open.
    planned = plans.parse(contents.__getitem__, out)
    with files.new_folder(out) as draft:
        files.write_tree(draft, contents)
    return planned
