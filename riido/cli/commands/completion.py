"""`riido completion`."""

import argparse

import shtab

from riido.cli import output
from riido.cli.parser import riido_parser


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'example:\n  eval "$(riido completion bash)"'
    parser.add_argument("shell", choices=["bash", "zsh", "tcsh"])


def run(args: argparse.Namespace) -> int:
    parser = riido_parser()
    parser.configure_all()
    script = shtab.complete(parser, args.shell)
    if args.shell == "bash":
        # Where riido has no word to offer, the shell offers file names.
        script = script.replace("\ncomplete ", "\ncomplete -o default ")
    if args.json:
        output.show_json({"script": script})
    else:
        output.show(script)
    return 0
