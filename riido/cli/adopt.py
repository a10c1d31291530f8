"""`riido adopt`."""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from riido.cli import output
from riido.core.errors import Refusal

if TYPE_CHECKING:
    from riido.adopt.inspection import Request
    from riido.adopt.proposal import Attempt, Proposal
    from riido.adopt.store import Store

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
    parser.set_defaults(run=_run)


def _failed_attempts(path: Path) -> Iterator[tuple[str, "Attempt"]]:
    from riido.adopt.plan import attempts
    from riido.adopt.proposal import Attempt

    if not path.is_dir():
        yield from attempts.failures(path)
        return
    from riido.experiments.ledger.storage import read_receipts

    for receipt in read_receipts(path):
        if receipt.outcome != "accepted":
            source = output.printable(f"{path}, slot {receipt.slot}")
            yield receipt.task, Attempt(source, receipt.outcome, receipt.verdict.reason)


def _request(args: argparse.Namespace) -> "Request":
    from riido.adopt.assessor.assessing import Assessor
    from riido.adopt.checks import commands
    from riido.adopt.inspection import Request
    from riido.models import service
    from riido.models.roles import Budget

    assessor = None
    if args.assessor is not None:
        budgets = Budget(args.item_steps, args.item_tokens), Budget(args.project_steps, args.project_tokens)
        assessor = Assessor(service.choose(args.assessor, args.assessor_url), *budgets, fresh=args.fresh)
    elif args.assessor_url:
        raise Refusal("unknown_model", "--assessor-url names no model", "Add --assessor openai:NAME.")
    attempts = [attempt for path in args.attempts or () for attempt in _failed_attempts(path)]
    verify = commands.Settings(args.verify_timeout, args.verify_mount or (), args.verify_env or ())
    return Request(args.issues, attempts, args.base, verify, assessor, args.jobs)


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def _details(proposal: "Proposal") -> Iterator[str]:
    for item in proposal.items:
        evidence = item.evidence
        cited = evidence.assessment.citations if evidence.assessment else ()
        lines = [item.reason] * (len(item.reason) > _REASON_WIDTH) + item.notes
        lines += [f"cited {at.place}: {_cut(at.quote, _REASON_WIDTH)}" for at in cited if not at.refused]
        lines += [
            f"{at.symbol} occurs at {at.path}" + f":{at.line}" * bool(at.line) for at in evidence.occurrences
        ]
        yield from (f"{item.id}: {' '.join(line.split())}" for line in lines)


def _show(proposal: "Proposal") -> None:
    rows = [
        (item.id, item.proposal, item.state, _cut(item.title, _TITLE_WIDTH), _cut(item.reason, _REASON_WIDTH))
        for item in proposal.items
    ]
    output.show_table(("ID", "PROPOSAL", "STATE", "ITEM", "WHY"), rows)
    if details := "\n".join(_details(proposal)):
        output.show(f"\n{details}")
    counts = ", ".join(f"{n} {word}" for word, n in Counter(item.proposal for item in proposal.items).items())
    dropped = sum(item.state == "dropped" for item in proposal.items)
    lines = ["", *proposal.notices]
    lines.append(f"Proposal {proposal.id} on commit {proposal.commit[:12]}: {counts}; {dropped} dropped.")
    if proposal.model:
        reused = sum(bool(i.evidence.assessment and i.evidence.assessment.reused) for i in proposal.items)
        lines.append(f"Assessor {proposal.model}: {proposal.spending.shown}; {reused} reused.")
    if proposal.remaining:
        lines.append(f"Remaining work, as of the last decision: {proposal.remaining}")
    if any(item.proposal in ("done", "unconfirmed") and not item.decision for item in proposal.items):
        lines.append("Nothing is dropped until you name it: add --approve-drop ID, or --keep ID.")
    output.show("\n".join(lines))


def _check_citations(store: "Store", args: argparse.Namespace) -> int:
    from riido.adopt.assessor import citations
    from riido.adopt.proposal import Proposal
    from riido.core import records

    proposal = records.read(Path(args.check_citations), Proposal) if args.check_citations else store.load()
    results = citations.recheck(store.repository, proposal)
    faults = sum(result.fault is not None for result in results)
    if args.json:
        output.show_json({"commit": proposal.commit, "citations": results})
    else:
        states = {True: "unchanged", False: "changed"}
        rows = [(r.item, r.place, states[r.unchanged_at_head], r.fault or "holds") for r in results]
        output.show_table(("ID", "CITATION", "FILE AT HEAD", "RESULT"), rows)
        output.show(f"{len(results) - faults} of {len(results)} hold in commit {proposal.commit[:12]}.")
    return 1 if faults else 0


def _agreement(store: "Store", args: argparse.Namespace) -> int:
    from riido.adopt import decisions

    found = decisions.agreement(store.decisions())
    if args.json:
        output.show_json({"agreement": found, "log": output.printable(str(store.log))})
        return 0
    rows = [
        (
            r.rung,
            r.model or "-",
            r.proposal,
            r.dropped,
            r.kept,
            r.undone,
            "-" if r.share is None else f"{r.share:.0%}",
        )
        for r in found
    ]
    output.show_table(("RUNG", "MODEL", "PROPOSAL", "DROPPED", "KEPT", "UNDONE", "AGREED"), rows)
    output.show(f"From {store.log}" if found else "No decision has been taken in this repository.")
    return 0


def _decide(store: "Store", args: argparse.Namespace) -> "Proposal":
    from riido.adopt import decisions
    from riido.adopt.plan import issues
    from riido.core import git
    from riido.models import service

    expected = {
        "id": args.proposal,
        "model": args.assessor and service.named(args.assessor).name,
        "issues": args.issues and issues.read(Path(args.issues)).digest,
        "base": args.base and git.resolve_commit(store.repository, args.base),
    }
    return decisions.decide(
        store,
        {"drop": args.approve_drop or (), "keep": args.keep or (), "undo": args.undo or ()},
        expected=expected,
        remaining=args.remaining,
    )


def _run(args: argparse.Namespace) -> int:
    from riido.adopt import decisions
    from riido.adopt.store import Store

    deciding, rechecking = bool(args.approve_drop or args.keep or args.undo), args.check_citations is not None
    if deciding + rechecking + args.show + args.agreement > 1:
        message = "decisions, --show, --agreement and --check-citations do not go together"
        raise Refusal("conflicting_options", message, "Run them one after another.")
    if not deciding and (args.proposal or args.remaining):
        message = "--proposal and --remaining go with a decision"
        raise Refusal("conflicting_options", message, "Add --approve-drop, --keep or --undo.")
    store = Store(args.plan, Path.cwd())
    if rechecking or args.agreement:
        return (_check_citations if rechecking else _agreement)(store, args)
    if args.html:
        from riido.reports import adopt as page

        page.require_writable(args.html)
    if deciding:
        proposal = _decide(store, args)
    elif args.show:
        proposal = decisions.applied(store.load(), store.decisions())
    else:
        from riido.adopt.inspection import inspect

        proposal = inspect(store, _request(args), output.progress)
    (output.show_json if args.json else _show)(proposal)
    if args.html:
        page.write(args.html, proposal, decisions.agreement(store.decisions()))
    return 0
