"""`riido report`."""

import argparse
from pathlib import Path

from riido.cli import options, output
from riido.core.errors import Refusal
from riido.reports import evidence
from riido.reports.batch import report as batch_report
from riido.reports.batch import tables
from riido.reports.batch.reading import Selection
from riido.reports.batch.sealed import Withholding

_EPILOG = """The page is one file, with no script and no outside link. For a batch, it shows the models
side by side, and each verdict with its patch. For evidence, it shows audits, builds and verdicts as
they are recorded; `riido replay` is what checks them.

examples:
  riido report results.jsonl --out results.html
  riido report one-model.jsonl another.jsonl --markdown scores.md
  riido report --out report.html
  riido report evidence/audits/tokenizer --out tokenizer.html"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add = parser.add_argument
    paths_help = "results of batches, or one folder of evidence (the repository's evidence/)"
    add("paths", metavar="PATH", type=Path, nargs="*", help=paths_help)
    add("--out", type=Path, metavar="FILE", default="report.html", help="default: report.html")
    add("--replace", action="store_true", help="overwrite that file if it exists")
    add("--markdown", type=Path, metavar="FILE", help="also write a batch's tables as Markdown")
    add("--task", action="append", metavar="ID", help="only a batch's rows for this task; may repeat")
    add("--model", action="append", metavar="NAME", help="only a batch's rows of this model; may repeat")
    add(
        "--tasks",
        type=Path,
        metavar="DIR",
        help="a batch's tasks, which tell whether older results are sealed",
    )
    options.add_show_sealed(parser, "show all that the results or the evidence hold of sealed tasks")


def _report_batches(args: argparse.Namespace) -> None:
    selection = Selection(args.task or (), args.model or ())
    withholding = Withholding(args.tasks, show_sealed=args.show_sealed)
    done = batch_report.write(
        args.paths,
        args.out,
        selection,
        as_markdown=args.markdown,
        replace=args.replace,
        withholding=withholding,
    )
    for warning in done.warnings:
        output.note(warning)
    if args.json:
        output.show_json(done)
        return
    output.show_table(*tables.scores(done.models))
    written = f"{done.page} and {done.markdown}" if done.markdown else done.page
    output.show(
        f"wrote {written} (verdicts: {done.verdicts}, tasks: {done.tasks}, models: {len(done.models)})"
    )


def _report_evidence(folder: Path | None, args: argparse.Namespace) -> None:
    if args.markdown or args.task or args.model or args.tasks:
        message = "--markdown, --task, --tasks and --model are for the results of a batch"
        raise Refusal("invalid_setting", message, "Name the file that `riido batch --out` wrote.")
    done = evidence.write(folder, args.out, replace=args.replace, show_sealed=args.show_sealed)
    if done.withheld:
        output.note(
            f"note: {done.withheld} of the tasks are or may be sealed, and the page has only their outcomes"
        )
        output.note("  With --show-sealed it has all that their records hold.")
    if args.json:
        output.show_json(done)
    else:
        output.show(
            f"wrote {done.page} (audits: {done.audits}, builds: {done.builds}, tasks: {done.tasks}, "
            f"experiments: {done.experiments})"
        )


def _is_evidence(path: Path) -> bool:
    """A folder that is gone may still be known to Git, and the report then names what it held."""
    return path.is_dir() or not (path.exists() or path.suffix == ".jsonl")


def run(args: argparse.Namespace) -> int:
    if not args.paths:
        _report_evidence(None, args)
    elif len(args.paths) == 1 and _is_evidence(args.paths[0]):
        _report_evidence(args.paths[0], args)
    else:
        for path in args.paths:
            if not path.is_file():
                fault = "is not a regular file" if path.exists() else "does not exist"
                remedy = "Name files of results, or one folder of evidence alone."
                raise Refusal("bad_path", f"{path} {fault}", remedy)
        _report_batches(args)
    return 0
