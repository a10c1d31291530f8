"""A seeded, balanced order of slots."""

from collections.abc import Sequence

from riido.core.digests import key
from riido.experiments.plan.manifest import Slot


def _shuffled(names: Sequence[str], *seeds: int) -> list[str]:
    # Unlike `random`, a hash gives the same order on every Python.
    salt = [str(seed) for seed in seeds]
    return sorted(names, key=lambda name: key(*salt, name))


def balanced(tasks: Sequence[str], profiles: Sequence[str], repeats: int, seed: int) -> list[Slot]:
    """Each round meets every task once, with its profiles side by side, so a stop leaves whole pairs.

    The profiles rotate from one task to the next, so each goes first equally often, give or take one.
    """
    slots = []
    turn = _shuffled(profiles, seed)
    for repeat in range(repeats):
        for task in _shuffled(tasks, seed, repeat):
            slots += [Slot(task=task, profile=profile) for profile in turn]
            turn = turn[1:] + turn[:1]
    return slots
