"""`riido task checkout`."""

import argparse
from pathlib import Path

from riido.cli import options, output
from riido.task.checkout import checkout
from riido.task.loading import load


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  riido task checkout tasks/median work"
    parser.add_argument("task", metavar="TASK", help=options.TASK_HELP)
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")


def run(args: argparse.Namespace) -> int:
    task = load(args.task)
    checkout(task, args.folder)
    if args.json:
        output.show_json({"task": task.id, "folder": output.printable(str(args.folder))})
    else:
        output.show(f"checked out {task.id} in {args.folder}")
    return 0
