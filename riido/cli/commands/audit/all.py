"""`riido audit all`."""

import argparse

from riido.audit import stages
from riido.cli import output
from riido.cli.commands.audit import common
from riido.cli.commands.audit.run import show_audited


def configure(parser: argparse.ArgumentParser) -> None:
    common.describe_by_examples(parser)
    common.add_recipe_options(parser, "a new folder in the repository, for input/ and results/")


def run(args: argparse.Namespace) -> int:
    common.suit_python_to_tables()
    audited = stages.run_all(
        args.named or args.recipe,
        args.out,
        source_commit=args.source_commit,
        go=args.go,
        progress=output.progress,
    )
    show_audited(audited, as_json=args.json)
    return 0
