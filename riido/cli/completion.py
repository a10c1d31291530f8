"""`riido completion`."""

import argparse

from riido.cli import output
from riido.cli.main import COMMANDS, build_parser


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'example:\n  eval "$(riido completion bash)"'
    parser.add_argument("shell", choices=["bash", "zsh", "tcsh"])
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    import shtab

    script = shtab.complete(build_parser(list(COMMANDS)), args.shell)
    if args.shell == "bash":
        # Where riido has no word to offer, the shell offers file names.
        script = script.replace("\ncomplete ", "\ncomplete -o default ")
    if args.json:
        output.show_json({"script": script})
    else:
        output.show(script)
    return 0
