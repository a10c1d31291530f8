"""What must hold before a slot is spent. The cheap checks come first."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from riido import __version__
from riido.batch.local import verify_all
from riido.core import cache
from riido.core.errors import Refusal, Unavailable
from riido.core.git import freezing
from riido.core.shipped import RECIPES
from riido.core.text import excerpt
from riido.experiments.agents import command, probe
from riido.experiments.agents import workspace as workspaces
from riido.experiments.agents.launching import Runner
from riido.experiments.agents.view import Hidden
from riido.experiments.counts import census
from riido.experiments.ledger import claims, results
from riido.experiments.ledger.receipts import Gates
from riido.experiments.plan import installation
from riido.experiments.plan.plans import Agent, Plan, Slot
from riido.golang.modules import go_mod
from riido.golang.toolchain import releases
from riido.task import sources
from riido.task.loading import Task
from riido.verify.verdict import Status
from riido.verify.verifier import Verifier

Say = Callable[[str], object]
_SELF_CHECK = 'go list -m -f "{{.GoVersion}}" && go build -o /dev/null "$@"'


class Cleared(NamedTuple):
    gates: Gates
    tasks: Mapping[str, Task]
    runners: Mapping[str, Runner]
    router: Runner | None


def require_frozen(folder: Path, plan: Plan) -> tuple[Path, str]:
    """Returns the repository, and the commit that holds the plan."""
    repository, name = freezing.locate(folder)
    contents = {freezing.name_in(name, inner): data for inner, data in plan.contents.items()}
    return repository, freezing.holding_commit(repository, contents, "plan_not_frozen")


def _require_pins(plan: Plan) -> None:
    remedy = "Use the planned one. Otherwise plan again or, once slots are spent, `riido experiment stop`."
    if installation.digest() != plan.manifest.riido:
        raise Refusal("riido_changed", "this is another riido than the one that made the plan", remedy)
    for release, identity in {(child.go, child.go_identity) for child in plan.children.values()}:
        if releases.find(release).identity != identity:
            raise Refusal(
                "toolchain_changed", f"this {release} is another build than the planned one", remedy
            )


def _task_folders(task: Task) -> Iterator[Path]:
    yield task.folder
    source = task.definition.source
    if source.git and not sources.is_remote(source.git):
        yield task.folder / source.git


def check_controls(task: Task) -> dict[str, Status]:
    patches = {
        "reference": task.reference,
        "untouched": b"",
        **{f"wrong/{n}": p for n, p in task.wrong.items()},
    }
    verdicts = dict(zip(patches, verify_all(Verifier(task), patches.values()), strict=True))
    for name, verdict in verdicts.items():
        said = verdict.diagnostics[0].message if verdict.diagnostics else verdict.reason
        if verdict.cause == "environment":
            raise Unavailable(verdict.reason, f"the controls of {task.id} could not be verified: {said}")
        if (verdict.status == "accepted") != (name == "reference"):
            message = f"the control {name} of {task.id} is {verdict.status} ({said})"
            raise Refusal("control_failed", message, "Put the task right; `riido task check` tells more.")
    return {name: verdict.status for name, verdict in verdicts.items()}


def self_check(task: Task, runner: Runner) -> None:
    """An agent's own `go build` must work, in the language that its candidate is judged in."""
    with workspaces.opened(task) as workspace:
        packages = task.definition.packages or ["./..."]
        outcome = runner.check(workspace, ["/bin/sh", "-c", _SELF_CHECK, "sh", *packages])
        pins = (name for name in ("go.mod", "go.sum") if (workspace.tree / name).exists())
        changed = [name for name in pins if (workspace.tree / name).read_bytes() != workspace.base.get(name)]
    # The go command prints no version for a go.mod without a go line.
    language, judged = outcome.stdout.decode().strip() or go_mod.DEFAULT_LANGUAGE, task.lock.recipe.language
    if not outcome.succeeded:
        fault = f"does not build: {excerpt(outcome.stderr) or outcome.ending}"
    elif changed:
        fault = f"has its {changed[0]} changed by the go command"
    elif go_mod.language_of(language) != judged:
        fault = f"builds as Go {language}, but its candidates are judged as Go {judged}"
    else:
        return
    remedy = 'Use a task whose source builds, with `language = "original"`.'
    raise Refusal("self_check_failed", f"the workspace of {task.id} {fault}", remedy)


def clear(folder: Path, plan: Plan, ledger: Path, slots: Sequence[Slot], say: Say) -> Cleared:
    """Check every pin of the plan, and try the tasks and the profiles of `slots`."""
    repository, commit = require_frozen(folder, plan)
    origin, riido_commit = installation.require_clean()
    _require_pins(plan)
    tasks = {name: results.planned_task(folder, child) for name, child in plan.children.items()}
    census.require_partitions(
        [child.request for child in plan.children.values()], plan.manifest.domain, [folder]
    )

    private = [folder, ledger, RECIPES, cache.root(), claims.git_folder(repository)]
    private += [place for task in tasks.values() for place in _task_folders(task)]
    hidden, carried = Hidden(frozenset(map(Path.resolve, private)), repository.resolve()), plan.below("files")

    def runner_of(agent: Agent) -> Runner:
        runner = Runner(agent, {name: carried[name] for name in command.carried_names(agent.profile)}, hidden)
        runner.check_program()
        return runner

    runners = {
        name: runner_of(plan.manifest.agents[name]) for name in sorted({slot.profile for slot in slots})
    }
    router = runner_of(plan.manifest.router) if plan.manifest.router else None
    for name, runner in runners.items():
        say(f"gate: the sandbox of {name}")
        if fault := probe.fault(runner, tasks[slots[0].task]):
            remedy = "No slot was spent. Check the profile's settings, and run `riido doctor`."
            raise Unavailable(
                "sandbox_broken", f"the sandbox of the profile {name} is not sound: {fault}", remedy
            )
    controls, first_profiles = {}, {slot.task: slot.profile for slot in slots}
    for number, (name, profile) in enumerate(first_profiles.items(), 1):
        say(f"gate: the controls and the self-check of {name} ({number}/{len(first_profiles)})")
        controls[name] = check_controls(tasks[name])
        self_check(tasks[name], runners[profile])
    gates = Gates(
        frozen_commit=commit,
        riido_version=__version__,
        riido_origin=origin,
        riido_commit=riido_commit,
        controls=controls,
        probed_profiles=[*runners],
    )
    return Cleared(gates, tasks, runners, router)
