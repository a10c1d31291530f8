"""Every decision about what to propose, with no I/O.

Invariants:
- A `verify:` command that fails rules out `done` and `unconfirmed`.
- A `verify:` command that passes is never `done` by itself.
- An assessor's answer counts only with a valid citation, and never lowers what another rung found.
- Occurrences of symbols and earlier attempts are reported, and decide nothing.
"""

from collections.abc import Iterator
from typing import NamedTuple

from riido.adopt.proposal import Check, CheckStatus, Evidence, Proposed, Rung


class ItemRuling(NamedTuple):
    proposal: Proposed
    rung: Rung
    reason: str


def _first(evidence: Evidence, status: CheckStatus) -> Check | None:
    return next((check for check in evidence.checks if check.status == status), None)


def _claim(evidence: Evidence) -> ItemRuling | None:
    """The first rung: what people have said."""
    if evidence.same_id_at:
        lines = ", ".join(map(str, evidence.same_id_at))
        return ItemRuling("ambiguous", "none", f"duplicate id: line {lines} has it too")
    matches = [issue for issue in evidence.issues if issue.state != "not_planned"]
    closed = next((issue for issue in matches if issue.state == "completed"), None)
    if closed and len(matches) > 1:
        named = ", ".join(f"{issue.name} ({issue.state})" for issue in matches[:5])
        return ItemRuling("ambiguous", "issue", f"{len(matches)} issues name it: {named}")
    if evidence.ticked:
        return ItemRuling("done", "box", "its box is ticked")
    if closed and closed.in_passing:
        return ItemRuling("unconfirmed", "issue", f"closed {closed.name} mentions it, only in its body")
    return ItemRuling("done", "issue", f"closed {closed.name} names it") if closed else None


def is_unproven(evidence: Evidence) -> bool:
    """Whether the item goes on to the assessor."""
    claim = _claim(evidence)
    return claim is None or claim.proposal == "unconfirmed"


def _cited(evidence: Evidence) -> list[str]:
    assessment = evidence.assessment
    if assessment is None or assessment.answer != "done":
        return []
    return [citation.place for citation in assessment.citations if citation.refused is None]


def _assessor_said(evidence: Evidence) -> str | None:
    if (assessment := evidence.assessment) is None:
        return None
    if cited := _cited(evidence):
        return f"the assessor says done, and cites {', '.join(cited)}"
    if assessment.answer == "done":
        return "the assessor says done, with no valid citation"
    if assessment.answer is None:
        return f"the assessor gave no answer: {assessment.reason}"
    return f"the assessor says {assessment.answer}: {assessment.reason}"


def _verify_said(check: Check) -> str:
    verbs = {"vacuous": "passes vacuously", "failed": "fails", "could_not_run": "could not run"}
    return f"verify {verbs[check.status]}: {check.reason}" if check.status in verbs else "verify passes"


def rule(evidence: Evidence) -> ItemRuling:
    claim, said = _claim(evidence), _assessor_said(evidence) or ""
    failed, not_run = _first(evidence, "failed"), _first(evidence, "could_not_run")
    if claim and claim.proposal == "ambiguous":
        return claim
    if failed and claim:
        return ItemRuling("ambiguous", "verify", f"{claim.reason}, but {_verify_said(failed)}")
    if failed:
        return ItemRuling("todo", "verify", _verify_said(failed))
    if claim and claim.proposal == "done":
        return claim
    if _cited(evidence):
        # A command that did not run might have failed, and so have outranked the assessor.
        return ItemRuling("unconfirmed" if not_run else "done", "assessor", said)
    if claim:
        return claim
    if not_run:
        return ItemRuling("todo", "verify", _verify_said(not_run))
    if vacuous := _first(evidence, "vacuous"):
        return ItemRuling("unconfirmed", "verify", _verify_said(vacuous))
    if evidence.checks:
        return ItemRuling("unconfirmed", "verify", "verify passes, and nothing else confirms it")
    return ItemRuling("todo", "assessor", said) if said else ItemRuling("todo", "none", "no evidence")


def _remarks(evidence: Evidence) -> Iterator[str]:
    yield from map(_verify_said, evidence.checks)
    for issue in evidence.issues:
        if issue.state == "open":
            yield f"{issue.name} names it, and is open"
        elif issue.state == "not_planned":
            yield f"{issue.name} was closed as not planned or as a duplicate, which is no evidence"
    if evidence.assessment:
        yield _assessor_said(evidence) or ""
        for citation in evidence.assessment.citations:
            if citation.refused:
                yield f"citation {citation.place} is refused: {citation.refused}"
    for attempt in evidence.attempts:
        reason = f": {attempt.reason}" if attempt.reason else ""
        yield f"an earlier attempt ended as {attempt.status}{reason} ({attempt.source})"


def notes(evidence: Evidence, ruling: ItemRuling) -> list[str]:
    """All else that a person should know before deciding."""
    return [remark for remark in dict.fromkeys(_remarks(evidence)) if remark not in ruling.reason]
