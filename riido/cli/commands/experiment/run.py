"""`riido experiment run`."""

import argparse
import re

from riido.cli.commands.experiment import EXAMPLES, common, live
from riido.experiments.run import controller
from riido.experiments.run.outages import DEFAULT_WAITS

_LONGEST_WAIT = 86_400


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _waits(text: str) -> list[float]:
    if text.lower() == "none":
        return []
    words = [word.strip() for word in text.split(",")]
    if not all(re.fullmatch(r"[0-9]+(\.[0-9]+)?", word) and float(word) <= _LONGEST_WAIT for word in words):
        raise argparse.ArgumentTypeError(f"{text!r} is not `none`, or seconds up to a day such as 60,300,900")
    return [float(word) for word in words]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    common.add_plan_and_ledger(parser)
    parser.add_argument("--slots", metavar="N", type=_positive, help="pause after N more slots")
    usual = ",".join(f"{seconds:g}" for seconds in DEFAULT_WAITS)
    parser.add_argument(
        "--service-waits",
        metavar="SECONDS,...",
        type=_waits,
        default=DEFAULT_WAITS,
        help=f"the wait after each service error in a row; one more error pauses (default: {usual})",
    )


def run(args: argparse.Namespace) -> int:
    status = controller.run(
        args.folder, args.ledger, args.slots, service_waits=args.service_waits, display=live.display()
    )
    common.show_status(args, status)
    return 0
