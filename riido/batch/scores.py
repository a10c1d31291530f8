"""Each model's resolved rate and pass@k. No I/O.

A sample counts against a model only if its patch is at fault. Any other without a verdict is left out.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from riido.batch.predictions import BadRow
from riido.core.records import Record

UNNAMED = "unnamed"
LARGEST_K = 1024


class Sample(NamedTuple):
    model: str
    instance_id: str
    counts_as: Literal["accepted", "failed", "unjudged", "without_task"]


def of_verdict(model: str, instance_id: str, status: str, cause: str | None) -> Sample:
    if status == "accepted":
        return Sample(model, instance_id, "accepted")
    return Sample(model, instance_id, "unjudged" if cause == "environment" else "failed")


def of_bad_rows(bad: Iterable[BadRow], unnamed: str = UNNAMED) -> list[Sample]:
    """A row that could not be read belongs to no model."""
    samples = []
    for row in bad:
        if row.instance_id is None:
            continue
        model = row.model_name_or_path or unnamed
        if row.lacks_task:
            samples.append(Sample(model, row.instance_id, "without_task"))
        else:
            samples.append(
                Sample(model, row.instance_id, "failed" if row.cause == "candidate" else "unjudged")
            )
    return samples


class ModelScore(Record):
    # The ids that have a sample that counts, those samples, and the accepted ones among them.
    tasks: int
    samples: int
    accepted: int
    # Rows that are in no score: the machine or the task was at fault, or there is no such task.
    unjudged: int
    without_task: int
    # The mean over tasks of the share that is accepted, which is pass@1. Null if no sample counts.
    resolved_rate: float | None
    # By k. Each is the mean over the tasks with k samples or more, and `tasks_at_k` says how many those are.
    pass_at_k: dict[str, float]
    tasks_at_k: dict[str, int]


def pass_at_each_k(samples: int, accepted: int) -> list[float]:
    """For k from 1, the chance that k samples drawn without replacement hold an accepted one.

    That is the unbiased estimator, 1 - C(n - c, k) / C(n, k).
    """
    chances = []
    all_fail = 1.0
    for drawn in range(min(samples, LARGEST_K)):
        all_fail *= max(0, samples - accepted - drawn) / (samples - drawn)
        chances.append(1 - all_fail)
    return chances


def _score(samples: Sequence[Sample]) -> ModelScore:
    kinds = Counter(sample.counts_as for sample in samples)
    judged = Counter(sample.instance_id for sample in samples if sample.counts_as in ("accepted", "failed"))
    accepted = Counter(sample.instance_id for sample in samples if sample.counts_as == "accepted")
    chances: dict[str, list[float]] = defaultdict(list)
    for task in sorted(judged):
        for k, chance in enumerate(pass_at_each_k(judged[task], accepted[task]), 1):
            chances[str(k)].append(chance)
    pass_at_k = {k: round(sum(each) / len(each), 12) for k, each in chances.items()}
    return ModelScore(
        tasks=len(judged),
        samples=judged.total(),
        accepted=kinds["accepted"],
        unjudged=kinds["unjudged"],
        without_task=kinds["without_task"],
        resolved_rate=pass_at_k.get("1"),
        pass_at_k=pass_at_k,
        tasks_at_k={k: len(each) for k, each in chances.items()},
    )


def by_model(samples: Iterable[Sample]) -> dict[str, ModelScore]:
    grouped: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        grouped[sample.model].append(sample)
    return {model: _score(grouped[model]) for model in sorted(grouped)}
