"""`riido batch`."""

import argparse
from pathlib import Path

from riido.batch.run_reports import write_run_reports
from riido.batch.running import run_batch
from riido.batch.summary import BatchSummary
from riido.batch.workers.candidates import Settings
from riido.cli import options, output

_MOST_JOBS = 1024
_COLUMNS = ("submitted", "resolved", "unresolved", "empty_patch", "error")


def _jobs(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= _MOST_JOBS:
        raise argparse.ArgumentTypeError(f"give 1 to {_MOST_JOBS}")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = """examples:
  riido batch predictions.jsonl --tasks tasks --out results.jsonl
  riido batch predictions.json --tasks tasks --out results.jsonl --scheduler tcp://scheduler:8786

Run the same command again to resume.
exit codes: 0 every row has a verdict, 2 a bad row, 3 the machine caused an unknown"""
    add = parser.add_argument
    add("predictions", type=Path, metavar="PREDICTIONS", help="a file, or - for standard input")
    add("--tasks", type=Path, metavar="DIR", help="holds DIR/instance_id (the shipped tasks)")
    add("--out", type=Path, required=True, metavar="RESULTS.jsonl", help="a verdict a line")
    add("--jobs", type=_jobs, metavar="N", help="how many processors to keep busy (all)")
    add("--workers", type=_jobs, metavar="N", help="how many processes share the jobs (one for each four)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--report", type=Path, metavar="DIR", help="write each model's SWE-bench run report")
    options.add_fail_fast(parser)
    options.add_toolchain(parser)


def _show(summary: BatchSummary) -> None:
    output.show(
        f"{summary.rows} rows: {summary.accepted} accepted, {summary.rejected} rejected, "
        f"{summary.verifier_unknown} unknown, {len(summary.bad_rows)} bad\n"
        f"{summary.verified} verified in {summary.seconds:.1f} s, {summary.resumed} resumed, "
        f"{summary.reused} identical to another"
    )
    if summary.reasons:
        output.show(", ".join(f"{reason} {count}" for reason, count in summary.reasons.items()))
    rows = []
    for model, report in summary.swebench.items():
        counts = [report[f"{column}_instances"] for column in _COLUMNS]
        rows.append([model[:60], *counts])
    output.show_table(["model", *_COLUMNS], rows)


def run(args: argparse.Namespace) -> int:
    summary = run_batch(
        Path("/dev/stdin") if args.predictions == Path("-") else args.predictions,
        args.out,
        tasks=args.tasks,
        jobs=args.jobs,
        workers=args.workers,
        scheduler=args.scheduler,
        settings=Settings(args.go, args.go_root, args.fail_fast),
        note=output.note,
        progress=output.progress,
    )
    for row in summary.bad_rows:
        output.note(f"error: {args.predictions}, line {row.line}: {row.message} ({row.code})")
    if args.report:
        write_run_reports(summary.swebench, args.report)
    if args.json:
        output.show_json(summary)
    else:
        _show(summary)
    if summary.bad_rows:
        return 2
    return 3 if summary.unknown_by_environment else 0
