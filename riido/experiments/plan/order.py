"""A seeded, balanced order of slots."""

from collections.abc import Iterator, Sequence

from riido.core.digests import key


def _shuffled(names: Sequence[str], *seed: object) -> list[str]:
    # Unlike `random`, a hash gives the same order on every Python.
    return sorted(names, key=lambda name: key(*map(str, seed), name))


def balanced(
    tasks: Sequence[str], profiles: Sequence[str], repeats: int, seed: int
) -> Iterator[tuple[str, str]]:
    """Each round meets every task once, with its profiles side by side, so a stop leaves whole pairs.

    The profiles rotate from one task to the next, so each goes first equally often, give or take one.
    """
    turn = _shuffled(profiles, seed)
    for repeat in range(repeats):
        for task in _shuffled(tasks, seed, repeat):
            yield from ((task, profile) for profile in turn)
            turn = turn[1:] + turn[:1]
