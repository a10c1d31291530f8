"""`riido experiment report`."""

import argparse
from pathlib import Path

from riido.cli import output
from riido.cli.commands.experiment import EXAMPLES, common
from riido.core import files
from riido.experiments.analysis.summary import summarise
from riido.experiments.ledger import runs
from riido.reports import experiment, experiment_markdown, experiment_page


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    common.add_plan_and_ledger(parser, needs_ledger=False)
    add = parser.add_argument
    add("--markdown", metavar="FILE", type=Path, help="also write Markdown to a new file")
    add("--html", metavar="FILE", type=Path, help="also write a page with plots to a new file")


def run(args: argparse.Namespace) -> int:
    for path in args.markdown, args.html:
        if path:
            files.require_new(path)
    summary = summarise(runs.read(args.folder, args.ledger))
    if args.markdown:
        files.write_atomic(args.markdown, experiment_markdown.render(summary))
    if args.html:
        files.write_atomic(args.html, experiment_page.render(summary))
    common.show_answer(args, summary, f"Experiment {summary.id}", *experiment.headlines(summary))
    if args.json:
        return 0
    for title, header, rows, note in experiment.sections(summary):
        output.show(f"\n{title}")
        if note:
            output.show(note)
        output.show_table(header, rows)
    return 0
