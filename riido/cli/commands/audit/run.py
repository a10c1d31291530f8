"""`riido audit run`."""

import argparse
from pathlib import Path

from riido.audit.run import running
from riido.cli import output
from riido.cli.commands.audit import common

_INPUT_HELP = "the commit that holds the prepared files (default: the one of this branch that brought them)"
_COUNTS = """\
  observations: {match} match, {mismatch} mismatch, {unknown} unknown
  rows: {finite_answerable} answerable, {finite_no_answer} with no answer, {finite_unknown} unknown"""


def configure(parser: argparse.ArgumentParser) -> None:
    common.describe_by_examples(parser)
    add = parser.add_argument
    add("--in", dest="folder", type=Path, metavar="DIR", required=True, help="the prepared folder")
    add("--out", type=Path, metavar="DIR", required=True, help="a new folder")
    add("--input-commit", metavar="COMMIT", help=_INPUT_HELP)


def show_audited(done: running.Audited, *, as_json: bool) -> None:
    if as_json:
        output.show_json(done)
        return
    headline = f"audited  {done.id}  input {done.input_commit[:12]}  attempt {done.attempt.number}"
    if done.attempt.repeat:
        headline += " (a repeat)"
    output.show(headline)
    output.show(_COUNTS.format_map(done.counts))
    output.show(f"results: {done.results}\nledger:  {done.ledger}\nA match speaks of the listed inputs only.")


def run(args: argparse.Namespace) -> int:
    common.suit_python_to_tables()
    audited = running.run(args.folder, args.out, input_commit=args.input_commit, progress=output.progress)
    show_audited(audited, as_json=args.json)
    return 0
