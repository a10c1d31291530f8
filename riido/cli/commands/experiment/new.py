"""`riido experiment new`."""

import argparse
from pathlib import Path

from riido.cli import output
from riido.cli.commands.experiment import EXAMPLES
from riido.cli.commands.experiment.common import shell_word, show_answer
from riido.experiments import example


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new folder")


def run(args: argparse.Namespace) -> int:
    file = example.copy(args.folder)
    show_answer(
        args,
        {"file": output.printable(str(file))},
        f"wrote {file}: four control slots",
        f"next: riido experiment plan {shell_word(file)} --out {shell_word(args.folder / 'plan')}",
    )
    return 0
