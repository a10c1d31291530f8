"""A batch's tables, which the terminal, the page and the Markdown share."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from riido.batch.scores import ModelScore

_POWERS_OF_TWO = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
_ROUND_NUMBERS = (1, 2, 5, 10, 50, 100, 1000)


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def _shown_ks(models: Collection[ModelScore]) -> list[int]:
    """None unless an id repeats. Each model's largest k is among them."""
    largest = {len(score.pass_at_k) for score in models if score.pass_at_k}
    most = max(largest, default=1)
    if most == 1:
        return []
    usual = _POWERS_OF_TWO if most in _POWERS_OF_TWO else _ROUND_NUMBERS
    return sorted(largest | {k for k in usual if k < most})


def _pass_at(score: ModelScore, k: int) -> str:
    if str(k) not in score.pass_at_k:
        return "-"
    chance, tasks = score.pass_at_k[str(k)], score.tasks_at_k[str(k)]
    if tasks < score.tasks:
        return f"{chance:.1%} ({tasks} of {score.tasks} tasks)"
    return f"{chance:.1%}"


def scores(models: Mapping[str, ModelScore]) -> Table:
    ks = _shown_ks(models.values())
    header = ["model", "resolved", *(f"pass@{k}" for k in ks)]
    header += ["tasks", "samples", "accepted", "unjudged", "no task"]
    rows = []
    for model, score in models.items():
        rates = [_pass_at(score, k) for k in (1, *ks)]
        counts = (score.tasks, score.samples, score.accepted, score.unjudged, score.without_task)
        rows.append([model, *rates, *map(str, counts)])
    return Table(header, rows)
