"""`riido task lock`."""

import argparse

from riido.cli import output
from riido.task.loading import Task
from riido.verify.locking.locker import lock


def _count(text: str) -> int:
    if not 2 <= int(text) <= 100:
        raise argparse.ArgumentTypeError("give 2 to 100")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  riido task lock tasks/median"
    parser.add_argument("task", metavar="TASK", help="a task's folder")
    parser.add_argument("--go", metavar="VERSION", help="the Go release to lock it to")
    parser.add_argument("--runs", type=_count, default=3, metavar="N", help="runs of the reference (3)")


def _show(task: Task) -> None:
    required = sum(map(len, task.lock.required_tests.values()))
    recipe = task.lock.recipe
    output.show(
        f"locked  {task.id}  {required} required tests, language {recipe.language}, {recipe.toolchain}"
    )
    for package, names in task.lock.excluded_tests.items():
        output.show("\n".join(f"  excluded, as it fails or varies: {package} {name}" for name in names))
    if task.lock.protection and task.lock.protection.support:
        support = ", ".join(task.lock.protection.support)
        output.show(f"  test support, which candidates cannot change: {support}")
    if task.lock.plain_because:
        output.show(f"  the go command will build each candidate, which is slower: {task.lock.plain_because}")


def run(args: argparse.Namespace) -> int:
    output.note(f"locking {args.task}: running the reference {args.runs} times, and the untouched source")
    task = lock(args.task, go=args.go, runs=args.runs)
    if args.json:
        output.show_json(task.lock)
    else:
        _show(task)
    return 0
