"""`riido experiment publish`."""

import argparse
from pathlib import Path

from riido.cli import output
from riido.cli.commands.experiment import EXAMPLES, common
from riido.experiments.ledger import publishing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    common.add_plan_and_ledger(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder")


def run(args: argparse.Namespace) -> int:
    status = publishing.publish(args.folder, args.ledger, args.out)
    if module := publishing.module_that_builds(args.out):
        output.note(
            f"note: `go test ./...` in {module} will fail on the tests in {args.out}. Move it below a folder "
            "whose name starts with `_`, or name it in an `ignore` line of go.mod (Go 1.25 or later)."
        )
    common.show_answer(
        args,
        status,
        f"published {args.out} (receipts: {status.terminal_receipts} of {status.slots})",
        f"next: riido replay {common.shell_word(args.out)}",
    )
    return 0
