"""`riido task list`."""

import argparse
from pathlib import Path

from riido.cli import options, output
from riido.core.errors import Refusal
from riido.task.catalog import list_tasks


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  riido task list tasks"
    parser.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="a folder of tasks")
    options.add_server(parser)


def _show_servers(args: argparse.Namespace) -> None:
    if args.folder:
        raise Refusal("invalid_setting", "DIR does not go with --server", "Leave one of them out.")
    ids = options.client(args.server).task_ids()
    if args.json:
        output.show_json({"tasks": [{"id": task_id} for task_id in ids]})
    else:
        output.show_table(["id"], [[task_id] for task_id in ids])


def run(args: argparse.Namespace) -> int:
    if args.server:
        _show_servers(args)
        return 0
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
