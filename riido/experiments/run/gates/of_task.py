"""The gates on one task: its controls, and an agent's own build of it."""

import posixpath
from itertools import product

from riido.batch.local import verify_all
from riido.core.errors import Refusal, Unavailable
from riido.core.text import excerpt
from riido.experiments.agents import workspace as workspaces
from riido.experiments.agents.launching import AgentRunner
from riido.experiments.agents.workspace import AgentWorkspace
from riido.experiments.ledger.receipts import explanation
from riido.golang.modules import go_mod
from riido.golang.toolchain import releases
from riido.task.loading import Task
from riido.verify.verdict import Status
from riido.verify.verifier import Verifier
from riido.verify.withholding import outcome_only

# A tested package may hold only tests, or be one that the solution adds. `go build` would refuse either.
_SELF_CHECK = """set -ef
cd "./$1"
shift
packages=$(go list -e -f '{{if or .GoFiles .CgoFiles}}{{.ImportPath}}{{end}}' "$@")
[ -z "$packages" ] || go build -o /dev/null $packages
"""


def check_controls(task: Task) -> dict[str, Status]:
    """The reference must be accepted, and no other control."""
    patches = {"reference": task.reference, "untouched": b""}
    for name, patch in task.wrong.items():
        patches[f"wrong/{name}"] = patch
    verdicts = dict(zip(patches, verify_all(Verifier(task), patches.values()), strict=True))
    for name, verdict in verdicts.items():
        why = explanation(outcome_only(verdict) if task.definition.is_sealed else verdict)
        if verdict.cause == "environment":
            message = f"the controls of {task.id} could not be verified: {why}"
            raise Unavailable(verdict.reason, message)
        is_accepted = verdict.status == "accepted"
        must_be_accepted = name == "reference"
        if is_accepted != must_be_accepted:
            message = f"the control {name} of {task.id} is {verdict.status} ({why})"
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
