"""Compare answers with expected values, and label the rows. There is no I/O here."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

from riido.audit.formats import cells, limits
from riido.audit.formats.dataset import Case, Dataset, Pairing, pairings
from riido.audit.formats.results import CandidateResult, Label, Observation, RowResult, RowState, State
from riido.audit.run.observing import Answer, Stop
from riido.audit.run.wildcards import has_wildcard, matches
from riido.core import records

_GARBLED = b'{"stopped":"answer_garbled"}'
# The driver writes these.
_TOO_LARGE = b'{"stopped":"result_too_large"}'
_UNREADABLE = b'{"stopped":"result_unreadable"}'
_INPUT_REFUSED = b'{"stopped":"input_refused"}'


class Findings(NamedTuple):
    counts: dict[str, int]
    source_results: list[Observation]
    rows: list[RowResult]


def _depth(value: Any) -> int:
    """How many lists and objects are around the innermost value."""
    if type(value) is dict:
        value = list(value.values())
    if type(value) is list and value:
        return 1 + max(map(_depth, value))
    return 0


def _parse(line: bytes) -> dict[str, Any] | None:
    """None for what the driver would not write. A candidate can write to the driver's channel too."""
    try:
        got = cells.decode(line)
        # 1e999 is JSON, but cannot be stored again.
        cells.encode_finite(got)
    except ValueError:
        return None
    if type(got) is not dict or _depth(got) > limits.ANSWER_DEPTH.most:
        return None
    if got.keys() == {"panics"}:
        return got
    if got.keys() == {"returns"} and type(got["returns"]) is list:
        return got
    return None


def judge_one(expected: bytes, answer: Answer) -> tuple[bytes, State]:
    """What was got, as canonical JSON, and how it stands to what was expected."""
    if isinstance(answer, Stop):
        # A busy machine can cause the wall limit, but no other stop.
        return answer.cell(), "unknown" if answer.reason == "wall_limit" else "mismatch"
    if answer == expected:
        return answer, "match"
    if answer == _INPUT_REFUSED:
        return answer, "unknown"
    if answer in (_TOO_LARGE, _UNREADABLE):
        # What cannot be written down differs from all that can, unless a wildcard covers it.
        return answer, "unknown" if has_wildcard(expected) else "mismatch"
    parsed = _parse(answer)
    if parsed is None:
        return _GARBLED, "mismatch"
    got = records.compact(parsed)
    if got == expected:
        return got, "match"
    if has_wildcard(expected) and matches(cells.decode(expected), parsed):
        return got, "match"
    return got, "mismatch"


def _observations(pairing: Pairing, cases: Sequence[Case], answers: Sequence[Answer]) -> list[Observation]:
    observations = []
    for number, (case, answer) in enumerate(zip(cases, answers, strict=True)):
        got, state = judge_one(case.expected, answer)
        observations.append(
            Observation(
                source=pairing.source,
                property=pairing.property,
                case=number,
                input=case.input,
                expected=case.expected,
                got=got,
                state=state,
                cause="candidate" if state == "unknown" else None,
            )
        )
    return observations


def _label(observations: Sequence[Observation]) -> Label:
    states = {observation.state for observation in observations}
    if "mismatch" in states:
        return "mismatches_finite_literals"
    if "unknown" in states:
        return "unknown_finite_literals"
    return "matches_finite_literals"


def _row_state(candidates: Sequence[CandidateResult]) -> RowState:
    labels = {candidate.label for candidate in candidates}
    if "matches_finite_literals" in labels:
        return "finite_answerable"
    if "unknown_finite_literals" in labels:
        return "finite_unknown"
    return "finite_no_answer"


def _counts(observations: Sequence[Observation], rows: Sequence[RowResult]) -> dict[str, int]:
    seen = Counter[str](observation.state for observation in observations)
    seen.update(row.state for row in rows)
    counts = {"observations": len(observations), "rows": len(rows)}
    for state in get_args(State) + get_args(RowState):
        counts[state] = seen[state]
    return counts


def judge(dataset: Dataset, answers: Sequence[Sequence[Answer]]) -> Findings:
    """`answers` has a list for each of the dataset's pairings. Rows keep their candidates, in their order."""
    cases = {item.id: item.cases for item in dataset.properties}
    observations: list[Observation] = []
    candidates = {}
    for pairing, answered in zip(pairings(dataset.rows), answers, strict=True):
        own = _observations(pairing, cases[pairing.property], answered)
        first = len(observations)
        observations += own
        indices = list(range(first, len(observations)))
        candidates[pairing] = CandidateResult(
            source=pairing.source, label=_label(own), evidence_indices=indices
        )
    rows = []
    for row in dataset.rows:
        listed = [candidates[Pairing(source, row.property)] for source in row.candidates]
        state = _row_state(listed)
        rows.append(RowResult(request=row.request, property=row.property, state=state, candidates=listed))
    return Findings(_counts(observations, rows), observations, rows)
