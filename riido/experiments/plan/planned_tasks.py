"""How a child plan names its task, and holds it to what it was."""

import os
from pathlib import Path

from riido.core.errors import Refusal
from riido.core.shipped import RECIPES
from riido.experiments.plan.manifest import ChildPlan
from riido.task import loading as tasks
from riido.task.loading import Task

SHIPPED = RECIPES / "tasks"


def digests(task: Task) -> dict[str, str]:
    """The lock's own digest is last. It covers the others, which say better what changed."""
    locked = task.lock.digests
    return {
        "prompt": locked.prompt,
        "spec": locked.spec,
        "definition": locked.definition,
        "contract": locked.contract,
        "recipe": locked.recipe,
        "lock": task.lock_digest,
    }


def location(task: Task, plan_folder: Path) -> str:
    folder = task.folder.resolve()
    if folder.parent == SHIPPED.resolve():
        return folder.name
    return f"./{os.path.relpath(folder, plan_folder.resolve())}"


def require_planned(task: Task, child: ChildPlan) -> None:
    for name, digest in digests(task).items():
        if digest != child.digests.get(name):
            message = f"the task {child.task} is not as it was planned: its {name} differs"
            raise Refusal("binding_mismatch", message, "Restore the task, or plan again.")


def load(plan_folder: Path, child: ChildPlan) -> Task:
    root = plan_folder.resolve() if "/" in child.location else SHIPPED
    task = tasks.load((root / child.location).resolve())
    require_planned(task, child)
    return task
