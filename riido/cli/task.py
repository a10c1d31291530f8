"""`riido task`."""

import argparse
import sys
from pathlib import Path

from riido.cli import authoring, output

_TASK = "a shipped id or a task's folder"


def _count(text: str) -> int:
    if not 2 <= int(text) <= 100:
        raise argparse.ArgumentTypeError("give 2 to 100")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = """examples:
  riido task list
  riido task checkout go55-humanize-ordinal64-v2 work
  riido task lock tasks/median"""
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(name: str, summary: str, example: str) -> argparse.ArgumentParser:
        description, epilog = f"{summary.capitalize()}.", f"example:\n  riido task {name} {example}"
        return commands.add_parser(name, help=summary, description=description, epilog=epilog)

    command = add("list", "list the shipped tasks, or those in a folder", "tasks")
    command.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="a folder of tasks")
    command.set_defaults(run=_list)

    command = add("spec", "print the prompt, or with --json all that an agent may be told", "tasks/median")
    command.add_argument("task", metavar="TASK", help=_TASK)
    command.set_defaults(run=_spec)

    command = add("lock", "check a task with its reference, and write its lock", "tasks/median")
    command.add_argument("task", metavar="TASK", help="a task's folder")
    command.add_argument("--go", metavar="VERSION", help="the Go release to lock it to")
    command.add_argument("--runs", type=_count, default=3, metavar="N", help="runs of the reference (3)")
    command.set_defaults(run=_lock)

    command = add("checkout", "write the source that an agent starts from", "tasks/median work")
    command.add_argument("task", metavar="TASK", help=_TASK)
    command.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    command.set_defaults(run=_checkout)

    authoring.add_commands(commands)


def _list(args: argparse.Namespace) -> int:
    from riido.core import records
    from riido.core.shipped import RECIPES
    from riido.task.definition import Definition
    from riido.task.loading import DEFINITION_FILE
    from riido.task.lock import LOCK_FILE

    rows = []
    for folder in sorted((args.folder or RECIPES / "tasks").iterdir()):
        if (folder / DEFINITION_FILE).is_file():
            task = records.read_toml(folder / DEFINITION_FILE, Definition)
            row = {"id": task.id, "logical_task_id": task.logical_task_id or task.id, "family": task.family}
            source = task.source.module or task.source.git or task.source.path
            rows.append({**row, "source": source, "locked": (folder / LOCK_FILE).exists()})
    if args.json:
        output.show_json({"tasks": rows})
    else:
        cells = (
            [row["id"], row["family"] or "-", row["source"], "yes" if row["locked"] else "no"] for row in rows
        )
        output.show_table(["id", "family", "source", "locked"], cells)
    return 0


def show_spec(name: str) -> None:
    from riido.task.loading import load

    task = load(name)
    output.show_json(
        {**task.spec(), "recipe": task.lock.recipe, "digests": task.lock.digests, "lock": task.lock_digest}
    )


def _spec(args: argparse.Namespace) -> int:
    from riido.task.loading import load

    if args.json:
        show_spec(args.task)
    elif sys.stdout.isatty():
        output.show(load(args.task).prompt.decode("utf-8-sig").replace("\r\n", "\n").rstrip())
    else:
        # A pipe gets the exact bytes, as an agent does.
        sys.stdout.buffer.write(load(args.task).prompt)
    return 0


def _lock(args: argparse.Namespace) -> int:
    from riido.verify.locking.locker import lock

    output.note(f"locking {args.task}: running the reference {args.runs} times, and the untouched source")
    task = lock(args.task, go=args.go, runs=args.runs)
    if args.json:
        output.show_json(task.lock)
        return 0
    required, recipe = sum(map(len, task.lock.required_tests.values())), task.lock.recipe
    output.show(
        f"locked  {task.id}  {required} required tests, language {recipe.language}, {recipe.toolchain}"
    )
    for package, names in task.lock.excluded_tests.items():
        output.show("\n".join(f"  excluded, as it fails or varies: {package} {name}" for name in names))
    if task.lock.protection and task.lock.protection.support:
        output.show(
            f"  test support, which candidates cannot change: {', '.join(task.lock.protection.support)}"
        )
    if task.lock.plain_because:
        output.show(f"  the go command will build each candidate, which is slower: {task.lock.plain_because}")
    return 0


def _checkout(args: argparse.Namespace) -> int:
    from riido.task.checkout import checkout
    from riido.task.loading import load

    task = load(args.task)
    checkout(task, args.folder)
    if args.json:
        output.show_json({"task": task.id, "folder": output.printable(str(args.folder))})
    else:
        output.show(f"checked out {task.id} in {args.folder}")
    return 0
