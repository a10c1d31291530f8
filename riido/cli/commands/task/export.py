"""`riido task export`."""

import argparse
from pathlib import Path

from riido.authoring.harbor import export
from riido.cli import output
from riido.cli.commands.task.common import TASK_HELP

_EPILOG = """examples:
  riido task export go55-humanize-ordinal64-v2 harbor/ordinal64
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    parser.add_argument("task", metavar="TASK", help=TASK_HELP)
    parser.add_argument("folder", metavar="DIR", type=Path, help="the new folder")


def run(args: argparse.Namespace) -> int:
    exported = export(args.task, args.folder)
    if args.json:
        output.show_json(exported)
    else:
        output.show(f"exported {exported.task} to {args.folder}")
        output.note(f"Its test script does not enforce the {' or the '.join(exported.not_enforced)}.")
        output.note(
            "For riido's own verdict, give Harbor --verifier riido.integrations.harbor:RiidoVerifier."
        )
        if exported.programs:
            needed = ", ".join(exported.programs)
            output.note(f"The tests need {needed}. The image does not build until it has each of them.")
    return 0
