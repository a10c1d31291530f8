"""`riido audit prepare`."""

import argparse
import shlex

from riido.audit.prepare import preparing
from riido.cli import output
from riido.cli.commands.audit import common


def configure(parser: argparse.ArgumentParser) -> None:
    common.describe_by_examples(parser)
    common.add_recipe_options(parser, "a new folder")


def prepare(args: argparse.Namespace, recipe: str, go: str | None) -> int:
    common.suit_python_to_tables()
    done = preparing.prepare(recipe, args.out, source_commit=args.source_commit, go=go)
    if args.json:
        output.show_json(done)
        return 0
    output.show(f"prepared  {done.id}  source {done.source_commit[:12]}")
    output.show(f"  sources: {done.sources}, rows: {done.rows}, observations: {done.planned_observations}")
    freeze = "riido freeze --" if done.folder.startswith("-") else "riido freeze"
    output.show(f"next: {freeze} {shlex.quote(done.folder)}")
    return 0


def run(args: argparse.Namespace) -> int:
    return prepare(args, args.named or args.recipe, args.go)
