"""A property that is worked out once for each object."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """Before Python 3.12, `functools.cached_property` makes all objects of a class wait for one lock.

    This has none, so two threads may both work the value out.
    """

    def __init__(self, work_out: Callable[[Any], T]) -> None:
        self._work_out = work_out

    def __get__(self, instance: object, owner: type) -> T:
        value = self._work_out(instance)
        vars(instance)[self._work_out.__name__] = value
        return value
