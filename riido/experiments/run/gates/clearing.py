"""All the gates of one run. The cheap ones come first."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from riido import __version__
from riido.core import cache, records
from riido.core.errors import Refusal, Unavailable
from riido.core.git import freezing
from riido.core.shipped import RECIPES
from riido.experiments.agents import probe
from riido.experiments.agents.launching import AgentRunner
from riido.experiments.agents.view import HiddenFolders
from riido.experiments.counts import census
from riido.experiments.ledger import claims
from riido.experiments.ledger.receipts import Gates
from riido.experiments.ledger.storage import ExperimentLedger
from riido.experiments.plan import installation, plan_files, planned_tasks
from riido.experiments.plan.manifest import Agent, ChildPlan, profiles_by_task
from riido.experiments.plan.plan_files import CARRIED, ExperimentPlan
from riido.experiments.run.display import Display
from riido.experiments.run.gates import of_task, planned_riido, remembered
from riido.golang.toolchain import releases
from riido.sandbox import turns
from riido.task import sources
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE, Task

_DESCRIPTORS_AN_ATTEMPT = 24


class FrozenPlan(NamedTuple):
    folder: Path
    plan: ExperimentPlan
    repository: Path
    # The commit that holds it.
    commit: str


class Clearance(NamedTuple):
    """The record of the gates, and what passed them."""

    gates: Gates
    runners: Mapping[str, AgentRunner]
    router: AgentRunner | None


def require_frozen(folder: Path, plan: ExperimentPlan) -> FrozenPlan:
    repository, name = freezing.locate(folder)
    contents = {freezing.name_in(name, inner): data for inner, data in plan.contents.items()}
    commit = freezing.holding_commit(repository, contents, "plan_not_frozen")
    return FrozenPlan(folder, plan, repository, commit)


def _require_toolchains(plan: ExperimentPlan) -> None:
    remedy = "Use the planned one. Otherwise plan again or, once slots are spent, `riido experiment stop`."
    toolchains = {(child.go, child.go_identity) for child in plan.children.values()}
    for release, identity in sorted(toolchains):
        if releases.find(release).identity != identity:
            message = f"this {release} is another build than the planned one"
            raise Refusal("toolchain_changed", message, remedy)


def _require_descriptors(concurrency: int) -> None:
    """An attempt that ran out of them after its reservation would waste its slot."""
    # The places leave room for one attempt.
    needed = _DESCRIPTORS_AN_ATTEMPT * (concurrency - 1)
    turns.allow_descriptors(needed)
    if needed and turns.spare_descriptors() < needed:
        message = f"`ulimit -n` allows too few open files for {concurrency} attempts at a time"
        remedy = f"Raise its hard limit by {needed - turns.spare_descriptors():.0f} or more."
        raise Unavailable("resource_limit", message, remedy)


def _private_folders(frozen: FrozenPlan, child: ChildPlan) -> Iterable[Path]:
    """Only the definition is read here. The whole task is held to the plan before each of its slots."""
    folder = planned_tasks.folder_of(frozen.folder, child)
    definition = records.read_toml(folder / DEFINITION_FILE, Definition) if folder.is_dir() else None
    if definition is None or records.digest(definition) != child.digests["definition"]:
        # It says best what is wrong.
        definition = planned_tasks.load(frozen.folder, child).definition
    yield folder
    address = definition.source.git
    if address and not sources.is_remote(address):
        yield (folder / address).resolve()


def _hidden_folders(frozen: FrozenPlan, ledger: Path) -> HiddenFolders:
    own = [frozen.folder, ledger, RECIPES, cache.root(), claims.git_folder(frozen.repository)]
    private = {path.resolve() for path in (*own, *installation.installed_packages())}
    for child in frozen.plan.children.values():
        private.update(_private_folders(frozen, child))
    return HiddenFolders(frozenset(private), frozen.repository.resolve())


def _checked_runner(agent: Agent, plan: ExperimentPlan, hidden: HiddenFolders) -> AgentRunner:
    carried = plan_files.below(plan.contents, CARRIED)
    runner = AgentRunner(agent, {name: carried[name] for name in agent.profile.carried_files}, hidden)
    runner.check_program()
    return runner


def _require_sound_sandbox(profile: str, runner: AgentRunner, task: Task) -> None:
    if fault := probe.fault(runner, task):
        message = f"the sandbox of the profile {profile} is not sound: {fault}"
        remedy = "No slot was spent. Check the profile's settings, and run `riido doctor`."
        raise Unavailable("sandbox_broken", message, remedy)


def clear(frozen: FrozenPlan, ledger: ExperimentLedger, coming: range, display: Display) -> Clearance:
    """Check every pin of the plan. Try all of it before the first slot, and later what is `coming`."""
    folder, plan, repository, commit = frozen
    manifest = plan.manifest
    origin, riido_commit = installation.require_clean()
    planned_riido.require_planned(manifest, folder, ledger)
    _require_toolchains(plan)
    _require_descriptors(manifest.concurrency)
    hidden = _hidden_folders(frozen, ledger.folder)
    census.require_partitions(plan.children.values(), manifest.domain, folder)

    slots = [manifest.slots[slot - 1] for slot in coming] if ledger.state.reservations else manifest.slots
    profiles = sorted({slot.profile for slot in slots})
    runners = {name: _checked_runner(manifest.agents[name], plan, hidden) for name in profiles}
    router = _checked_runner(manifest.router, plan, hidden) if manifest.router else None
    first_task = planned_tasks.load(folder, plan.children[slots[0].task])
    for name, runner in runners.items():
        display.say(f"gate: the sandbox of {name}")
        _require_sound_sandbox(name, runner, first_task)

    profiles_of = profiles_by_task(slots)

    def check(child: ChildPlan) -> remembered.Controls:
        task = planned_tasks.load(folder, child)
        controls = of_task.check_controls(task)
        last_profile = profiles_of[child.task][-1]
        of_task.self_check(task, runners[last_profile])
        return controls

    children = [plan.children[name] for name in profiles_of]
    controls = remembered.pass_all(children, check, remembered.GateNotes(repository), display)
    recorded = {name for earlier in ledger.state.gates for name in earlier.controls}
    gates = Gates(
        frozen_commit=commit,
        riido_version=__version__,
        riido_origin=origin,
        riido_commit=riido_commit,
        controls={name: found for name, found in controls.items() if name not in recorded},
        probed_profiles=profiles,
    )
    return Clearance(gates, runners, router)
