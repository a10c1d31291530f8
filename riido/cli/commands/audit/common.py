"""What the stages of `riido audit` share."""

import argparse
import gc
import sys
from pathlib import Path

from riido.cli.commands.audit import EXAMPLES

RECIPE_HELP = "an audit.toml, its folder, or a name in recipes/audits/"
_SOURCE_HELP = "the commit of the sources (default: HEAD, which must hold your changes)"


def describe_by_examples(parser: argparse.ArgumentParser) -> None:
    parser.description = None
    parser.epilog = EXAMPLES


def add_recipe_options(parser: argparse.ArgumentParser, out_help: str) -> None:
    recipe = parser.add_mutually_exclusive_group(required=True)
    recipe.add_argument("named", metavar="RECIPE", nargs="?", help=RECIPE_HELP)
    recipe.add_argument("--recipe", help="the same, as an option")
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help=out_help)
    parser.add_argument("--source-commit", metavar="COMMIT", help=_SOURCE_HELP)
    parser.add_argument("--go", metavar="VERSION", help="another Go release than the recipe's")


def suit_python_to_tables() -> None:
    # A table is many small lists with no cycle, which the collector would only walk again and again.
    gc.disable()
    # While a table is read, the thread that starts the build would wait 5 ms after each system call.
    sys.setswitchinterval(0.0001)
