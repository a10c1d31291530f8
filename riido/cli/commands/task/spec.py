"""`riido task spec`."""

import argparse
import sys

from riido.cli import options, output
from riido.core.text import as_unix
from riido.task.loading import load


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  riido task spec tasks/median"
    parser.add_argument("task", metavar="TASK", help=options.TASK_HELP)
    options.add_server(parser)
    options.add_show_sealed(parser, "with --json, name the wrong patches of a sealed task too")


def show_spec(name: str, *, show_sealed: bool) -> None:
    task = load(name)
    shown = {
        **task.spec(),
        "recipe": task.lock.recipe,
        "digests": task.lock.digests,
        "lock": task.lock_digest,
    }
    if task.definition.is_sealed and not show_sealed:
        # A wrong patch is named for its mistake, which is a hint.
        shown["digests"] = task.lock.digests.model_copy(update={"wrong": {}})
        shown["withheld"] = ["digests.wrong"]
    output.show_json(shown)


def _show_prompt(prompt: bytes) -> None:
    if sys.stdout.isatty():
        output.show(as_unix(prompt).decode().rstrip())
    else:
        # A pipe gets the exact bytes, as an agent does.
        sys.stdout.buffer.write(prompt)


def run(args: argparse.Namespace) -> int:
    if args.server:
        spec = options.client(args.server).spec(args.task)
        if args.json:
            output.show_json(spec)
        else:
            _show_prompt(spec.prompt.encode())
    elif args.json:
        show_spec(args.task, show_sealed=args.show_sealed)
    else:
        _show_prompt(load(args.task).prompt)
    return 0
