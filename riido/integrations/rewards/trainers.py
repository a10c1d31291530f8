"""The reward, in the two forms that TRL and verl call."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from riido.core.errors import Refusal, Unavailable
from riido.core.system import threads
from riido.integrations.rewards.completions import Completion, patch_in
from riido.integrations.rewards.judging import Judge

_log = logging.getLogger("riido.rewards")
# The verifier makes those wait that its machine cannot bear.
_AT_ONCE = 64


def _require_id(value: object, place: str) -> str:
    if not isinstance(value, str):
        message = f"{place} must be a task's id, and is {value!r:.80}"
        raise Refusal("invalid_row", message, "Make the rows with `trl_rows` or `verl_rows`.")
    return value


class TrlReward:
    """An item for TRL's `reward_funcs`. The dataset's `column` holds each row's task."""

    def __init__(
        self,
        tasks: str | Path | None = None,
        *,
        server: str | None = None,
        reward: str = "binary",
        column: str = "task_id",
    ) -> None:
        self._judge = Judge(tasks, server, reward)
        self._column = column
        # TRL names its metrics by this.
        self.__name__ = f"riido_{reward}"

    def _task_ids(self, columns: dict[str, Any], count: int) -> list[str | None]:
        """None marks a row that is meant for another reward function."""
        values = columns.get(self._column)
        if values is None or isinstance(values, str) or len(values) != count:
            message = f"the column `{self._column}` must give a task for each of the {count} completions"
            remedy = "Add it to the dataset, or name yours with `column=`. Keep `remove_unused_columns` off."
            raise Refusal("invalid_row", message, remedy)
        return [None if value is None else _require_id(value, f"`{self._column}`") for value in values]

    def _attempt(self, sample: tuple[str, bytes]) -> float | Unavailable:
        try:
            return self._judge.score(*sample).reward
        except Unavailable as fault:
            return fault

    def _report(self, faults: list[Unavailable], count: int) -> None:
        by_code = {fault.code: fault for fault in faults}
        for code, masked in Counter(fault.code for fault in faults).items():
            fault = by_code[code]
            _log.warning("riido masked %d of %d samples: %s %s", masked, count, fault, fault.remedy)

    def __call__(
        self,
        prompts: Sequence[object],
        completions: Sequence[Completion],
        *,
        log_metric: Callable[[str, float], None] | None = None,
        **columns: Any,
    ) -> list[float | None]:
        """None masks a sample that a machine could not judge."""
        samples = [
            None if task_id is None else (task_id, patch_in(completion))
            for task_id, completion in zip(
                self._task_ids(columns, len(completions)), completions, strict=True
            )
        ]
        distinct = list(dict.fromkeys(filter(None, samples)))
        by_sample = dict(zip(distinct, threads.in_order(self._attempt, distinct, _AT_ONCE), strict=True))
        outcomes = [by_sample[sample] if sample else None for sample in samples]
        faults = [outcome for outcome in outcomes if isinstance(outcome, Unavailable)]
        self._report(faults, len(samples))
        if log_metric and samples:
            log_metric(f"rewards/{self.__name__}/masked", len(faults) / len(samples))
        return [None if isinstance(outcome, Unavailable) else outcome for outcome in outcomes]


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: str,
    extra_info: object = None,
    *,
    tasks: str | Path | None = None,
    server: str | None = None,
    reward: str = "binary",
    reward_router_address: object = None,
    reward_model_tokenizer: object = None,
) -> dict[str, float | str]:
    """verl's custom reward function. `ground_truth` is the task's id.

    A machine's fault raises `Unavailable`. verl has no score that masks a sample, but it leaves out a
    rollout that raises. The last two arguments come with a reward model. They are named, and not
    swallowed, so that a misspelt key of `reward_kwargs` is an error.
    """
    task_id = _require_id(ground_truth, "`reward_model.ground_truth`")
    scored = Judge(tasks, server, reward).score(task_id, patch_in(solution_str))
    return {"score": scored.reward, "acc": float(scored.reason == "tests_passed"), "reason": scored.reason}
