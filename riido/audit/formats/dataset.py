"""`dataset.json`: a recipe's cases, with each value in its one canonical form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from riido.audit.formats import cells, limits
from riido.audit.formats.cells import Cell
from riido.audit.formats.recipe import AuditName, AuditRow, AuditSource, require_paired
from riido.core import records
from riido.core.errors import Refusal
from riido.core.records import Record

DATASET = "dataset.json"
_WHITE_SPACE = b" \t\r\n"


# There may be 500,000, and a `Record` takes several times the memory. pydantic checks it when it is read.
@dataclass(slots=True)
class Case:
    input: Cell
    expected: Cell

    def line(self) -> bytes:
        return b'{"expected":%s,"input":%s}' % (self.expected, self.input)


class Property(Record):
    id: AuditName
    statement: str
    cases: Annotated[list[Case], Field(min_length=1)]


class Dataset(Record):
    schema: Literal["riido.audit-dataset/1"] = "riido.audit-dataset/1"
    id: AuditName
    description: str
    sources: list[AuditSource]
    # Each source's Go type, as the compiler found it.
    signatures: dict[str, str]
    properties: list[Property]
    rows: Annotated[list[AuditRow], Field(min_length=1)]

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        sources = [source.id for source in self.sources]
        require_paired(sources, [item.id for item in self.properties], self.rows)
        return self

    def case_counts(self) -> dict[str, int]:
        return {item.id: len(item.cases) for item in self.properties}

    def stored(self) -> bytes:
        emptied = [item.model_copy(update={"cases": []}) for item in self.properties]
        tables = [map(Case.line, item.cases) for item in self.properties]
        return cells.with_tables(self.model_copy(update={"properties": emptied}), "cases", tables)


def decode_dataset(data: bytes) -> Dataset:
    """Each cell is the file's own bytes, less white space. A `-0` is refused, and never read as `0`."""
    dataset = records.decode(data, Dataset, DATASET)
    stored = dataset.stored()
    if stored != data and stored.translate(None, _WHITE_SPACE) != data.translate(None, _WHITE_SPACE):
        message = f"{DATASET} is not valid: it is not spelled as riido writes it"
        raise Refusal("invalid_file", message, "Restore it.")
    return dataset


class Pairing(NamedTuple):
    """A source, and a property that is asked of it. Each case of the property gives one observation."""

    source: str
    property: str


def pairings(rows: Sequence[AuditRow]) -> list[Pairing]:
    """Each that a row names, once, in the rows' order."""
    named = []
    for row in rows:
        named += [Pairing(source, row.property) for source in row.candidates]
    return list(dict.fromkeys(named))


def count_observations(rows: Sequence[AuditRow], case_counts: Mapping[str, int]) -> int:
    """`case_counts` has the number of cases of each property."""
    return sum(case_counts[pairing.property] for pairing in pairings(rows))


def require_bounded(rows: Sequence[AuditRow], case_counts: Mapping[str, int], place: object) -> None:
    limits.OBSERVATIONS.check(count_observations(rows, case_counts), place)
    indices = sum(case_counts[row.property] * len(row.candidates) for row in rows)
    limits.EVIDENCE_INDICES.check(indices, place)
