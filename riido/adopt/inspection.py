"""Gather the evidence for each item, rung by rung, and save the proposal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from riido.adopt import decisions, rungs, symbols
from riido.adopt.assessor import assessing
from riido.adopt.assessor.citations import PlanText
from riido.adopt.checks.commands import Settings, run_all
from riido.adopt.plan import issues, markdown
from riido.adopt.plan.markdown import Item
from riido.adopt.proposal import Attempt, Evidence, Finding, Proposal
from riido.adopt.snapshot import Snapshot
from riido.adopt.store import Store, identified
from riido.core import git
from riido.core.errors import Refusal
from riido.core.progress import Progress, no_progress
from riido.models import roles

_LISTED = 5


class Request(NamedTuple):
    issues: str | None = None
    attempts: Sequence[tuple[str, Attempt]] = ()
    base: str | None = None
    verify: Settings = Settings()
    assessor: "assessing.Assessor | None" = None
    jobs: int = 4


def _stated(items: list[Item], listed: list[issues.Issue], request: Request) -> dict[Item, Evidence]:
    """What the plan, the issues and earlier attempts say."""
    mentions = issues.mentions(listed, [item.id for item in items])
    lines, attempts = defaultdict(list), defaultdict(list)
    for item in items:
        lines[item.id.upper()].append(item.start + 1)
    for name, attempt in request.attempts:
        attempts[name.upper()].append(attempt)
    return {
        item: Evidence(
            ticked=item.ticked,
            same_id_at=[line for line in lines[item.id.upper()][:_LISTED] if line != item.start + 1],
            issues=mentions.get(item.id.upper(), []),
            attempts=attempts[item.id.upper()],
        )
        for item in items
    }


def _finding(item: Item, evidence: Evidence) -> Finding:
    ruling = rungs.rule(evidence)
    return Finding(
        id=item.id,
        title=item.title,
        line=item.start + 1,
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
        names = ", ".join(uncommitted[:_LISTED]) + ", and more" * (len(uncommitted) > _LISTED)
        yield f"Only the commit was inspected. Not committed: {names}."


def inspect(store: Store, request: Request, progress: Progress = no_progress) -> Proposal:
    text = store.plan_text()
    parsed = markdown.parse(text, store.plan_name)
    if not parsed.items:
        remedy = "An item is a checkbox, or a heading or table row that starts with an id such as T1."
        raise Refusal("no_items", f"{store.plan_name} has no items", remedy)
    listed, issues_digest = issues.read(Path(request.issues)) if request.issues else issues.Export([], None)
    snapshot = Snapshot(store.repository, git.resolve_commit(store.repository, "HEAD"))
    base = git.resolve_commit(store.repository, request.base) if request.base else None
    changes, uncommitted = store.uncommitted()
    store.prepare()
    found = _stated(parsed.items, listed, request)
    notices = [*parsed.notices, *_notices(listed, uncommitted)]

    if commands := list(dict.fromkeys(command for item in found for command in item.commands)):
        with progress("verify", len(commands)) as advance:
            ran = run_all(commands, snapshot, base, request.verify, request.jobs, advance)
        for item in found:
            found[item] = found[item].model_copy(
                update={"checks": [ran[command] for command in item.commands]}
            )

    # An item whose command failed comes last for the budget, since no answer can change its proposal.
    unproven = [item for item in found if rungs.is_unproven(found[item])]
    unproven.sort(key=lambda item: any(check.status == "failed" for check in found[item].checks))
    assessed = {}
    if request.assessor:
        with progress("assess", len(unproven)) as advance:
            source = PlanText(store.plan_name, text)
            assessed = assessing.assess(
                request.assessor, unproven, snapshot, source, store.assessments, request.jobs, advance
            )
        for item, assessment in assessed.items():
            found[item] = found[item].model_copy(update={"assessment": assessment})
    else:
        named = {item: symbols.named_in(item) for item in unproven}
        try:
            places = symbols.locate(
                snapshot, (name for item in named for name in named[item]), {store.plan_name}
            )
        except Refusal as error:
            places = {}
            notices.append(f"Symbols were not looked for: {error.message}.")
        for item, names in named.items():
            occurrences = [at for n in names for at in places.get(n, ())]
            found[item] = found[item].model_copy(update={"occurrences": occurrences})

    proposal = Proposal(
        plan=store.plan_name,
        plan_text=text,
        commit=snapshot.commit,
        changes=changes,
        base=base,
        issues=issues_digest,
        model=request.assessor.service.name if request.assessor else None,
        spending=roles.total(result.spending for result in assessed.values() if not result.reused),
        notices=notices,
        items=[_finding(item, evidence) for item, evidence in found.items()],
    )
    with store.locked():
        store.save(proposal := identified(proposal))
        return decisions.applied(proposal, store.decisions())
