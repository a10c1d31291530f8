"""`riido experiment status`."""

import argparse

from riido.cli.commands.experiment import EXAMPLES, common
from riido.experiments.ledger import runs


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    common.add_plan_and_ledger(parser)


def run(args: argparse.Namespace) -> int:
    latest = runs.read(args.folder, args.ledger)[-1]
    common.show_status(args, latest.results.status)
    return 0
