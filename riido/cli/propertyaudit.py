"""`riido-propertyaudit`: `riido audit`, with the stage as an option."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from riido.cli.crashes import exit_with
from riido.cli.main import Parser, execute

_EPILOG = """examples:
  riido-propertyaudit --stage prepare --source-commit HEAD --out prepared
  riido freeze prepared
  riido-propertyaudit --stage audit --input-commit HEAD --in prepared --out audited"""


def _run(args: argparse.Namespace) -> int:
    from riido.cli import audit
    from riido.core.errors import Refusal

    given = {"--source-commit": args.source_commit, "--recipe": args.recipe}
    given |= {"--input-commit": args.input_commit, "--in": args.folder}
    needed, optional = (
        (["--source-commit"], ["--recipe"]) if args.stage == "prepare" else (["--input-commit", "--in"], [])
    )
    for option, value in given.items():
        if bool(value) != (option in needed) and option not in optional:
            message = f"--stage {args.stage} {'does not take' if value else 'needs'} {option}"
            raise Refusal("invalid_options", message, "See `riido-propertyaudit --help`.")
    return audit.prepare(args, args.recipe or "tokenizer") if args.stage == "prepare" else audit.run(args)


def _parser() -> Parser:
    from riido.cli import audit

    parser = Parser(
        "riido-propertyaudit", description="Prepare or run a finite property audit.", epilog=_EPILOG
    )
    parser.add_argument("--stage", choices=("prepare", "audit"), required=True)
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="a new folder")
    parser.add_argument("--source-commit", metavar="COMMIT", help="prepare: the commit of the sources")
    parser.add_argument("--recipe", help=f"prepare: {audit.RECIPE_HELP} (default: tokenizer)")
    parser.add_argument("--input-commit", metavar="COMMIT", help="audit: the commit of the prepared files")
    parser.add_argument("--in", dest="folder", type=Path, metavar="DIR", help="audit: the prepared folder")
    parser.set_defaults(run=_run)
    return parser


def main(argv: Sequence[str] | None = None) -> NoReturn:
    exit_with(lambda: execute(_parser(), argv))


if __name__ == "__main__":
    main()
