"""What must hold before a slot is spent. The cheap checks come first."""

import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from riido import __version__
from riido.batch.local import verify_all
from riido.core import cache
from riido.core.errors import Refusal, Unavailable
from riido.core.git import freezing
from riido.core.shipped import RECIPES, code_digest
from riido.core.text import excerpt
from riido.experiments.agents import probe
from riido.experiments.agents import workspace as workspaces
from riido.experiments.agents.launching import AgentRunner
from riido.experiments.agents.view import HiddenFolders
from riido.experiments.agents.workspace import AgentWorkspace
from riido.experiments.counts import census
from riido.experiments.ledger import claims
from riido.experiments.ledger.receipts import Gates, explanation
from riido.experiments.plan import installation, plan_files, planned_tasks
from riido.experiments.plan.manifest import Agent, Slot, profiles_by_task
from riido.experiments.plan.plan_files import CARRIED, ExperimentPlan
from riido.golang.modules import go_mod
from riido.golang.toolchain import releases
from riido.task import sources
from riido.task.loading import Task
from riido.verify.verdict import Status
from riido.verify.verifier import Verifier

# Shows a line of progress.
Say = Callable[[str], object]

_SELF_CHECK = 'cd "./$1" && shift && go build -o /dev/null "$@"'


class Clearance(NamedTuple):
    """The record of the gates, and what passed them."""

    gates: Gates
    tasks: Mapping[str, Task]
    runners: Mapping[str, AgentRunner]
    router: AgentRunner | None


def require_frozen(folder: Path, plan: ExperimentPlan) -> tuple[Path, str]:
    """Returns the repository, and the commit that holds the plan."""
    repository, name = freezing.locate(folder)
    contents = {freezing.name_in(name, inner): data for inner, data in plan.contents.items()}
    return repository, freezing.holding_commit(repository, contents, "plan_not_frozen")


def _require_pins(plan: ExperimentPlan) -> None:
    remedy = "Use the planned one. Otherwise plan again or, once slots are spent, `riido experiment stop`."
    if code_digest() != plan.manifest.riido:
        raise Refusal("riido_changed", "this is another riido than the one that made the plan", remedy)
    toolchains = {(child.go, child.go_identity) for child in plan.children.values()}
    for release, identity in sorted(toolchains):
        if releases.find(release).identity != identity:
            message = f"this {release} is another build than the planned one"
            raise Refusal("toolchain_changed", message, remedy)


def _hidden_folders(repository: Path, folder: Path, ledger: Path, tasks: Iterable[Task]) -> HiddenFolders:
    private = [folder, ledger, RECIPES, cache.root(), claims.git_folder(repository)]
    for task in tasks:
        private.append(task.folder)
        if source := sources.local_repository(task):
            private.append(source)
    return HiddenFolders(frozenset(path.resolve() for path in private), repository.resolve())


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


def check_controls(task: Task) -> dict[str, Status]:
    """The reference must be accepted, and no other control."""
    patches = {"reference": task.reference, "untouched": b""}
    for name, patch in task.wrong.items():
        patches[f"wrong/{name}"] = patch
    verdicts = dict(zip(patches, verify_all(Verifier(task), patches.values()), strict=True))
    for name, verdict in verdicts.items():
        if verdict.cause == "environment":
            message = f"the controls of {task.id} could not be verified: {explanation(verdict)}"
            raise Unavailable(verdict.reason, message)
        is_accepted = verdict.status == "accepted"
        must_be_accepted = name == "reference"
        if is_accepted != must_be_accepted:
            message = f"the control {name} of {task.id} is {verdict.status} ({explanation(verdict)})"
            raise Refusal("control_failed", message, "Put the task right; `riido task check` tells more.")
    return {name: verdict.status for name, verdict in verdicts.items()}


def _fault_in_building(task: Task, runner: AgentRunner, workspace: AgentWorkspace) -> str | None:
    for folder, patterns, env in workspace.tested:
        argv = ["/bin/sh", "-c", _SELF_CHECK, "sh", folder, *patterns]
        outcome = runner.check(workspace._replace(env=env), argv)
        if not outcome.succeeded:
            return f"does not build: {excerpt(outcome.stderr) or outcome.ending}"
    modules = task.lock.build.modules or [""]
    for module, last in product(modules, ("go.mod", "go.sum")):
        name = posixpath.join(module, last)
        path = workspace.tree / name
        if path.is_file() and not path.is_symlink() and path.read_bytes() != workspace.base.get(name):
            return f"has its {name} changed by the go command"
    recipe = task.lock.recipe
    text = workspace.base.get(posixpath.join(modules[0], "go.mod"), b"")
    language = go_mod.read(releases.find(recipe.toolchain), text).language
    if language != recipe.language:
        return f"builds as Go {language}, but its candidates are judged as Go {recipe.language}"
    return None


def self_check(task: Task, runner: AgentRunner) -> None:
    """An agent's own `go build` must work, in the language that its candidate is judged in."""
    with workspaces.opened(task) as workspace:
        fault = _fault_in_building(task, runner, workspace)
    if fault:
        remedy = 'Use a task whose source builds, with `language = "original"`.'
        raise Refusal("self_check_failed", f"the workspace of {task.id} {fault}", remedy)


def clear(folder: Path, plan: ExperimentPlan, ledger: Path, slots: Sequence[Slot], say: Say) -> Clearance:
    """Check every pin of the plan, and try the tasks and the profiles of `slots`."""
    manifest = plan.manifest
    repository, commit = require_frozen(folder, plan)
    origin, riido_commit = installation.require_clean()
    _require_pins(plan)
    tasks = {name: planned_tasks.load(folder, child) for name, child in plan.children.items()}
    census.require_partitions(plan.requests(), manifest.domain, [folder])

    hidden = _hidden_folders(repository, folder, ledger, tasks.values())
    profiles = sorted({slot.profile for slot in slots})
    runners = {name: _checked_runner(manifest.agents[name], plan, hidden) for name in profiles}
    router = _checked_runner(manifest.router, plan, hidden) if manifest.router else None
    for name, runner in runners.items():
        say(f"gate: the sandbox of {name}")
        _require_sound_sandbox(name, runner, tasks[slots[0].task])

    controls = {}
    profiles_of = profiles_by_task(slots)
    for number, name in enumerate(profiles_of, 1):
        say(f"gate: the controls and the self-check of {name} ({number}/{len(profiles_of)})")
        controls[name] = check_controls(tasks[name])
        last_profile = profiles_of[name][-1]
        self_check(tasks[name], runners[last_profile])
    gates = Gates(
        frozen_commit=commit,
        riido_version=__version__,
        riido_origin=origin,
        riido_commit=riido_commit,
        controls=controls,
        probed_profiles=profiles,
    )
    return Clearance(gates, tasks, runners, router)
