"""`riido experiment publish`."""

import argparse
from pathlib import Path

from riido.cli import options, output
from riido.cli.commands.experiment import EXAMPLES, common
from riido.experiments.ledger import publishing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    common.add_plan_and_ledger(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder")
    options.add_show_sealed(parser, "also publish sealed tasks and their candidates, whole")


def _note_sealed(publication: publishing.Publication) -> None:
    count = len(publication.sealed_tasks)
    if publication.results.withheld:
        output.note(f"note: only digests and outcomes are published of the sealed tasks ({count})")
    elif count:
        output.note(f"warning: sealed tasks ({count}) are published whole, which ends their protection")


def _note_module(publication: publishing.Publication, out: Path) -> None:
    has_go_files = any(name.endswith(".go") for name in publication.contents)
    if has_go_files and (module := publishing.module_that_builds(out)):
        output.note(
            f"note: `go test ./...` in {module} will fail on the tests in {out}. Move it below a folder "
            "whose name starts with `_`, or name it in an `ignore` line of go.mod (Go 1.25 or later)."
        )


def run(args: argparse.Namespace) -> int:
    publication = publishing.publish(args.folder, args.ledger, args.out, show_sealed=args.show_sealed)
    _note_sealed(publication)
    _note_module(publication, args.out)
    replay = f"riido replay {common.shell_word(args.out)}"
    if publication.results.withheld:
        replay += f" --ledger {common.shell_word(args.ledger)}"
        if args.out.resolve().parent != args.folder.resolve().parent:
            replay += " --tasks FOLDER"
    status = publication.results.status
    headline = f"published {args.out} (receipts: {status.terminal_receipts} of {status.slots})"
    common.show_answer(args, status, headline, f"next: {replay}")
    return 0
