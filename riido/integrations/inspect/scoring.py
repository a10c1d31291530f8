"""Inspect's scorer: riido's verdict on a sample's work."""

import json
import logging
import os
from functools import cache

from anyio import to_thread
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState
from inspect_ai.util import OutputLimitExceededError, SandboxEnvironment, sandbox

from riido.core import records
from riido.core.errors import Refusal, Unavailable
from riido.core.text import excerpt
from riido.integrations.inspect.environment import ShellEnvironment
from riido.integrations.inspect.samples import task_id_of
from riido.integrations.rewards import patch_in
from riido.integrations.rewards.judging import Judge
from riido.task.loading import Task
from riido.verify.service import BadPatch
from riido.verify.verdict import Verdict

_log = logging.getLogger("riido.inspect")
_GIT_SECONDS = 600
# An index of its own takes in new files, and leaves the agent's as it is.
# The patch goes to a file, because a sandbox may cut a command's output short in silence.
_WRITE_PATCH = """set -e
export GIT_INDEX_FILE="$2.index"
base=${1:-$(git rev-list --max-parents=0 HEAD)}
git read-tree "$base"
git add --all .
git diff-index --cached --patch --binary --no-renames --relative "$base" -- > "$2"
rm "$GIT_INDEX_FILE"
"""


def wants_patch(answer: str) -> bool:
    """Read the setting `answer`."""
    if answer not in ("checkout", "patch"):
        raise Refusal("invalid_setting", f"there is no answer {answer!r}", "Choose `checkout` or `patch`.")
    return answer == "patch"


def _own(environment: SandboxEnvironment) -> ShellEnvironment | None:
    try:
        return environment.as_type(ShellEnvironment)
    except TypeError:
        return None


async def _patch_from_git(environment: SandboxEnvironment, folder: str | None, base: str | None) -> bytes:
    file = f"/tmp/riido-{os.urandom(8).hex()}.patch"
    argv = ["sh", "-c", _WRITE_PATCH, "sh", base or "", file]
    done = await environment.exec(argv, cwd=folder, timeout=_GIT_SECONDS)
    if not done.success:
        message = f"Git could not list the sample's changes: {excerpt(done.stderr.encode())}"
        raise Refusal("not_a_checkout", message, "Give the scorer the repository's `folder` and its `base`.")
    try:
        return await environment.read_file(file, text=False)
    except OutputLimitExceededError as error:
        raise BadPatch("limit_exceeded", f"the sample's changes are past {error.limit_str}") from error
    finally:
        await environment.exec(["rm", "-f", file], timeout=_GIT_SECONDS)


def _capture(judge: Judge, task_id: str, environment: ShellEnvironment) -> bytes:
    if fault := environment.fault:
        raise Unavailable(fault.code, fault.message, fault.remedy)
    return judge.service().capture(task_id, environment.shell.folder)


def _require_same_task(found: Verdict, task: Task) -> None:
    """Work on another version of the task would be rejected for no fault of its own."""
    if found.digests.spec != task.lock.digests.spec:
        message = f"the scorer's {task.id} is not the one that the sandbox checked out"
        raise Refusal("task_changed", message, "Give both the same folder of tasks.")


@scorer(metrics=[mean(), stderr()])
def verdict(
    tasks: str | None = None,
    server: str | None = None,
    reward: str = "binary",
    answer: str = "checkout",
    folder: str | None = None,
    base: str | None = None,
    show_sealed: bool = False,
) -> Scorer:
    """Score a sample by riido's verdict. A machine's fault leaves it unscored.

    Args:
        tasks: The folder of tasks. By default, the shipped ones.
        server: The address of `riido serve`, which then gives the verdicts.
        reward: `binary` or `partial`.
        answer: `checkout` for the files in the sandbox, or `patch` for a diff in the model's answer.
        folder: In a sandbox that is not riido's, the source's folder, which Git must track.
        base: There, the commit that the agent started from. By default, the first one.
        show_sealed: Give the score of a sealed task its patch and its whole verdict.
    """
    judge = Judge(tasks, server, reward, show_sealed)
    is_patch = wants_patch(answer)

    @cache
    def warn_once() -> None:
        _log.warning(
            "This run has sealed tasks. Their scores hold only outcomes, but Inspect's log holds their "
            "prompts and the model's work, so keep it as private as the tasks."
        )

    async def judged(state: TaskState, task_id: str) -> Score:
        own = None if is_patch else _own(sandbox())
        if is_patch:
            patch = patch_in(state.output.completion)
        elif own:
            patch = await to_thread.run_sync(_capture, judge, task_id, own)
        else:
            patch = await _patch_from_git(sandbox(), folder, base)
        found = await judge.verify_async(task_id, patch)
        if own:
            _require_same_task(found, own.shell.task)
        # A solver may pass this on to the model, and the diagnostics name the hidden tests.
        explanation = f"{found.status}: {found.reason}"
        if found.withheld:
            warn_once()
            explanation += " (the task is sealed, so the patch and the verdict's details are withheld)"
        return Score(
            value=judge.worth(found),
            answer=None if found.withheld else patch.decode(errors="replace"),
            explanation=explanation,
            metadata={"verdict": json.loads(records.compact(found))},
        )

    async def score(state: TaskState, target: Target) -> Score:
        try:
            return await judged(state, task_id_of(state.metadata))
        except BadPatch as refusal:
            return Score(value=0.0, explanation=str(refusal))
        except Unavailable as fault:
            return Score.unscored(explanation=f"{fault} {fault.remedy}".strip())

    return score
