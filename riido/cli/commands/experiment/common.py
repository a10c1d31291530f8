"""What the commands of `riido experiment` share."""

import argparse
import shlex
from pathlib import Path

from riido.cli import output
from riido.experiments.ledger.results import LedgerStatus


def add_plan_and_ledger(parser: argparse.ArgumentParser, *, needs_ledger: bool = True) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="the plan")
    parser.add_argument("--ledger", type=Path, required=needs_ledger, help="its private folder")


def shell_word(path: Path) -> str:
    """The path as an argument of a suggested command, where it must not pass for an option."""
    return shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))


def show_answer(args: argparse.Namespace, value: object, headline: str, *details: str) -> None:
    """Print `value` with --json, and else the lines."""
    if args.json:
        output.show_json(value)
    else:
        output.show("\n  ".join([headline, *details]))


def show_status(args: argparse.Namespace, status: LedgerStatus) -> None:
    counts = [f"{label:21} {count}" for label, count in status.counters().items()]
    show_answer(args, status, status.describe(), *counts)
