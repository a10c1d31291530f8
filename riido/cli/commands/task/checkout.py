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
    options.add_server(parser)


def run(args: argparse.Namespace) -> int:
    if args.server:
        task_id = args.task
        options.client(args.server).checkout(task_id, args.folder)
    else:
        task = load(args.task)
        task_id = task.id
        checkout(task, args.folder)
    if args.json:
        output.show_json({"task": task_id, "folder": output.printable(str(args.folder))})
    else:
        output.show(f"checked out {task_id} in {args.folder}")
    return 0
