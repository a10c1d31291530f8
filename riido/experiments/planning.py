"""Turn an experiment file into a plan. The same inputs always give the same bytes."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from riido.core import files, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.progress import Progress, no_progress
from riido.core.records import seals
from riido.core.shipped import code_digest
from riido.experiments import limits
from riido.experiments.agents import programs
from riido.experiments.counts import census
from riido.experiments.ledger import publishing, results, storage
from riido.experiments.ledger.results import LedgerStatus
from riido.experiments.plan import installation, order, plan_files, planned_tasks, prices, requests
from riido.experiments.plan.experiment_file import Experiment
from riido.experiments.plan.manifest import (
    Agent,
    ChildPlan,
    Manifest,
    PromptKind,
    Slot,
    attempt_by_profile,
    profiles_by_task,
)
from riido.experiments.plan.plan_files import CARRIED, EARLIER, MANIFEST_FILE, ExperimentPlan
from riido.experiments.plan.profile import Profile
from riido.golang.toolchain import releases
from riido.task import loading as tasks
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE, Task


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


def _prompt_kind(definition: Definition) -> PromptKind | None:
    if definition.prompt_is_draft:
        return "draft"
    return "model_written" if "prompt_writer" in definition.origin else None


def _child_plan(task: Task, out: Path) -> ChildPlan:
    """Without its attempts."""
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
        attempts=[],
        prompt_kind=_prompt_kind(task.definition),
    )


def _plan_tasks(names: Sequence[str], home: Path, out: Path, progress: Progress) -> dict[str, ChildPlan]:
    """By the name that the experiment file uses. A task can be large, so only one is in memory at a time."""
    by_name: dict[str, ChildPlan] = {}
    first_name: dict[str, str] = {}
    with progress("reading tasks", len(names)) as advance:
        for name in names:
            child = by_name[name] = _child_plan(tasks.load(_task_folder(name, home)), out)
            twin = first_name.setdefault(child.task, name)
            if by_name[twin].digests != child.digests:
                message = f"{twin} and {name} are different tasks with the id {child.task}"
                raise Refusal("duplicate_task", message, "Give each its own id.")
            advance()
    return by_name


def _expanded(names: Sequence[str], home: Path) -> list[str]:
    """A folder that holds tasks, as mining writes one, stands for all of them."""
    found = []
    for name in names:
        folder = _task_folder(name, home)
        inside = (
            [] if (folder / DEFINITION_FILE).exists() else sorted(folder.glob(f"[!.]*/{DEFINITION_FILE}"))
        )
        found += [os.path.join(name, path.parent.name) for path in inside] or [name]
    return found


def _slots(experiment: Experiment, by_name: Mapping[str, ChildPlan], file: Path) -> list[Slot]:
    if experiment.slots:
        limits.SLOTS.check(len(experiment.slots), file)
        return [Slot(task=by_name[slot.task].task, profile=slot.profile) for slot in experiment.slots]
    ids = [by_name[name].task for name in experiment.tasks]
    if len(set(ids)) < len(ids):
        raise Refusal("duplicate_task", f"{file} lists a task twice", "List it once, and set `repeats`.")
    repeats = experiment.repeats or 1
    limits.SLOTS.check(len(ids) * len(experiment.profiles) * repeats, file)
    return order.balanced(ids, list(experiment.profiles), repeats, experiment.seed or 0)


def _unpinned(profile: Profile) -> Profile:
    """A continuation's program may be another build, or have other prices: either is a reason to stop."""
    return profile.model_copy(update={"program_sha256": None, "prices": None})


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
    after: tuple[Path, Path], experiment: Experiment, slots: list[Slot], by_id: Mapping[str, ChildPlan]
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
        planned_tasks.require_digests(by_id[name].digests, stopped.children[name])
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


def _require_prices(experiment: Experiment) -> None:
    """A cap on a cost that cannot be estimated would hold nothing back."""
    for name, profile in experiment.profiles.items():
        if not profile.is_control and prices.of(profile) is None:
            message = (
                f"`max_usd` needs the price of {profile.model} in the profile {name}, and none is listed"
            )
            remedy = "Give the model's full name, or `prices = { input = ..., output = ... }` in the profile."
            raise Refusal("no_price", message, remedy)


def plan(
    file: Path, out: Path, after: tuple[Path, Path] | None = None, progress: Progress = no_progress
) -> ExperimentPlan:
    """`after` is the folder and the ledger of a stopped experiment, whose unreserved slots it takes."""
    files.require_new(out)
    experiment = records.read_toml(file, Experiment)
    limits.PROFILES.check(len(experiment.profiles), file)
    limits.CONCURRENCY.check(experiment.concurrency, file)
    if experiment.max_usd:
        _require_prices(experiment)
    home = file.absolute().parent
    experiment = experiment.model_copy(update={"tasks": _expanded(experiment.tasks, home)})
    names = dict.fromkeys(experiment.tasks or [slot.task for slot in experiment.slots])
    limits.SLOTS.check(len(names), file)
    by_name = _plan_tasks([*names], home, out, progress)
    by_id = {child.task: child for child in by_name.values()}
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
        own_attempts = [attempts[profile] for profile in profiles]
        children.append(by_id[name].model_copy(update={"attempts": own_attempts}))
    census.require_partitions(children, experiment.domain, out, home)

    contents = _contents(children, carried, continuation)
    manifest = Manifest(
        id=experiment.id,
        domain=experiment.domain,
        riido=code_digest(),
        riido_source=installation.source(),
        agents=agents,
        router=router,
        statements=experiment.statements,
        contents={name: sha256(data) for name, data in contents.items()},
        slots=slots,
        continues=continuation.stopped.digest if continuation else None,
        concurrency=experiment.concurrency,
        max_usd=experiment.max_usd,
    )
    return _write(out, manifest, contents)
