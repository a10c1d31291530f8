"""Inspect's task: a sample for each of riido's tasks, and an ordinary agent to solve them."""

import os

from inspect_ai import Task, task
from inspect_ai.agent import react
from inspect_ai.dataset import Dataset, MemoryDataset, Sample
from inspect_ai.solver import generate
from inspect_ai.tool import bash
from inspect_ai.util import SandboxEnvironmentSpec

from riido.core.errors import Refusal
from riido.integrations.inspect.environment import ShellConfig
from riido.integrations.inspect.samples import TASK_ID
from riido.integrations.inspect.scoring import verdict, wants_patch
from riido.integrations.rewards import trl_rows
from riido.integrations.services import open_service
from riido.shell.limits import DEFAULT_SECONDS
from riido.shell.places import WORKSPACE

_MOST_MESSAGES = 200
_INSTRUCTIONS = (
    f"You work on Go code in {WORKSPACE}, where each command starts. Go and the code's dependencies are"
    " installed, and there is no network. No process outlives the command that started it. Make the change"
    " by editing the files there: they are your answer, and you need not commit them."
)


def _as_dataset(prompts: dict[str, str]) -> Dataset:
    samples = [Sample(prompt, id=task_id, metadata={TASK_ID: task_id}) for task_id, prompt in prompts.items()]
    return MemoryDataset(samples, name="riido")


def dataset(tasks: str | None = None, server: str | None = None, ids: list[str] | None = None) -> Dataset:
    """A sample for each task, or for each of `ids`. It holds the task's prompt and id, and nothing else."""
    with open_service(tasks=tasks, server=server) as service:
        chosen = service.task_ids() if ids is None else ids
        return _as_dataset({task_id: service.spec(task_id).prompt for task_id in chosen})


def _require_served(server: str, samples: Dataset) -> None:
    """A server that is out of reach, or lacks a task, should show before a model has been paid."""
    with open_service(server=server) as service:
        missing = {str(sample.id) for sample in samples} - {*service.task_ids()}
    if missing:
        raise Refusal("unknown_task", f"the server has no task {min(missing)}", "Give both the same tasks.")


def _listed(ids: str | list[str] | None) -> list[str] | None:
    """Inspect's command line gives one id bare, and reads an id of digits as a number."""
    if ids is None:
        return None
    return [str(each) for each in ids] if isinstance(ids, list | tuple) else [str(ids)]


@task
def solve(
    tasks: str | None = None,
    ids: str | list[str] | None = None,
    server: str | None = None,
    reward: str = "binary",
    answer: str = "checkout",
    timeout: int = DEFAULT_SECONDS,
    show_sealed: bool = False,
) -> Task:
    """Solve Go tasks, and have riido verify the work.

    Args:
        tasks: The folder of tasks. By default, the shipped ones.
        ids: Only these tasks.
        server: The address of `riido serve`, which then gives the verdicts.
        reward: `binary` or `partial`.
        answer: `checkout` for an agent with a shell, or `patch` for one reply that holds a diff.
        timeout: The seconds that one of the agent's commands may take.
        show_sealed: Give the score of a sealed task its patch and its whole verdict.
    """
    if tasks:
        tasks = os.path.abspath(os.path.expanduser(str(tasks)))
    scorer = verdict(tasks, server, reward, answer, show_sealed=show_sealed)
    if wants_patch(answer):
        # The model must be given its prompt, and nothing is trained on these rows.
        rows = trl_rows(tasks, server=server, ids=_listed(ids), show_sealed=True)
        prompts = {row[TASK_ID]: row["prompt"][0]["content"] for row in rows}
        return Task(_as_dataset(prompts), solver=generate(), scorer=scorer)
    # The shell needs the tasks on this machine, wherever they are verified.
    samples = dataset(tasks, ids=_listed(ids))
    if server is not None:
        _require_served(server, samples)
    return Task(
        samples,
        solver=react(prompt=_INSTRUCTIONS, tools=[bash(timeout=timeout)]),
        scorer=scorer,
        sandbox=SandboxEnvironmentSpec("riido", ShellConfig(tasks=tasks)),
        message_limit=_MOST_MESSAGES,
    )
