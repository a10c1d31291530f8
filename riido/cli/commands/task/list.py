"""`riido task list`."""

import argparse
from pathlib import Path

from riido.cli import output
from riido.task.catalog import list_tasks


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  riido task list tasks"
    parser.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="a folder of tasks")


def run(args: argparse.Namespace) -> int:
    tasks = list_tasks(args.folder)
    if args.json:
        output.show_json({"tasks": [task._asdict() for task in tasks]})
        return 0
    rows = []
    for task in tasks:
        locked = "yes" if task.locked else "no"
        rows.append([task.id, task.family or "-", task.source, locked])
    output.show_table(["id", "family", "source", "locked"], rows)
    return 0
