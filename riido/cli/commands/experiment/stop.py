"""`riido experiment stop`."""

import argparse

from riido.cli.commands.experiment import EXAMPLES, common
from riido.experiments.run import controller


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    common.add_plan_and_ledger(parser)


def run(args: argparse.Namespace) -> int:
    common.show_status(args, controller.stop(args.folder, args.ledger))
    return 0
