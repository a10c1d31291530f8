"""How a child plan names its task, and holds it to what it was."""

import os
from collections.abc import Mapping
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


def require_digests(found: Mapping[str, str], child: ChildPlan) -> None:
    for name, digest in found.items():
        if digest != child.digests.get(name):
            message = f"the task {child.task} is not as it was planned: its {name} differs"
            raise Refusal("binding_mismatch", message, "Restore the task, or plan again.")


def require_planned(task: Task, child: ChildPlan) -> None:
    require_digests(digests(task), child)


def folder_of(plan_folder: Path, child: ChildPlan) -> Path:
    root = plan_folder.resolve() if "/" in child.location else SHIPPED
    return (root / child.location).resolve()


def load(plan_folder: Path, child: ChildPlan) -> Task:
    task = tasks.load(folder_of(plan_folder, child))
    require_planned(task, child)
    return task
