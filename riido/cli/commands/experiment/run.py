"""`riido experiment run`."""

import argparse

from riido.cli import output
from riido.cli.commands.experiment import EXAMPLES, common
from riido.experiments.run import controller


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    common.add_plan_and_ledger(parser)
    parser.add_argument("--slots", metavar="N", type=_positive, help="pause after N more slots")


def run(args: argparse.Namespace) -> int:
    common.show_status(args, controller.run(args.folder, args.ledger, args.slots, output.note))
    return 0
