"""Reuse an item's saved assessment, or have the model look through the commit and check what it cites."""

import logging
from collections.abc import Sequence
from pathlib import Path

from riido.adopt import limits
from riido.adopt.assessor import citations
from riido.adopt.assessor.choosing import Assessor
from riido.adopt.assessor.citations import PlanText
from riido.adopt.assessor.prompts import INSTRUCTIONS, Answer, prompt
from riido.adopt.assessor.tools import CommitTools
from riido.adopt.plan.items import PlanItem
from riido.adopt.proposal import Assessment
from riido.adopt.snapshot import Snapshot
from riido.core import records
from riido.core.digests import key
from riido.core.errors import Refusal
from riido.core.progress import Advance
from riido.core.text import excerpt
from riido.models.roles import Assignment, Role, RoleOutcome
from riido.models.service import ModelService

_log = logging.getLogger(__name__)
_REASON_CHARACTERS = 1000


def _file_name(item: PlanItem, service: ModelService, snapshot: Snapshot, plan: PlanText) -> str:
    """The digest of all that goes into an assessment."""
    model = (service.name, service.url or "")
    digest = key(INSTRUCTIONS, *model, snapshot.commit, plan.path, item.digest, prompt(item, plan.path))
    return f"{digest}.json"


def _saved(path: Path) -> Assessment | None:
    try:
        assessment = records.read(path, Assessment)
    except Refusal:
        _log.debug("cache miss: assessments/%s", path.stem)
        return None
    _log.debug("cache hit: assessments/%s", path.stem)
    return assessment.model_copy(update={"reused": True})


def _assessment(outcome: RoleOutcome[Answer], tools: CommitTools, plan: PlanText) -> Assessment:
    answer, stopped, steps, spending, _ = outcome
    if answer is None:
        return Assessment(answer=None, reason=stopped, citations=[], steps=steps, spending=spending)
    claims = answer.citations[: limits.CITATIONS.most]
    return Assessment(
        answer=answer.answer,
        reason=excerpt(answer.reason, _REASON_CHARACTERS),
        citations=[citations.check(claim, tools.snapshot, tools.shown, plan) for claim in claims],
        steps=steps,
        spending=spending,
    )


def assess(
    assessor: Assessor,
    items: Sequence[PlanItem],
    snapshot: Snapshot,
    plan: PlanText,
    folder: Path,
    jobs: int,
    advance: Advance,
) -> dict[PlanItem, Assessment]:
    """Each answer is saved in `folder` as it comes, so an interrupted run loses none that was paid for."""
    paths = {item: folder / _file_name(item, assessor.service, snapshot, plan) for item in items}
    results = {}
    if not assessor.fresh:
        for item in items:
            if saved := _saved(paths[item]):
                results[item] = saved
                advance()

    def assignment(item: PlanItem) -> Assignment[Answer]:
        tools = CommitTools(snapshot)

        def deliver(outcome: RoleOutcome[Answer]) -> None:
            results[item] = _assessment(outcome, tools, plan)
            if outcome.result is not None:
                records.write(paths[item], results[item], replace=True)
            advance()

        role = Role(INSTRUCTIONS, tools.environment, assessor.item_budget, Answer)
        return Assignment(role, prompt(item, plan.path), deliver)

    waiting = [item for item in items if item not in results]
    if waiting:
        # It needs pydantic-ai, which is an optional extra and slow to load.
        from riido.models import runner  # noqa: PLC0415

        runner.perform_all(assessor.service, assessor.project_budget, map(assignment, waiting), jobs)
    return results
