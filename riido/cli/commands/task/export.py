"""`riido task export`."""

import argparse
from pathlib import Path

from riido.authoring.harbor import export
from riido.cli import options, output
from riido.cli.commands.task.common import TASK_HELP

_EPILOG = """examples:
  riido task export go55-humanize-ordinal64-v2 harbor/ordinal64
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    parser.add_argument("task", metavar="TASK", help=TASK_HELP)
    parser.add_argument("folder", metavar="DIR", type=Path, help="the new folder")
    options.add_show_sealed(parser, "export a sealed task, with its prompt, contract and reference")


def run(args: argparse.Namespace) -> int:
    exported = export(args.task, args.folder, show_sealed=args.show_sealed)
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
