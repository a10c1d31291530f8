"""`riido batch`."""

import argparse
from collections import defaultdict
from pathlib import Path

from riido.batch.predictions import BadRow
from riido.batch.results import bad_rows_path
from riido.batch.run_reports import write_run_reports
from riido.batch.running import run_batch
from riido.batch.summary import BatchSummary
from riido.batch.workers.candidates import Settings
from riido.cli import options, output
from riido.core.text import first_few
from riido.reports.batch import tables
from riido.verify.withholding import WHAT_IS_WITHHELD

# For each code of error, and for each reason that a task is missing.
_MOST_NAMED = 5
_LONGEST_MODEL = 60
_CLASSES = ("resolved", "unresolved", "empty_patch", "error", "incomplete")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = """examples:
  riido batch predictions.jsonl --tasks tasks --out results.jsonl
  riido batch predictions.json --tasks tasks --out results.jsonl --scheduler tcp://scheduler:8786
  riido batch predictions.jsonl --server http://localhost:8470 --out results.jsonl

Run the same command again to resume. `riido report RESULTS.jsonl` shows the results as a page.
exit codes: 0 every row has a verdict, 2 a bad row, 3 the machine caused an unknown"""
    add = parser.add_argument
    add("predictions", type=Path, metavar="PREDICTIONS", help="a file, or - for standard input")
    add("--tasks", type=Path, metavar="DIR", help="holds DIR/instance_id (the shipped tasks)")
    add("--out", type=Path, required=True, metavar="RESULTS.jsonl", help="a verdict a line")
    options.add_workers(parser)
    options.add_server(parser)
    add("--report", type=Path, metavar="DIR", help="write each model's SWE-bench run report")
    add("--allow-missing-tasks", action="store_true", help="let no row without a task cause exit code 2")
    options.add_fail_fast(parser)
    options.add_toolchain(parser)
    options.add_show_sealed(parser, "write the whole verdicts and the patches of sealed tasks too")


def _note_bad_rows(summary: BatchSummary, args: argparse.Namespace) -> None:
    by_code: dict[str, list[BadRow]] = defaultdict(list)
    for row in summary.bad_rows:
        by_code[row.code].append(row)
    listed = f"{bad_rows_path(args.out)} lists them"
    if missing := by_code.get("unknown_task"):
        if args.allow_missing_tasks:
            del by_code["unknown_task"]
        elif len(missing) > _MOST_NAMED:
            del by_code["unknown_task"]
            output.note(f"error: {len(missing)} rows have no task, and {listed} (unknown_task)")
            output.note("  If you expect that, pass --allow-missing-tasks. If not, check --tasks.")
    for code, rows in by_code.items():
        for row in rows[:_MOST_NAMED]:
            output.note(f"error: {args.predictions}, line {row.line}: {row.message} ({code})")
        if len(rows) > _MOST_NAMED:
            output.note(f"error: {len(rows) - _MOST_NAMED} more rows are bad, and {listed} ({code})")


def _show_counts(summary: BatchSummary) -> None:
    missing = sum(row.lacks_task for row in summary.bad_rows)
    counts = f"{summary.accepted} accepted, {summary.rejected} rejected, {summary.verifier_unknown} unknown, "
    counts += f"{len(summary.bad_rows) - missing} bad"
    if missing:
        counts += f", {missing} with no task"
    output.show(
        f"{summary.rows} rows: {counts}\n"
        f"{summary.verified} verified in {summary.seconds:.1f} s, {summary.resumed} resumed, "
        f"{summary.reused} identical to another"
    )
    if summary.reasons:
        output.show(", ".join(f"{reason} {count}" for reason, count in summary.reasons.items()))
    if summary.without_task:
        output.show("\nIds with no task, which are in no score:")
    for reason, ids in summary.without_task.items():
        output.show(f"  {reason} {len(ids)}: {first_few(ids, _MOST_NAMED)}")


def _show_models(summary: BatchSummary) -> None:
    classes = []
    for model, report in summary.swebench.items():
        lists = [report[f"{name}_ids"] for name in _CLASSES]
        classes.append([model[:_LONGEST_MODEL], *(len(ids) for ids in lists if isinstance(ids, list))])
    output.show("")
    output.show_table(["SWE-bench's classes", *_CLASSES], classes)
    header, rows = tables.scores(summary.models)
    output.show("")
    output.show_table(header, [[model[:_LONGEST_MODEL], *figures] for model, *figures in rows])


def _exit_code(summary: BatchSummary, *, allow_missing_tasks: bool) -> int:
    bad = [row for row in summary.bad_rows if not (allow_missing_tasks and row.lacks_task)]
    if any(row.cause != "environment" for row in bad):
        return 2
    return 3 if bad or summary.unknown_by_environment else 0


def run(args: argparse.Namespace) -> int:
    options.refuse_together(args, "server", ["scheduler", "workers", "go", "go_root"])
    summary = run_batch(
        Path("/dev/stdin") if args.predictions == Path("-") else args.predictions,
        args.out,
        tasks=args.tasks,
        jobs=args.jobs,
        workers=args.workers,
        scheduler=args.scheduler,
        server=args.server,
        settings=Settings(args.go, args.go_root, args.fail_fast, show_sealed=args.show_sealed),
        note=output.note,
        progress=output.progress,
    )
    _note_bad_rows(summary, args)
    if summary.withheld:
        whom = "both this command and the server" if args.server else "this command"
        output.note(
            f"note: {summary.withheld} verdicts are of sealed tasks, and hold only digests and outcomes"
        )
        output.note(f"  Withheld: patches, {WHAT_IS_WITHHELD}. To keep them, give {whom} --show-sealed.")
    if args.report:
        write_run_reports(summary.swebench, args.report)
    if args.json:
        output.show_json(summary)
    else:
        _show_counts(summary)
        if summary.models:
            _show_models(summary)
    return _exit_code(summary, allow_missing_tasks=args.allow_missing_tasks)
