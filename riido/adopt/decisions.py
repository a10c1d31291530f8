"""What people decide. An item is dropped only here, by name, on the saved proposal that they read."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from riido.adopt.plan import markdown
from riido.adopt.proposal import DROPPABLE, Action, Decision, ItemFinding, Proposal
from riido.adopt.store import ProposalStore
from riido.core import files, git
from riido.core.digests import sha256, sha256_file
from riido.core.errors import Refusal
from riido.core.text import printable

_INSPECT = "Run `riido adopt` on the plan again, and read the new proposal."


class _Choice(NamedTuple):
    item: ItemFinding
    action: Action


def _last_by_item(proposal: Proposal, log: Sequence[Decision]) -> dict[str, Decision]:
    return {decision.item: decision for decision in log if decision.plan == proposal.plan}


def _with_decision(item: ItemFinding, decision: Decision | None) -> ItemFinding:
    if decision is None or decision.action == "undo":
        return item
    has_same_text = decision.digest == item.digest
    if decision.action == "keep":
        return item.model_copy(update={"decision": "keep"}) if has_same_text else item
    if has_same_text and item.proposal in DROPPABLE:
        return item.model_copy(update={"state": "dropped", "decision": "drop"})
    change = f"it is now {item.proposal}" if has_same_text else "its text has changed"
    note = f"it was dropped on {decision.time[:10]}, but {change}, so it is back to do"
    return item.model_copy(update={"notes": [*item.notes, note]})


def applied(proposal: Proposal, log: Sequence[Decision]) -> Proposal:
    """The proposal with each item's last decision, where that still fits the item."""
    last = _last_by_item(proposal, log)
    items = [_with_decision(item, last.get(item.id)) for item in proposal.items]
    written_to = [decision.remaining for decision in log if decision.plan == proposal.plan]
    return proposal.model_copy(update={"items": items, "remaining": written_to[-1] if written_to else None})


def _require_expected(proposal: Proposal, expected: Mapping[str, str | None]) -> None:
    for field, value in expected.items():
        saved = getattr(proposal, field)
        if value is not None and value != saved:
            message = f"the saved proposal's {field} is {saved}, not {value}"
            raise Refusal("other_proposal", message, f"A decision inspects nothing. {_INSPECT}")


def _require_unchanged(store: ProposalStore, proposal: Proposal) -> None:
    if store.plan_text() != proposal.plan_text:
        raise Refusal("plan_changed", f"{proposal.plan} has changed since proposal {proposal.id}", _INSPECT)
    head = git.resolve_commit(store.repository, "HEAD")
    if head != proposal.commit:
        message = f"proposal {proposal.id} is about commit {proposal.commit[:12]}, and HEAD is {head[:12]}"
        raise Refusal("repository_changed", message, _INSPECT)
    if store.uncommitted().digest != proposal.changes:
        message = f"tracked files have changed since proposal {proposal.id}"
        raise Refusal("repository_changed", message, _INSPECT)


def _require_allowed(item: ItemFinding, action: Action, last: Decision | None) -> None:
    if action == "drop" and item.proposal not in DROPPABLE:
        remedy = "Only `done` and `unconfirmed` items can be dropped. Nothing was changed."
        raise Refusal("not_droppable", f"{item.id} is {item.proposal}: {item.reason}", remedy)
    if action == "undo" and (last is None or last.action == "undo"):
        raise Refusal("no_decision", f"there is no decision on {item.id} to undo", "Check the id.")


def _choices(
    proposal: Proposal, log: Sequence[Decision], names: Mapping[Action, Sequence[str]]
) -> list[_Choice]:
    items = {item.id.upper(): item for item in proposal.items}
    last = _last_by_item(proposal, log)
    choices: dict[str, _Choice] = {}
    for action in names:
        for name in names[action]:
            item = items.get(name.strip().upper())
            if item is None:
                remedy = "Name one item by its id, and repeat the option for more. There is no wildcard."
                raise Refusal("unknown_item", f"proposal {proposal.id} has no item {name!r}", remedy)
            _require_allowed(item, action, last.get(item.id))
            if item.id in choices and choices[item.id].action != action:
                raise Refusal("conflicting_decisions", f"{item.id} is named for two decisions", "Choose one.")
            choices[item.id] = _Choice(item, action)
    return list(choices.values())


def _remaining_work(before: Proposal, choices: Sequence[_Choice]) -> bytes:
    dropped = {item.id for item in before.items if item.state == "dropped"}
    for item, action in choices:
        if action == "drop":
            dropped.add(item.id)
        else:
            dropped.discard(item.id)
    return markdown.parse(before.plan_text).without(dropped).encode()


def _require_writable(store: ProposalStore, path: Path, content: bytes, log: Sequence[Decision]) -> None:
    """riido replaces only what it wrote itself, unedited."""
    own_digests = {sha256(content)}
    for decision in log:
        if decision.remaining == printable(str(path)):
            own_digests.add(decision.remaining_digest)
    if path == store.plan or (path.exists() and sha256_file(path) not in own_digests):
        message = f"{path} exists, and is not the remaining work as riido wrote it"
        raise Refusal("output_exists", message, "Move it, or name a new file with --remaining.")


def _decision(proposal: Proposal, choice: _Choice, remaining: Path, remaining_digest: str) -> Decision:
    item = choice.item
    return Decision(
        action=choice.action,
        time=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        plan=proposal.plan,
        item=item.id,
        digest=item.digest,
        proposal_id=proposal.id,
        proposal=item.proposal,
        rung=item.rung,
        model=proposal.model if item.rung == "assessor" else None,
        remaining=printable(str(remaining)),
        remaining_digest=remaining_digest,
    )


def decide(
    store: ProposalStore,
    names: Mapping[Action, Sequence[str]],
    *,
    expected: Mapping[str, str | None],
    remaining: Path | None = None,
) -> Proposal:
    """Take all of these decisions or none. `expected` holds fields that the saved proposal must have."""
    with store.locked():
        proposal = store.load()
        log = store.decisions()
        _require_expected(proposal, expected)
        # To take a decision back loses no work, so it is allowed whatever has changed.
        if names.get("drop") or names.get("keep"):
            _require_unchanged(store, proposal)
        choices = _choices(proposal, log, names)
        before = applied(proposal, log)
        beside_plan = store.plan.with_name(f"{store.plan.stem}.remaining.md")
        path = Path(remaining or before.remaining or beside_plan).resolve()
        content = _remaining_work(before, choices)
        _require_writable(store, path, content, log)
        decisions = [_decision(proposal, choice, path, sha256(content)) for choice in choices]
        # The file goes first, so that nothing is decided if it cannot be written.
        files.write_atomic(path, content, replace=True)
        store.record(proposal, decisions)
        return applied(proposal, [*log, *decisions])
