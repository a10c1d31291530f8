"""Compare answers with expected values, and label the rows. There is no I/O here."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Raw

from riido.audit.dataset import asked
from riido.audit.evidence import Candidate, Dataset, Label, Observation, RowResult, RowState, State
from riido.audit.run.observing import Answer, Stop
from riido.audit.values import has_wildcard, matches
from riido.core import records

_GARBLED = records.compact({"stopped": "answer_garbled"})
_TOO_LARGE = records.compact({"stopped": "result_too_large"})
_UNREADABLE = records.compact({"stopped": "result_unreadable"})
_INPUT_REFUSED = records.compact({"stopped": "input_refused"})
# Deeper than the driver writes. Only a candidate that writes to the driver's channel gets there.
_MOST_DEPTH = 300


class Findings(NamedTuple):
    counts: dict[str, int]
    source_results: list[Observation]
    rows: list[RowResult]


def _is_shallow(value: Any) -> bool:
    level = [value]
    for _ in range(_MOST_DEPTH):
        nested = [
            item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)
        ]
        if not (level := [inner for items in nested for inner in items]):
            return True
    return False


def _parse(line: bytes) -> dict[str, Any] | None:
    try:
        got = msgspec.json.decode(line, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    is_answer = got.keys() == {"panics"} or (got.keys() == {"returns"} and type(got["returns"]) is list)
    return got if is_answer and (len(line) < _MOST_DEPTH or _is_shallow(got)) else None


def judge_one(expected: bytes, answer: Answer) -> tuple[bytes, State]:
    """What was got, as canonical JSON, and how it stands to what was expected."""
    if isinstance(answer, Stop):
        fields = {"stopped": answer.reason, "exit_code": answer.exit_code, "message": answer.message}
        got = records.compact({name: value for name, value in fields.items() if value is not None})
        # A busy machine can cause the wall limit, but no other stop.
        return got, "unknown" if answer.reason == "wall_limit" else "mismatch"
    if answer == expected:
        return answer, "match"
    if answer == _INPUT_REFUSED:
        return answer, "unknown"
    if answer in (_TOO_LARGE, _UNREADABLE):
        # What cannot be written down differs from all that can, unless a wildcard covers it.
        return answer, "unknown" if has_wildcard(expected) else "mismatch"
    if (parsed := _parse(answer)) is None:
        return _GARBLED, "mismatch"
    got = records.compact(parsed)
    agrees = got == expected or (has_wildcard(expected) and matches(msgspec.json.decode(expected), parsed))
    return got, "match" if agrees else "mismatch"


def _label(states: set[State]) -> Label:
    if "mismatch" in states:
        return "mismatches_finite_literals"
    return "unknown_finite_literals" if "unknown" in states else "matches_finite_literals"


def _row_state(labels: Sequence[Label]) -> RowState:
    if "matches_finite_literals" in labels:
        return "finite_answerable"
    return "finite_unknown" if "unknown_finite_literals" in labels else "finite_no_answer"


def judge(dataset: Dataset, answers: Sequence[Sequence[Answer]]) -> Findings:
    """`answers` has a list for each pair of `asked`. Rows keep their candidates, in their order."""
    cases = {item.id: item.cases for item in dataset.properties}
    observations: list[Observation] = []
    candidates = {}
    for (source, name), answered in zip(asked(dataset.rows), answers, strict=True):
        first = len(observations)
        for number, (case, answer) in enumerate(zip(cases[name], answered, strict=True)):
            got, state = judge_one(bytes(case.expected), answer)
            cause: Literal["candidate"] | None = "candidate" if state == "unknown" else None
            observations.append(
                Observation(source, name, number, case.input, case.expected, Raw(got), state, cause)
            )
        label = _label({observation.state for observation in observations[first:]})
        indices = list(range(first, len(observations)))
        candidates[source, name] = Candidate(source=source, label=label, evidence_indices=indices)
    rows = []
    for row in dataset.rows:
        listed = [candidates[source, row.property] for source in row.candidates]
        row_state = _row_state([candidate.label for candidate in listed])
        rows.append(RowResult(request=row.request, property=row.property, state=row_state, candidates=listed))
    seen = Counter[str]([*(observation.state for observation in observations), *(row.state for row in rows)])
    states = ("match", "mismatch", "unknown", "finite_answerable", "finite_no_answer", "finite_unknown")
    counts = {"observations": len(observations), "rows": len(rows), **{name: seen[name] for name in states}}
    return Findings(counts, observations, rows)
