"""An audit's part of the page: from request to candidate source, input, and expected and observed."""

from collections.abc import Sequence
from typing import NamedTuple

from riido.audit import excerpts
from riido.audit.excerpts import Excerpt
from riido.audit.formats.dataset import Dataset, Pairing
from riido.audit.formats.results import RESULTS, AuditResults, Observation
from riido.audit.run import inputs
from riido.audit.run.inputs import AuditInputs
from riido.core import records
from riido.core.errors import RiidoError
from riido.core.records import seals
from riido.replay.piece import Piece
from riido.reports.spelling import spell

# Browsers slow down long before an audit reaches its limit.
_MOST_SHOWN = 5000
_LEAST_IN_A_TABLE = 5
_MOST_IN_A_TABLE = 200


class ObservationLine(NamedTuple):
    # In `source_results`.
    place: int
    input: str
    expected: str
    got: str
    state: str


class ObservationTable(NamedTuple):
    anchor: str
    property: str
    total: int
    matched: int
    lines: list[ObservationLine]


class AuditView(NamedTuple):
    results: AuditResults
    frozen: AuditInputs
    statements: dict[str, str]
    # By source, and then by property.
    tables: dict[str, dict[str, ObservationTable]]
    code: dict[str, list[Excerpt]]
    why_no_code: str


def _line(place: int, seen: Observation) -> ObservationLine:
    arguments = spell(seen.input, arguments=True)
    return ObservationLine(place, arguments, spell(seen.expected), spell(seen.got), seen.state)


def _table(
    observations: Sequence[Observation], places: Sequence[int], anchor: str, most: int
) -> ObservationTable:
    """Of a long table, what did not match is kept first."""
    matched = [place for place in places if observations[place].state == "match"]
    others = [place for place in places if observations[place].state != "match"]
    kept = (others + matched)[:most]
    return ObservationTable(
        anchor=f"{anchor}-{places[0]}",
        property=observations[places[0]].property,
        total=len(places),
        matched=len(matched),
        lines=[_line(place, observations[place]) for place in sorted(kept)],
    )


def _tables(
    dataset: Dataset, observations: Sequence[Observation], anchor: str
) -> dict[str, dict[str, ObservationTable]]:
    grouped: dict[Pairing, list[int]] = {}
    for place, seen in enumerate(observations):
        grouped.setdefault(Pairing(seen.source, seen.property), []).append(place)
    share = _MOST_SHOWN // max(1, len(grouped))
    most = max(_LEAST_IN_A_TABLE, min(_MOST_IN_A_TABLE, share))
    tables: dict[str, dict[str, ObservationTable]] = {source.id: {} for source in dataset.sources}
    for (source, name), places in grouped.items():
        tables.setdefault(source, {})[name] = _table(observations, places, anchor, most)
    return tables


def view(piece: Piece, anchor: str) -> AuditView:
    results = records.decode(seals.read_sealed(piece.path, RESULTS), AuditResults, piece.path / RESULTS)
    frozen = inputs.from_commit(piece.repository(), results.input_commit, results.input_folder)
    code = {}
    why_no_code = ""
    try:
        code = excerpts.find(frozen)
    except RiidoError as error:
        why_no_code = str(error)
    statements = {item.id: item.statement for item in frozen.dataset.properties}
    tables = _tables(frozen.dataset, results.source_results, anchor)
    return AuditView(results, frozen, statements, tables, code, why_no_code)
