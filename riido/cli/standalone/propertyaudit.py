"""`riido-propertyaudit`: `riido audit`, with the stage as an option."""

import argparse
from pathlib import Path

from riido.cli.commands.audit import prepare as prepare_stage
from riido.cli.commands.audit import run as run_stage
from riido.cli.commands.audit.common import RECIPE_HELP
from riido.core.errors import Refusal

_NEEDED = {"prepare": ["--source-commit"], "audit": ["--input-commit", "--in"]}
_OPTIONAL = {"prepare": ["--recipe"], "audit": []}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "Prepare or run a finite property audit."
    parser.epilog = """examples:
  riido-propertyaudit --stage prepare --source-commit HEAD --out prepared
  riido freeze prepared
  riido-propertyaudit --stage audit --input-commit HEAD --in prepared --out audited"""
    parser.add_argument("--stage", choices=("prepare", "audit"), required=True)
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="a new folder")
    parser.add_argument("--source-commit", metavar="COMMIT", help="prepare: the commit of the sources")
    parser.add_argument("--recipe", help=f"prepare: {RECIPE_HELP} (default: tokenizer)")
    parser.add_argument("--input-commit", metavar="COMMIT", help="audit: the commit of the prepared files")
    parser.add_argument("--in", dest="folder", type=Path, metavar="DIR", help="audit: the prepared folder")


def _check_options(args: argparse.Namespace) -> None:
    given = {
        "--source-commit": args.source_commit,
        "--recipe": args.recipe,
        "--input-commit": args.input_commit,
        "--in": args.folder,
    }
    needed = _NEEDED[args.stage]
    allowed = needed + _OPTIONAL[args.stage]
    remedy = "See `riido-propertyaudit --help`."
    for option, value in given.items():
        if value and option not in allowed:
            raise Refusal("invalid_options", f"--stage {args.stage} does not take {option}", remedy)
        if not value and option in needed:
            raise Refusal("invalid_options", f"--stage {args.stage} needs {option}", remedy)


def run(args: argparse.Namespace) -> int:
    _check_options(args)
    if args.stage == "prepare":
        return prepare_stage.prepare(args, args.recipe or "tokenizer", go=None)
    return run_stage.run(args)
