"""Ask the router about a prompt. Its answer is recorded, and changes no slot."""

from collections.abc import Collection

from riido.core.digests import sha256
from riido.core.records import ForeignRecord
from riido.experiments.agents import workspace as workspaces
from riido.experiments.agents.launching import Runner
from riido.experiments.events import last_event
from riido.experiments.ledger.receipts import Routing
from riido.task.loading import Task


class RouterAnswer(ForeignRecord):
    """A line of JSON from the router. A null prediction abstains."""

    prediction: str | None
    truncated: bool | None = None


def ask(router: Runner, task: Task, profiles: Collection[str]) -> Routing:
    with workspaces.empty() as workspace:
        outcome = router.run(workspace, router.prepare(workspace, task.prompt)).outcome
    answer = last_event(outcome.stdout, RouterAnswer)
    if not (outcome.succeeded and answer and answer.prediction in (None, *profiles)):
        answer = None
    return Routing(
        task=task.id,
        prompt=sha256(task.prompt),
        prompt_bytes=len(task.prompt),
        state="failed" if answer is None else "predicted" if answer.prediction else "abstained",
        prediction=answer.prediction if answer else None,
        truncated=answer.truncated if answer else None,
    )
