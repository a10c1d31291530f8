"""`riido`: choose a command, and load only that one."""

import argparse
import gc
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NoReturn

from riido import __version__
from riido.cli.crashes import exit_with

# Each names a module of this package with `configure(parser)`, which sets a default `run(args) -> int`.
COMMANDS = {
    "doctor": "check each prerequisite, and name the remedy",
    "task": "list, lock, check out, make, mine and check tasks",
    "verify": "judge one candidate against a task",
    "batch": "judge a file of predictions",
    "build": "build a recipe reproducibly",
    "audit": "prepare or run a finite property audit",
    "freeze": "commit prepared files, and nothing else",
    "replay": "run evidence again, and compare",
    "experiment": "plan and run a budgeted comparison of agents",
    "counts": "count distinct requests, versions and records",
    "report": "present evidence as a page",
    "adopt": "propose which items of a plan are delivered",
    "cache": "show or trim the cache",
    "schema": "print the JSON Schema of a file format",
    "completion": "print a shell's completion script",
}
_EPILOG = """examples:
  riido task list
  riido verify go55-humanize-ordinal64-v2 my.patch

exit codes: 0 accepted or done, 1 rejected or mismatch, 2 bad input, 3 unknown"""


class Parser(argparse.ArgumentParser):
    """Every command and subcommand takes --json, and keeps the layout of its examples."""

    def __init__(self, prog: str, **settings: str) -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, formatter_class=layout, allow_abbrev=False, **settings)  # type: ignore[arg-type]
        self.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")


def build_parser(loaded: Sequence[str]) -> Parser:
    parser = Parser("riido", description="Check whether work on Go code was really done.", epilog=_EPILOG)
    parser.add_argument("--version", action="version", version=f"riido {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    only_one = len(loaded) == 1
    for name, summary in COMMANDS.items():
        if name in loaded or not only_one:
            command = commands.add_parser(
                name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
            )
            if name in loaded:
                import_module(f"riido.cli.{name}").configure(command)
    return parser


def execute(parser: argparse.ArgumentParser, argv: Sequence[str] | None = None) -> int:
    args = parser.parse_args(argv, argparse.Namespace(json=bool(parser.get_default("always_json"))))
    run: Callable[[argparse.Namespace], int] = args.run
    from riido.cli.boundary import guarded
    from riido.core.errors import Refusal

    def work() -> int:
        # An unset shell variable would otherwise stand for the working directory, or for no option at all.
        for place, word in enumerate(sys.argv[1:] if argv is None else argv, 1):
            if not word or (word.startswith("--") and word.partition("=")[1:] == ("=", "")):
                raise Refusal("empty_argument", f"argument {place} is empty; is a variable unset?")
        return run(args)

    code = guarded(work, as_json=args.json)
    gc.freeze()
    return code


def main(argv: Sequence[str] | None = None) -> NoReturn:
    # Collecting garbage while modules load, and again at exit, is a twentieth of a short command.
    gc.set_threshold(100_000)
    words = sys.argv[1:] if argv is None else argv
    chosen = next((word for word in words if word != "--json"), None)
    exit_with(lambda: execute(build_parser([chosen] if chosen in COMMANDS else []), words))
