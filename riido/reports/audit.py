"""An audit's part of the page: from request to candidate source, input, and expected and observed."""

from itertools import groupby
from typing import NamedTuple

from riido.audit import excerpts
from riido.audit.excerpts import Excerpt
from riido.audit.formats.results import RESULTS, AuditResults, Observation
from riido.audit.run import inputs
from riido.core import records
from riido.core.errors import RiidoError
from riido.core.records import seals
from riido.replay.piece import Piece
from riido.reports.values import spell

# Browsers slow down long before an audit reaches its limit.
_MOST_SHOWN, _LEAST_IN_A_TABLE, _MOST_IN_A_TABLE = 5000, 5, 200


class Line(NamedTuple):
    place: int
    input: str
    expected: str
    got: str
    state: str


class Table(NamedTuple):
    anchor: str
    property: str
    total: int
    matched: int
    lines: list[Line]


class Audit(NamedTuple):
    results: AuditResults
    frozen: inputs.Inputs
    statements: dict[str, str]
    # By source, and then by property.
    tables: dict[str, dict[str, Table]]
    code: dict[str, list[Excerpt]]
    why_no_code: str


def _table(anchor: str, observations: list[tuple[int, Observation]], most: int) -> Table:
    """Of a long table, what did not match is kept first."""
    kept = sorted(sorted(observations, key=lambda item: item[1].state == "match")[:most])
    lines = [
        Line(place, spell(it.input, arguments=True), spell(it.expected), spell(it.got), it.state)
        for place, it in kept
    ]
    matched = sum(it.state == "match" for _, it in observations)
    return Table(anchor, observations[0][1].property, len(observations), matched, lines)


def view(piece: Piece, anchor: str) -> Audit:
    results = records.decode(seals.read_sealed(piece.path, RESULTS), AuditResults, piece.path / RESULTS)
    frozen = inputs.from_commit(piece.repository(), results.input_commit, results.input_folder)
    pairs = groupby(enumerate(results.source_results), lambda item: (item[1].source, item[1].property))
    groups = [(pair, list(observations)) for pair, observations in pairs]
    most = max(_LEAST_IN_A_TABLE, min(_MOST_IN_A_TABLE, _MOST_SHOWN // max(1, len(groups))))
    tables: dict[str, dict[str, Table]] = {source.id: {} for source in frozen.dataset.sources}
    for (source, name), observations in groups:
        tables.setdefault(source, {})[name] = _table(f"{anchor}-{observations[0][0]}", observations, most)
    try:
        code, why_no_code = excerpts.find(frozen), ""
    except RiidoError as error:
        code, why_no_code = {}, str(error)
    statements = {item.id: item.statement for item in frozen.dataset.properties}
    return Audit(results, frozen, statements, tables, code, why_no_code)
