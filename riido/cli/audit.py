"""`riido audit`."""

import argparse
import gc
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from riido.cli import output

if TYPE_CHECKING:
    from riido.audit.run.running import Audited

_EPILOG = """examples:
  riido audit all tokenizer --out evidence/audits/mine

or stage by stage, to read the plan before it is committed:
  riido audit prepare tokenizer --out evidence/audits/mine/input
  riido freeze evidence/audits/mine/input
  riido audit run --in evidence/audits/mine/input --out evidence/audits/mine/results"""
RECIPE_HELP = "an audit.toml, its folder, or a name in recipes/audits/"
SOURCE_HELP = "the commit of the sources (default: HEAD, which must hold your changes)"
INPUT_HELP = "the commit that holds the prepared files (default: the one of this branch that brought them)"


def _take_recipe(parser: argparse.ArgumentParser, out_help: str) -> None:
    recipe = parser.add_mutually_exclusive_group(required=True)
    recipe.add_argument("named", metavar="RECIPE", nargs="?", help=RECIPE_HELP)
    recipe.add_argument("--recipe", help="the same, as an option")
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help=out_help)
    parser.add_argument("--source-commit", metavar="COMMIT", help=SOURCE_HELP)
    parser.add_argument("--go", metavar="VERSION", help="another Go release than the recipe's")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    stages = parser.add_subparsers(metavar="STAGE", required=True)

    whole = stages.add_parser("all", help="prepare, commit the prepared files, and run", epilog=_EPILOG)
    _take_recipe(whole, "a new folder in the repository, for input/ and results/")
    whole.set_defaults(run=_run_all)

    first = stages.add_parser(
        "prepare", help="write dataset.json and plan.json; run no candidate", epilog=_EPILOG
    )
    _take_recipe(first, "a new folder")
    first.set_defaults(run=lambda args: prepare(args, args.named or args.recipe or "", args.go))

    second = stages.add_parser("run", help="log an attempt on a frozen plan, and observe", epilog=_EPILOG)
    second.add_argument(
        "--in", dest="folder", type=Path, metavar="DIR", required=True, help="the prepared folder"
    )
    second.add_argument("--out", type=Path, metavar="DIR", required=True, help="a new folder")
    second.add_argument("--input-commit", metavar="COMMIT", help=INPUT_HELP)
    second.set_defaults(run=run)


def _suit_python_to_tables() -> None:
    # A table is many small lists with no cycle, which the collector would only walk again and again.
    gc.disable()
    # While a table is read, the thread that starts the build would wait 5 ms after each system call.
    sys.setswitchinterval(0.0001)


def _show_audited(done: "Audited", *, as_json: bool) -> None:
    if as_json:
        output.show_json(done)
        return
    repeat = " (a repeat)" * done.attempt.repeat
    output.show(f"audited  {done.id}  input {done.input_commit[:12]}  attempt {done.attempt.number}{repeat}")
    lines = (
        "  observations: {match} match, {mismatch} mismatch, {unknown} unknown",
        "  rows: {finite_answerable} answerable, {finite_no_answer} with no answer, {finite_unknown} unknown",
    )
    output.show("\n".join(lines).format_map(done.counts))
    output.show(f"results: {done.results}\nledger:  {done.ledger}\nA match speaks of the listed inputs only.")


def prepare(args: argparse.Namespace, recipe: str, go: str | None = None) -> int:
    _suit_python_to_tables()
    from riido.audit import preparing

    done = preparing.prepare(recipe, args.out, source_commit=args.source_commit, go=go)
    if args.json:
        output.show_json(done)
        return 0
    output.show(f"prepared  {done.id}  source {done.source_commit[:12]}")
    output.show(f"  sources: {done.sources}, rows: {done.rows}, observations: {done.planned_observations}")
    output.show(f"next: riido freeze {'-- ' * done.folder.startswith('-')}{shlex.quote(done.folder)}")
    return 0


def run(args: argparse.Namespace) -> int:
    _suit_python_to_tables()
    from riido.audit.run import running

    done = running.run(args.folder, args.out, input_commit=args.input_commit, progress=output.progress)
    _show_audited(done, as_json=args.json)
    return 0


def _run_all(args: argparse.Namespace) -> int:
    _suit_python_to_tables()
    from riido.audit import stages

    done = stages.run_all(
        args.named or args.recipe,
        args.out,
        source_commit=args.source_commit,
        go=args.go,
        progress=output.progress,
    )
    _show_audited(done, as_json=args.json)
    return 0
