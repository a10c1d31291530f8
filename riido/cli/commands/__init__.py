"""`riido`. Each command is a module here, and `riido.cli.table` lists them."""

import argparse

from riido import __version__

METAVAR = "COMMAND"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "Check whether work on Go code was really done."
    parser.epilog = """examples:
  riido task list
  riido verify go55-humanize-ordinal64-v2 my.patch

exit codes: 0 accepted or done, 1 rejected or mismatch, 2 bad input, 3 unknown"""
    parser.add_argument("--version", action="version", version=f"riido {__version__}")
