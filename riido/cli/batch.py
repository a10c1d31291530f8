"""`riido batch`."""

import argparse
import re
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from riido.cli import output
from riido.cli.verify import add_toolchain_options

if TYPE_CHECKING:
    from riido.batch.local import Executor
    from riido.batch.summary import Summary

_MOST_JOBS = 1024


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
    parser.add_argument(
        "predictions", type=Path, metavar="PREDICTIONS", help="a file, or - for standard input"
    )
    parser.add_argument("--tasks", type=Path, metavar="DIR", help="holds DIR/instance_id (the shipped tasks)")
    parser.add_argument("--out", type=Path, required=True, metavar="RESULTS.jsonl", help="a verdict a line")
    parser.add_argument(
        "--jobs", type=_jobs, metavar="N", help="the most candidates at once (one a processor)"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.add_argument("--report", type=Path, metavar="DIR", help="write each model's SWE-bench run report")
    add_toolchain_options(parser)
    parser.set_defaults(run=run)


def _executor(args: argparse.Namespace) -> "Executor":
    from riido.batch import local
    from riido.core.threads import processors

    if not args.scheduler:
        return partial(local.execute, jobs=args.jobs or processors(), go=args.go, go_root=args.go_root)
    from riido.batch import cluster

    return partial(cluster.execute, address=args.scheduler, go=args.go, note=output.note)


def _write_reports(summary: "Summary", folder: Path) -> None:
    from riido.core import records
    from riido.core.digests import key

    for model, report in summary.swebench.items():
        name = re.sub(r"[^\w.-]|^[.-]", "_", model.replace("/", "__"), flags=re.ASCII)[:100]
        # Two models never share a file.
        is_plain = name.replace("__", "/") == model
        records.write(folder / f"{name}{'' if is_plain else '-' + key(model)[:8]}.json", report, replace=True)


def _show(summary: "Summary") -> None:
    output.show(
        f"{summary.rows} rows: {summary.accepted} accepted, {summary.rejected} rejected, "
        f"{summary.verifier_unknown} unknown, {len(summary.bad_rows)} bad\n"
        f"{summary.verified} verified in {summary.seconds:.1f} s, {summary.resumed} resumed, "
        f"{summary.reused} identical to another"
    )
    if summary.reasons:
        output.show(", ".join(f"{reason} {count}" for reason, count in summary.reasons.items()))
    kinds = ("submitted", "resolved", "unresolved", "empty_patch", "error")
    rows = (
        [model[:60], *(report[f"{kind}_instances"] for kind in kinds)]
        for model, report in summary.swebench.items()
    )
    output.show_table(["model", *kinds], rows)


def run(args: argparse.Namespace) -> int:
    from riido.batch.grading import Batch, task_ids
    from riido.batch.predictions import read_predictions
    from riido.batch.results import ResultsFile
    from riido.batch.summary import summarise
    from riido.core.shipped import RECIPES
    from riido.golang.toolchain.releases import release_name

    started, tasks = time.monotonic(), (args.tasks or RECIPES / "tasks").absolute()
    known, go = task_ids(tasks), args.go and release_name(args.go)
    rows, bad = read_predictions(Path("/dev/stdin") if args.predictions == Path("-") else args.predictions)
    with closing(ResultsFile(args.out)) as results:
        batch = Batch(rows, tasks, results, go, args.go_root)
        batch.resume(output.note)
        resumed = len(batch.done)
        with output.progress("verifying", batch.remaining) as advance:
            for _ in batch.run(_executor(args)):
                advance()
    counts = {"verified": batch.verified, "resumed": resumed}
    summary = summarise(
        [*batch.done.values()], bad + batch.bad, known, seconds=time.monotonic() - started, **counts
    )
    for row in summary.bad_rows:
        output.note(f"error: {args.predictions}, line {row.line}: {row.message} ({row.code})")
    if args.report:
        _write_reports(summary, args.report)
    if args.json:
        output.show_json(summary)
    else:
        _show(summary)
    return 2 if summary.bad_rows else 3 if summary.unknown_by_environment else 0
