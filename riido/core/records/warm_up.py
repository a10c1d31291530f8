"""Make pydantic's core set itself up before the calling program forks.

It sets up each of its parts on first use, under a lock. If another thread were doing that at the fork, the
child would wait for that lock for ever. Using the same parts here waits for the thread, and ends the risk.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, ValidationError, model_validator

from riido.core.records.models import SparseRecord
from riido.core.records.reading import parse
from riido.core.records.writing import compact


@cache
def _use_each_part() -> None:
    # Defined here, so that a program which never forks pays nothing for them.
    class Point(NamedTuple):
        number: float

    @dataclass
    class Polygon:
        items: list[Point]

    class Sample(SparseRecord):
        text: Annotated[str, Field(pattern="a")]
        named: dict[Literal["a"], Polygon | None] = Field(default_factory=dict)

        @model_validator(mode="after")
        def _accept(self) -> Self:
            return self

    compact(Sample(text="a"))
    compact(parse(b'{"text": "a", "named": {"a": {"items": [[1]]}}}', Sample))
    with suppress(ValidationError):
        parse(b"{}", Sample)


def before_each_fork() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_use_each_part)
