"""Ask the router about a prompt. Its answer is recorded, and changes no slot."""

from collections.abc import Collection
from pathlib import Path

from riido.core.digests import sha256
from riido.core.progress import Progress
from riido.core.records import ForeignRecord
from riido.core.system.threads import in_order
from riido.experiments.agents import workspace as workspaces
from riido.experiments.agents.launching import AgentRunner
from riido.experiments.events import last_event
from riido.experiments.ledger.receipts import Routing, RoutingState
from riido.experiments.plan import planned_tasks
from riido.experiments.plan.manifest import ChildPlan
from riido.experiments.plan.plan_files import ExperimentPlan
from riido.task.loading import Task


class RouterAnswer(ForeignRecord):
    """A line of JSON from the router. A null prediction abstains."""

    prediction: str | None
    truncated: bool | None = None


def _answer(router: AgentRunner, prompt: bytes, profiles: Collection[str]) -> RouterAnswer | None:
    """None if the router failed, gave no answer, or named a profile that there is not."""
    with workspaces.empty() as workspace:
        outcome = router.run(workspace, router.prepare(workspace, prompt)).outcome
    answer = last_event(outcome.stdout, RouterAnswer)
    if not outcome.succeeded or answer is None:
        return None
    if answer.prediction is not None and answer.prediction not in profiles:
        return None
    return answer


def _state(answer: RouterAnswer | None) -> RoutingState:
    if answer is None:
        return "failed"
    return "predicted" if answer.prediction else "abstained"


def _ask(router: AgentRunner, task: Task, profiles: Collection[str]) -> Routing:
    answer = _answer(router, task.prompt, profiles)
    return Routing(
        task=task.id,
        prompt=sha256(task.prompt),
        prompt_bytes=len(task.prompt),
        state=_state(answer),
        prediction=answer.prediction if answer else None,
        truncated=answer.truncated if answer else None,
    )


def ask_all(router: AgentRunner, folder: Path, plan: ExperimentPlan, progress: Progress) -> list[Routing]:
    def ask_about(child: ChildPlan) -> Routing:
        return _ask(router, planned_tasks.load(folder, child), plan.manifest.agents)

    routings = []
    with progress("router", len(plan.children)) as advance:
        for routing in in_order(ask_about, plan.children.values(), plan.manifest.concurrency):
            routings.append(routing)
            advance()
    return routings
