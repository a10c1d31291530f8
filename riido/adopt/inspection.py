"""Gather the evidence for each item, rung by rung, and save the proposal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from riido.adopt import decisions, rungs, symbols
from riido.adopt.assessor import assessing
from riido.adopt.assessor.choosing import Assessor
from riido.adopt.assessor.citations import PlanText
from riido.adopt.checks import commands
from riido.adopt.checks.sandboxing import CheckSettings
from riido.adopt.plan import issues, markdown
from riido.adopt.plan.items import PlanItem
from riido.adopt.proposal import EarlierAttempt, Evidence, ItemFinding, Proposal
from riido.adopt.snapshot import Snapshot
from riido.adopt.store import ProposalStore, proposal_id
from riido.core import git
from riido.core.errors import Refusal
from riido.core.progress import Progress, no_progress
from riido.models import budgets

_MOST_LISTED = 5


class InspectionRequest(NamedTuple):
    # The path of a file from `gh issue list`.
    issues: str | None = None
    # Each with its item's id.
    attempts: Sequence[tuple[str, EarlierAttempt]] = ()
    base: str | None = None
    verify: CheckSettings = CheckSettings()
    assessor: Assessor | None = None
    jobs: int = 4


def _stated(
    items: list[PlanItem], listed: list[issues.Issue], attempts: Sequence[tuple[str, EarlierAttempt]]
) -> dict[PlanItem, Evidence]:
    """What the plan, the issues and earlier attempts say. An id may be spelled in any case."""
    mentions = issues.mentions(listed, [item.id for item in items])
    lines_by_id = defaultdict(list)
    for item in items:
        lines_by_id[item.id.upper()].append(item.line)
    attempts_by_id = defaultdict(list)
    for name, attempt in attempts:
        attempts_by_id[name.upper()].append(attempt)
    evidence = {}
    for item in items:
        name = item.id.upper()
        evidence[item] = Evidence(
            ticked=item.ticked,
            same_id_at=[line for line in lines_by_id[name][:_MOST_LISTED] if line != item.line],
            issues=mentions.get(name, []),
            attempts=attempts_by_id[name],
        )
    return evidence


def _add_checks(
    evidence: dict[PlanItem, Evidence],
    snapshot: Snapshot,
    base: str | None,
    request: InspectionRequest,
    progress: Progress,
) -> None:
    """A command that several items share runs once."""
    every_command = chain.from_iterable(item.commands for item in evidence)
    distinct = list(dict.fromkeys(every_command))
    if not distinct:
        return
    with progress("verify", len(distinct)) as advance:
        ran = commands.run_all(distinct, snapshot, base, request.verify, request.jobs, advance)
    for item in evidence:
        checks = [ran[command] for command in item.commands]
        evidence[item] = evidence[item].model_copy(update={"checks": checks})


def _unproven(evidence: dict[PlanItem, Evidence]) -> list[PlanItem]:
    """An item whose command failed comes last for the budget, since no answer can change its proposal."""
    undecided, failed = [], []
    for item, found in evidence.items():
        if not rungs.is_unproven(found):
            continue
        if any(check.status == "failed" for check in found.checks):
            failed.append(item)
        else:
            undecided.append(item)
    return undecided + failed


def _add_occurrences(evidence: dict[PlanItem, Evidence], snapshot: Snapshot, plan_name: str) -> None:
    named = {item: symbols.named_in(item) for item in _unproven(evidence)}
    places = symbols.locate(snapshot, chain.from_iterable(named.values()), skipped={plan_name})
    for item, names in named.items():
        occurrences = []
        for name in names:
            occurrences += places[name]
        evidence[item] = evidence[item].model_copy(update={"occurrences": occurrences})


def _finding(item: PlanItem, evidence: Evidence) -> ItemFinding:
    ruling = rungs.rule(evidence)
    return ItemFinding(
        id=item.id,
        title=item.title,
        line=item.line,
        digest=item.digest,
        proposal=ruling.proposal,
        rung=ruling.rung,
        reason=ruling.reason,
        notes=rungs.notes(evidence, ruling),
        evidence=evidence,
    )


def _notices(listed: list[issues.Issue], uncommitted: list[str]) -> Iterator[str]:
    if any(issue.state.lower() == "closed" and issue.state_reason is None for issue in listed):
        yield "Some closed issues have no stateReason, and count as completed. Export that field too."
    if uncommitted:
        names = ", ".join(uncommitted[:_MOST_LISTED])
        if len(uncommitted) > _MOST_LISTED:
            names += ", and more"
        yield f"Only the commit was inspected. Not committed: {names}."


def inspect(store: ProposalStore, request: InspectionRequest, progress: Progress = no_progress) -> Proposal:
    source = PlanText(store.plan_name, store.plan_text())
    plan = markdown.parse(source.text, source.path)
    if not plan.items:
        remedy = "An item is a checkbox, or a heading or table row that starts with an id such as T1."
        raise Refusal("no_items", f"{source.path} has no items", remedy)
    export = issues.read(Path(request.issues)) if request.issues else issues.IssueExport([], None)
    snapshot = Snapshot(store.repository, git.resolve_commit(store.repository, "HEAD"))
    base = git.resolve_commit(store.repository, request.base) if request.base else None
    uncommitted = store.uncommitted()
    store.prepare()
    notices = [*plan.notices, *_notices(export.issues, uncommitted.names)]

    evidence = _stated(plan.items, export.issues, request.attempts)
    _add_checks(evidence, snapshot, base, request, progress)
    assessments = {}
    if request.assessor:
        unproven = _unproven(evidence)
        with progress("assess", len(unproven)) as advance:
            assessments = assessing.assess(
                request.assessor, unproven, snapshot, source, store.assessments, request.jobs, advance
            )
        for item, assessment in assessments.items():
            evidence[item] = evidence[item].model_copy(update={"assessment": assessment})
    else:
        try:
            _add_occurrences(evidence, snapshot, source.path)
        except Refusal as error:
            notices.append(f"Symbols were not looked for: {error.message}.")

    proposal = Proposal(
        plan=source.path,
        plan_text=source.text,
        commit=snapshot.commit,
        changes=uncommitted.digest,
        base=base,
        issues=export.digest,
        model=request.assessor.service.name if request.assessor else None,
        spending=budgets.total(each.spending for each in assessments.values() if not each.reused),
        notices=notices,
        items=[_finding(item, found) for item, found in evidence.items()],
    )
    proposal = proposal.model_copy(update={"id": proposal_id(proposal)})
    with store.locked():
        store.save(proposal)
        return decisions.applied(proposal, store.decisions())
