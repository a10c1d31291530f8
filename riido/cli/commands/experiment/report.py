"""`riido experiment report`."""

import argparse
import sys
import textwrap
from pathlib import Path

from riido.cli import options, output
from riido.cli.commands.experiment import EXAMPLES, common
from riido.core import files
from riido.experiments.ledger import runs
from riido.reports.experiment import limits, page, text
from riido.reports.experiment.report import Report
from riido.reports.experiment.tables import Section


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    common.add_plan_and_ledger(parser, needs_ledger=False)
    add = parser.add_argument
    add("--markdown", metavar="FILE", type=Path, help="also write Markdown to a new file")
    add("--html", metavar="FILE", type=Path, help="also write a page, with each attempt, to a new file")
    add(
        "--task",
        metavar="ID",
        action="append",
        default=[],
        help="list only this task's attempts, with their diffs, tests and steps (repeatable)",
    )
    options.add_show_sealed(parser, "show the attempts at sealed tasks too, in a report that is private")


def _show_table(section: Section) -> None:
    """A long table would push the result off a terminal. A pipe gets every row."""
    rows = section.rows[: limits.TERMINAL_ROWS.most] if sys.stdout.isatty() else section.rows
    output.show_table(section.header, rows)
    if cut := len(section.rows) - len(rows):
        output.show(f"[{cut:,} more cut; a pipe, --markdown and --json get them all]")


def _on_one_line(words: str) -> str:
    return words.replace("\n", " ")


def _show(report: Report) -> None:
    for index, block in enumerate(text.blocks(report)):
        match block:
            case text.Heading(_, words):
                output.show(f"\n{words}" if index else words)
            case text.Items(lines):
                output.show("\n".join(f"  - {_on_one_line(line)}" for line in lines))
            case text.Quoted(quoted, _):
                # The bar keeps an agent's lines from passing for riido's.
                output.show(textwrap.indent(output.printable(quoted), "  | ", lambda line: True))
            case Section():
                _show_table(block)
            case str():
                output.show(_on_one_line(block))


def run(args: argparse.Namespace) -> int:
    for path in args.markdown, args.html:
        if path:
            files.require_new(path)
    report = Report(runs.read(args.folder, args.ledger), tasks=args.task, show_sealed=args.show_sealed)
    mode = 0o600 if report.is_private else 0o644
    if args.markdown:
        files.write_atomic(args.markdown, text.as_markdown(report), mode=mode)
    if args.html:
        files.write_atomic(args.html, page.render(report), mode=mode)
    if args.json:
        output.show_json(report.summary)
    else:
        _show(report)
    return 0
