"""`riido replay`."""

import argparse
from pathlib import Path

from riido.cli import options, output
from riido.core.errors import Refusal
from riido.replay import discovery, replaying, verdicts
from riido.replay.piece import PrivateFolders

_EPILOG = """examples:
  riido replay
  riido replay evidence/audits
  riido replay --go go1.26.8
  riido replay results --tasks sealed --ledger ledger
  riido replay --record
  riido replay --record go55-humanize-ordinal64-v2

exit codes: 0 all reproduced, 1 a mismatch, 2 no evidence or bad input, 3 something could not be run"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    options.add_evidence_folder(parser)
    parser.add_argument("--jobs", type=int, metavar="N", help="pieces at a time (default: one a processor)")
    held = parser.add_argument_group("for an experiment's sealed tasks").add_argument
    held("--tasks", metavar="DIR", type=Path, help="the folder that holds them")
    held("--ledger", type=Path, action="append", default=[], help="holds their candidates; may be repeated")
    options.add_show_sealed(parser, "with --record, write the whole verdicts of sealed tasks")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--go", metavar="VERSION", help="try another Go release; compares no binary hashes")
    mode.add_argument(
        "--record",
        metavar="TASK",
        nargs="*",
        help="instead, record the verdicts of these tasks' controls (default: each in recipes/tasks/)",
    )


def _show(summary: replaying.ReplaySummary) -> None:
    rows = [(item.status, item.kind, item.path, f"{item.seconds:.1f}") for item in summary.pieces]
    output.show_table(("status", "kind", "evidence", "seconds"), rows)
    for item in summary.pieces:
        for note in item.notes:
            output.show(f"note: {item.path}: {note}")
    for item in summary.pieces:
        if problem := item.problem:
            output.show(f"\n{item.status}: {item.path}: {problem.message} ({problem.code})")
            if problem.remedy:
                output.show(f"  {problem.remedy}")
    output.show("\n" + ", ".join(f"{count} {status}" for status, count in summary.counts.items()))


def _record(args: argparse.Namespace) -> int:
    tasks = args.record or verdicts.repository_tasks()
    recorded = []
    with output.progress("recording", len(tasks)) as advance:
        for task in tasks:
            recorded.append(verdicts.record(task, args.folder, args.jobs, show_sealed=args.show_sealed))
            advance()
    if args.json:
        output.show_json({"recorded": recorded})
        return 0
    rows = []
    for each in recorded:
        state = "recorded" if each.created else "already recorded"
        rows.append((state, each.verdicts, each.folder))
    output.show_table(("state", "verdicts", "folder"), rows)
    for each in recorded:
        if each.note:
            output.note(f"note: {each.note}")
    return 0


def run(args: argparse.Namespace) -> int:
    if args.jobs is not None and args.jobs < 1:
        raise Refusal("invalid_setting", f"--jobs is {args.jobs}", "Give 1 or more.")
    if args.record is not None:
        return _record(args)
    for folder in filter(None, [args.tasks, *args.ledger]):
        if not folder.is_dir():
            raise Refusal("bad_path", f"{folder} is not a folder", "Check the path.")
    private = PrivateFolders(args.tasks, args.ledger)
    found = discovery.find_evidence(args.folder)
    with output.progress("replaying", len(found.pieces)) as advance:
        summary = replaying.replay(found, go=args.go, jobs=args.jobs, private=private, advance=advance)
    if args.json:
        output.show_json(summary)
    else:
        _show(summary)
    return replaying.EXIT_CODES[summary.status]
