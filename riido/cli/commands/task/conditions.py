"""`riido task conditions`."""

import argparse

from riido.authoring.prompts.prompt_file import state_conditions
from riido.cli import output
from riido.cli.commands.task.common import TASK_HELP

_EPILOG = """examples:
  riido task conditions tasks/median
  riido task conditions tasks/median --write
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    parser.add_argument("task", metavar="TASK", help=TASK_HELP)
    parser.add_argument("--write", action="store_true", help="put the paragraph in the task's prompt.md")


def run(args: argparse.Namespace) -> int:
    paragraph, changed = state_conditions(args.task, write=args.write)
    if args.json:
        output.show_json({"conditions": paragraph, "prompt_changed": changed})
    else:
        output.show(paragraph.rstrip())
    if changed:
        output.note("prompt.md has changed: run `riido task lock`.")
    return 0
