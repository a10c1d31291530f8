"""`audit.toml`: what a person writes to define an audit."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType, field

from riido.core.records.structs import Record

Name = Annotated[str, Meta(pattern=r"^\w[\w.+-]*$(?!\n)", max_length=200)]
Seconds = Annotated[float, Meta(ge=0.05, le=3600)]
Mebibytes = Annotated[int, Meta(ge=64, le=65_536)]
_TYPE = r"[^\W\d]\w*(\[[\w\[\]*, ]+\])?"


class Source(Record, kw_only=True):
    id: Name
    # An import path, or `./folder` from the module's root.
    package: Annotated[str, Meta(pattern=r"^(\.|(\./)?\w[\w.~+-]*(/[\w~+-][\w.~+-]*)*)$(?!\n)")] = "."
    # `Name`, `Name[int]`, `Type.Method` or `(*Type).Method`.
    function: Annotated[str, Meta(pattern=rf"^({_TYPE}|({_TYPE}|\(\*{_TYPE}\))\.\w+)$(?!\n)")]
    description: str = ""


class ListedCase(Record, gc=False):
    """The arguments of one call, and either its results or the value that it panics with."""

    input: list[Any]
    returns: list[Any] | UnsetType = UNSET
    panics: Any = UNSET

    def __post_init__(self) -> None:
        if (self.returns is UNSET) == (self.panics is UNSET):
            raise ValueError("give either `returns` or `panics`")


class ListedProperty(Record, kw_only=True):
    id: Name
    statement: str
    cases: list[ListedCase] = field(default_factory=list)
    # More cases, one JSON object a line, in a file named relative to the recipe.
    cases_file: str | None = None


class Row(Record, kw_only=True):
    request: str
    property: str
    candidates: Annotated[list[str], Meta(min_length=1)]


def _require_distinct(names: Iterable[str], what: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{what} {repeated[0]!r} is there twice")


def require_paired(sources: list[str], properties: list[str], rows: list[Row]) -> None:
    """Each row names what exists, and nothing that exists is left out of the rows."""
    for row in rows:
        _require_distinct(row.candidates, f"in the row {row.request!r}, the candidate")
    for what, defined, used in (
        ("source", sources, {name for row in rows for name in row.candidates}),
        ("property", properties, {row.property for row in rows}),
    ):
        _require_distinct(defined, f"the {what}")
        if unknown := used.difference(defined):
            raise ValueError(f"a row names the {what} {min(unknown)!r}, which is not defined")
        if unused := set(defined) - used:
            raise ValueError(f"no row names the {what} {min(unused)!r}")


class Recipe(Record, kw_only=True):
    schema: Literal["riido.audit/1"]
    id: Name
    description: str = ""
    # The folder with go.mod, relative to the recipe. By default, the nearest at or above it.
    module: str | None = None
    toolchain: str | None = None
    # Processor time for each call. The wall limit is three times that.
    timeout_seconds: Seconds = 5
    memory_mib: Mebibytes = 2048
    sources: Annotated[list[Source], Meta(min_length=1, max_length=1000)]
    properties: Annotated[list[ListedProperty], Meta(min_length=1)]
    rows: list[Row] = field(default_factory=list)

    def __post_init__(self) -> None:
        require_paired(
            [item.id for item in self.sources], [item.id for item in self.properties], self.all_rows()
        )

    def all_rows(self) -> list[Row]:
        """Without rows, each property is asked of every source."""
        everyone = [source.id for source in self.sources]
        return self.rows or [
            Row(request=item.statement, property=item.id, candidates=everyone) for item in self.properties
        ]
