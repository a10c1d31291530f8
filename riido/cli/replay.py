"""`riido replay`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from riido.cli import output
from riido.core.errors import Refusal

if TYPE_CHECKING:
    from riido.replay.replaying import Summary

_EPILOG = """examples:
  riido replay
  riido replay evidence/audits
  riido replay --go go1.26.8
  riido replay --record
  riido replay --record go55-humanize-ordinal64-v2

exit codes: 0 all reproduced, 1 a mismatch, 2 no evidence or bad input, 3 something could not be run"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    parser.add_argument(
        "folder", metavar="EVIDENCE_DIR", type=Path, nargs="?", help="default: the repository's evidence/"
    )
    parser.add_argument("--jobs", type=int, metavar="N", help="pieces at a time (default: one a processor)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--go", metavar="VERSION", help="try another Go release; compares no binary hashes")
    mode.add_argument(
        "--record",
        metavar="TASK",
        nargs="*",
        help="instead, record the verdicts of these tasks' controls (default: each in recipes/tasks/)",
    )
    parser.set_defaults(run=_run)


def _show(summary: "Summary") -> None:
    rows = [(item.status, item.kind, item.path, f"{item.seconds:.1f}") for item in summary.pieces]
    output.show_table(("status", "kind", "evidence", "seconds"), rows)
    for item in summary.pieces:
        for note in item.notes:
            output.show(f"note: {item.path}: {note}")
    for item in summary.pieces:
        if problem := item.problem:
            remedy = f"\n  {problem.remedy}" * bool(problem.remedy)
            output.show(f"\n{item.status}: {item.path}: {problem.message} ({problem.code}){remedy}")
    output.show("\n" + ", ".join(f"{count} {status}" for status, count in summary.counts.items()))


def _record(args: argparse.Namespace) -> int:
    from riido.replay import verdicts

    tasks, recorded = args.record or verdicts.repository_tasks(), []
    with output.progress("recording", len(tasks)) as advance:
        for task in tasks:
            recorded.append(verdicts.record(task, args.folder, args.jobs))
            advance()
    if args.json:
        output.show_json({"recorded": recorded})
    else:
        rows = [("recorded" if it.created else "already recorded", it.verdicts, it.folder) for it in recorded]
        output.show_table(("state", "verdicts", "folder"), rows)
    return 0


def _run(args: argparse.Namespace) -> int:
    if args.jobs is not None and args.jobs < 1:
        raise Refusal("invalid_setting", f"--jobs is {args.jobs}", "Give 1 or more.")
    if args.record is not None:
        return _record(args)
    from riido.replay import discovery, replaying

    found = discovery.survey(args.folder)
    with output.progress("replaying", len(found.pieces)) as advance:
        summary = replaying.replay(found, go=args.go, jobs=args.jobs, advance=advance)
    (output.show_json if args.json else _show)(summary)
    return replaying.EXIT_CODES[summary.status]
