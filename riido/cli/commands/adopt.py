"""`riido adopt`."""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from riido.adopt import agreement, decisions
from riido.adopt.assessor import citations
from riido.adopt.assessor.choosing import Assessor
from riido.adopt.checks.sandboxing import CheckSettings
from riido.adopt.inspection import InspectionRequest, inspect
from riido.adopt.plan import attempts, issues
from riido.adopt.proposal import EarlierAttempt, Proposal
from riido.adopt.store import ProposalStore
from riido.cli import output
from riido.core import git, records
from riido.core.errors import Refusal
from riido.experiments.ledger.storage import read_receipts
from riido.models.budgets import ModelBudget
from riido.models.choosing import callable_service, named_service
from riido.reports import adopt as page

_EPILOG = """The repository is the one around the working directory. riido never edits it or the plan.

examples:
  riido adopt PLAN.md --html proposal.html
  gh issue list --state all --limit 1000 --json number,title,body,state,stateReason > issues.json
  riido adopt PLAN.md --issues issues.json --base v1.2.0
  riido adopt PLAN.md --assessor openai:qwen3 --assessor-url http://localhost:8080/v1
  riido adopt PLAN.md --approve-drop T1 --approve-drop T4 --keep T2
  riido adopt PLAN.md --undo T4
"""
_TITLE_WIDTH, _REASON_WIDTH = 40, 110


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 10**12:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    parser.usage = "%(prog)s PLAN [options]"
    parser.add_argument("plan", metavar="PLAN", type=Path, help="a Markdown plan")
    parser.add_argument("--html", metavar="FILE", type=Path, help="also write the proposal as a page")
    parser.add_argument("--jobs", metavar="N", type=_positive, default=4, help="items at a time (default 4)")

    add = parser.add_argument_group("evidence").add_argument
    add("--issues", metavar="FILE", help="the JSON of `gh issue list`")
    add("--attempts", metavar="PATH", type=Path, action="append", help="earlier attempts: a ledger, or JSON")
    add("--base", metavar="REV", help="call a `verify:` vacuous if it passes at this commit too")
    add("--verify-timeout", metavar="SECONDS", type=_positive, default=600, help="for each command (600)")
    add("--verify-mount", metavar="PATH", type=Path, action="append", help="let commands read this too")
    add("--verify-env", metavar="NAME", action="append", help="pass this variable to commands too")

    add = parser.add_argument_group("the assessor").add_argument
    add("--assessor", metavar="MODEL", help="openai:NAME or anthropic:NAME")
    add("--assessor-url", metavar="URL", help="the address of a compatible or local server")
    add("--item-steps", metavar="N", type=_positive, default=12, help="calls of the model an item (12)")
    add("--item-tokens", metavar="N", type=_positive, default=100_000, help="tokens an item (100000)")
    add("--project-steps", metavar="N", type=_positive, default=2_000, help="calls in all (2000)")
    add("--project-tokens", metavar="N", type=_positive, default=2_000_000, help="tokens in all (2000000)")
    add("--fresh", action="store_true", help="ask again, and reuse no assessment")

    add = parser.add_argument_group("on the saved proposal, with no new inspection").add_argument
    add("--approve-drop", metavar="ID", action="append", help="drop one done or unconfirmed item")
    add("--keep", metavar="ID", action="append", help="log that one item stays to do")
    add("--undo", metavar="ID", action="append", help="take back the decision on one item")
    add("--proposal", metavar="ID", help="refuse unless the saved proposal is this one")
    add("--remaining", metavar="FILE", type=Path, help="for the remaining work (PLAN.remaining.md)")
    add("--show", action="store_true", help="print it again")
    add("--agreement", action="store_true", help="report how often people agreed with each rung and model")
    add("--check-citations", metavar="JSON", nargs="?", const="", help="check its citations, or a file's")


def _failed_attempts(path: Path) -> Iterator[tuple[str, EarlierAttempt]]:
    if not path.is_dir():
        yield from attempts.failures(path)
        return
    for receipt in read_receipts(path):
        if receipt.outcome != "accepted":
            source = output.printable(f"{path}, slot {receipt.slot}")
            yield (
                receipt.task,
                EarlierAttempt(source=source, status=receipt.outcome, reason=receipt.verdict.reason),
            )


def _assessor(args: argparse.Namespace) -> Assessor | None:
    if args.assessor is None:
        if args.assessor_url:
            raise Refusal("unknown_model", "--assessor-url names no model", "Add --assessor openai:NAME.")
        return None
    return Assessor(
        callable_service(args.assessor, args.assessor_url, "assessor"),
        ModelBudget("item", args.item_steps, args.item_tokens),
        ModelBudget("project", args.project_steps, args.project_tokens),
        fresh=args.fresh,
    )


def _request(args: argparse.Namespace) -> InspectionRequest:
    assessor = _assessor(args)
    failed: list[tuple[str, EarlierAttempt]] = []
    for path in args.attempts or ():
        failed += _failed_attempts(path)
    verify = CheckSettings(args.verify_timeout, args.verify_mount or (), args.verify_env or ())
    return InspectionRequest(args.issues, failed, args.base, verify, assessor, args.jobs)


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def _details(proposal: Proposal) -> Iterator[str]:
    """What the table has no room for."""
    for item in proposal.items:
        lines = []
        if len(item.reason) > _REASON_WIDTH:
            lines.append(item.reason)
        lines += item.notes
        cited = item.evidence.assessment.citations if item.evidence.assessment else ()
        for citation in cited:
            if not citation.refused:
                lines.append(f"cited {citation.place}: {_cut(citation.quote, _REASON_WIDTH)}")
        for found in item.evidence.occurrences:
            place = f"{found.path}:{found.line}" if found.line else found.path
            lines.append(f"{found.symbol} occurs at {place}")
        for line in lines:
            yield f"{item.id}: {' '.join(line.split())}"


def _closing_lines(proposal: Proposal) -> Iterator[str]:
    yield from proposal.notices
    proposed = Counter(item.proposal for item in proposal.items)
    counts = ", ".join(f"{count} {word}" for word, count in proposed.items())
    dropped = [item for item in proposal.items if item.state == "dropped"]
    yield f"Proposal {proposal.id} on commit {proposal.commit[:12]}: {counts}; {len(dropped)} dropped."
    if proposal.model:
        assessments = [item.evidence.assessment for item in proposal.items]
        reused = [assessment for assessment in assessments if assessment and assessment.reused]
        yield f"Assessor {proposal.model}: {proposal.spending.shown}; {len(reused)} reused."
    if proposal.remaining:
        yield f"Remaining work, as of the last decision: {proposal.remaining}"
    if any(item.proposal in ("done", "unconfirmed") and not item.decision for item in proposal.items):
        yield "Nothing is dropped until you name it: add --approve-drop ID, or --keep ID."


def _show(proposal: Proposal) -> None:
    rows = [
        (item.id, item.proposal, item.state, _cut(item.title, _TITLE_WIDTH), _cut(item.reason, _REASON_WIDTH))
        for item in proposal.items
    ]
    output.show_table(("ID", "PROPOSAL", "STATE", "ITEM", "WHY"), rows)
    if details := "\n".join(_details(proposal)):
        output.show(f"\n{details}")
    output.show("\n" + "\n".join(_closing_lines(proposal)))


def _check_citations(store: ProposalStore, args: argparse.Namespace) -> int:
    proposal = records.read(Path(args.check_citations), Proposal) if args.check_citations else store.load()
    results = citations.recheck(store.repository, proposal)
    holding = [result for result in results if result.fault is None]
    if args.json:
        output.show_json({"commit": proposal.commit, "citations": results})
    else:
        rows = []
        for result in results:
            at_head = "unchanged" if result.unchanged_at_head else "changed"
            rows.append((result.item, result.place, at_head, result.fault or "holds"))
        output.show_table(("ID", "CITATION", "FILE AT HEAD", "RESULT"), rows)
        output.show(f"{len(holding)} of {len(results)} hold in commit {proposal.commit[:12]}.")
    return 0 if len(holding) == len(results) else 1


def _agreement(store: ProposalStore, args: argparse.Namespace) -> int:
    found = agreement.tally(store.decisions())
    if args.json:
        output.show_json({"agreement": found, "log": output.printable(str(store.log))})
        return 0
    rows = []
    for each in found:
        agreed = "-" if each.share is None else f"{each.share:.0%}"
        rows.append(
            (each.rung, each.model or "-", each.proposal, each.dropped, each.kept, each.undone, agreed)
        )
    output.show_table(("RUNG", "MODEL", "PROPOSAL", "DROPPED", "KEPT", "UNDONE", "AGREED"), rows)
    output.show(f"From {store.log}" if found else "No decision has been taken in this repository.")
    return 0


def _decide(store: ProposalStore, args: argparse.Namespace) -> Proposal:
    expected = {
        "id": args.proposal,
        "model": named_service(args.assessor, "assessor").name if args.assessor else None,
        "issues": issues.read(Path(args.issues)).digest if args.issues else None,
        "base": git.resolve_commit(store.repository, args.base) if args.base else None,
    }
    return decisions.decide(
        store,
        {"drop": args.approve_drop or (), "keep": args.keep or (), "undo": args.undo or ()},
        expected=expected,
        remaining=args.remaining,
    )


def _is_deciding(args: argparse.Namespace) -> bool:
    return bool(args.approve_drop or args.keep or args.undo)


def _refuse_conflicts(args: argparse.Namespace) -> None:
    modes = [_is_deciding(args), args.check_citations is not None, args.show, args.agreement]
    if modes.count(True) > 1:
        message = "decisions, --show, --agreement and --check-citations do not go together"
        raise Refusal("conflicting_options", message, "Run them one after another.")
    if not _is_deciding(args) and (args.proposal or args.remaining):
        message = "--proposal and --remaining go with a decision"
        raise Refusal("conflicting_options", message, "Add --approve-drop, --keep or --undo.")


def run(args: argparse.Namespace) -> int:
    _refuse_conflicts(args)
    store = ProposalStore(args.plan, Path.cwd())
    if args.check_citations is not None:
        return _check_citations(store, args)
    if args.agreement:
        return _agreement(store, args)
    if args.html:
        page.require_writable(args.html)
    if _is_deciding(args):
        proposal = _decide(store, args)
    elif args.show:
        proposal = decisions.applied(store.load(), store.decisions())
    else:
        proposal = inspect(store, _request(args), output.progress)
    if args.json:
        output.show_json(proposal)
    else:
        _show(proposal)
    if args.html:
        page.write(args.html, proposal, agreement.tally(store.decisions()))
    return 0
