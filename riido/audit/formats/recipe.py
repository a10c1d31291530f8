"""`audit.toml`: what a person writes to define an audit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, ValidationInfo, model_serializer, model_validator

from riido.audit.formats import cells
from riido.core.records import Record

AuditName = Annotated[str, Field(pattern=r"^\w[\w.+-]*$(?!\n)", max_length=200)]
Seconds = Annotated[float, Field(ge=0.05, le=3600)]
Mebibytes = Annotated[int, Field(ge=64, le=65_536)]
_TYPE = r"[^\W\d]\w*(\[[\w\[\]*, ]+\])?"


class AuditSource(Record):
    id: AuditName
    # An import path, or `./folder` from the module's root.
    package: Annotated[str, Field(pattern=r"^(\.|(\./)?\w[\w.~+-]*(/[\w~+-][\w.~+-]*)*)$(?!\n)")] = "."
    # `Name`, `Name[int]`, `Type.Method` or `(*Type).Method`.
    function: Annotated[str, Field(pattern=rf"^({_TYPE}|({_TYPE}|\(\*{_TYPE}\))\.\w+)$(?!\n)")]
    description: str = ""


def _without_default(schema: dict[str, Any]) -> None:
    del schema["default"]


class ListedCase(Record):
    """The arguments of one call, and either its results or the value that it panics with."""

    input: list[Any]
    returns: list[Any] = Field(default_factory=list)
    # Absent is not null, which is a panic with nil. `expects_panic` tells them apart.
    panics: Any = Field(default=None, json_schema_extra=_without_default)

    @property
    def expects_panic(self) -> bool:
        return "panics" in self.model_fields_set

    @model_validator(mode="after")
    def _require_consistent(self, info: ValidationInfo) -> Self:
        given = self.model_fields_set
        if ("returns" in given) == ("panics" in given):
            raise ValueError("give either `returns` or `panics`")
        # TOML has nan and inf, and JSON does not.
        if info.mode == "json":
            cells.encode_finite([self.input, self.returns, self.panics])
        return self

    @model_serializer(mode="wrap")
    def _without_absent(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if name in self.model_fields_set}


class ListedProperty(Record):
    id: AuditName
    statement: str
    cases: list[ListedCase] = Field(default_factory=list)
    # More cases, one JSON object a line, in a file named relative to the recipe.
    cases_file: str | None = None


class AuditRow(Record):
    request: str
    property: str
    candidates: Annotated[list[str], Field(min_length=1)]


def _require_distinct(names: Iterable[str], what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{what} {name!r} is there twice")


def _require_same_names(what: str, defined: Sequence[str], used: set[str]) -> None:
    _require_distinct(defined, f"the {what}")
    if unknown := used - set(defined):
        raise ValueError(f"a row names the {what} {min(unknown)!r}, which is not defined")
    if unused := set(defined) - used:
        raise ValueError(f"no row names the {what} {min(unused)!r}")


def require_paired(sources: Sequence[str], properties: Sequence[str], rows: Sequence[AuditRow]) -> None:
    """Each row names what exists, and nothing that exists is left out of the rows."""
    candidates: set[str] = set()
    for row in rows:
        _require_distinct(row.candidates, f"in the row {row.request!r}, the candidate")
        candidates.update(row.candidates)
    _require_same_names("source", sources, candidates)
    _require_same_names("property", properties, {row.property for row in rows})


class AuditRecipe(Record):
    schema: Literal["riido.audit/1"]
    id: AuditName
    description: str = ""
    # The folder with go.mod, relative to the recipe. By default, the nearest at or above it.
    module: str | None = None
    toolchain: str | None = None
    # Processor time for each call. The wall limit is three times that.
    timeout_seconds: Seconds = 5
    memory_mib: Mebibytes = 2048
    sources: Annotated[list[AuditSource], Field(min_length=1, max_length=1000)]
    properties: Annotated[list[ListedProperty], Field(min_length=1)]
    rows: list[AuditRow] = Field(default_factory=list)

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        sources = [source.id for source in self.sources]
        require_paired(sources, [item.id for item in self.properties], self.all_rows())
        return self

    def all_rows(self) -> list[AuditRow]:
        """Without rows, each property is asked of every source."""
        if self.rows:
            return self.rows
        sources = [source.id for source in self.sources]
        return [AuditRow(request=it.statement, property=it.id, candidates=sources) for it in self.properties]
