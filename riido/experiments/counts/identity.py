"""Tell which tasks are one request.

Two tasks are one request if they share a name, the prompt's words, the contract's code or the
reference's change, or if their references are nearly the same.
"""

from collections.abc import Hashable, Iterator, Sequence

from riido.core.disjoint_sets import DisjointSets
from riido.experiments.plan import fingerprints
from riido.experiments.plan.requests import TaskRequest

# Of the 32 hashes in a sketch.
_NEARLY_ALL = 24
# Sketches are compared only if a whole band of their hashes is equal, which keeps the work linear.
_HASHES_IN_A_BAND = 4
_KEPT_FOR_A_BAND = 8


def _signs(request: TaskRequest, groups: bool) -> list[Hashable]:
    """Requests that share any one of these belong together."""
    names = [request.task, request.logical_id, request.previous_id, *request.marks]
    signs: list[Hashable] = [name for name in names if name]
    if groups and request.group:
        signs.append(("group", request.group))
    return signs


def _are_near(hashes: Sequence[str], others: Sequence[str]) -> bool:
    equal = [one for one, other in zip(hashes, others, strict=False) if one == other]
    return len(equal) >= _NEARLY_ALL


def _near_twins(requests: Sequence[TaskRequest]) -> Iterator[tuple[int, int]]:
    """The indexes of pairs whose references are nearly the same."""
    sketches = [fingerprints.hashes_in(request.sketch) for request in requests]
    with_band: dict[Hashable, list[int]] = {}
    for index, hashes in enumerate(sketches):
        for start in range(0, len(hashes), _HASHES_IN_A_BAND):
            band = hashes[start : start + _HASHES_IN_A_BAND]
            earlier = with_band.setdefault((start, band), [])
            for other in earlier:
                if _are_near(hashes, sketches[other]):
                    yield index, other
            if len(earlier) < _KEPT_FOR_A_BAND:
                earlier.append(index)


def identify(requests: Sequence[TaskRequest], *, groups: bool = False) -> list[int]:
    """For each, the index of the first that is the same request or, with `groups`, in the same group."""
    sets = DisjointSets[int]()
    first_with: dict[Hashable, int] = {}
    for index, request in enumerate(requests):
        for sign in _signs(request, groups):
            sets.join(index, first_with.setdefault(sign, index))
    for index, other in _near_twins(requests):
        sets.join(index, other)
    return [sets.leader(index) for index in range(len(requests))]
