"""`riido-taskverify`: `riido task spec` and `riido verify` behind other options, always as JSON."""

import argparse
import re
from pathlib import Path

from riido.cli import options, output
from riido.cli.commands.task.spec import show_spec
from riido.core.errors import Refusal
from riido.verify.sealed.verifier import Verifier
from riido.verify.verdict import EXIT_CODES

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_PART = r"(\d+(?:\.\d+)?)(ms|s|m|h)"


def _duration(text: str) -> float:
    seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    if not re.fullmatch(f"(?:{_PART})+", text) or not seconds:
        raise argparse.ArgumentTypeError("give a duration such as 45s or 1m30s")
    return seconds


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "Print a task's spec, or a verdict."
    parser.epilog = """examples:
  riido-taskverify --task go55-humanize-ordinal64-v2 --spec
  riido-taskverify --task go55-humanize-ordinal64-v2 --candidate-dir work"""
    parser.add_argument("--task", required=True, metavar="ID", help=options.TASK_HELP)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--spec", action="store_true", help="print the spec, with the text as `prompt`")
    mode.add_argument("--candidate-dir", type=Path, metavar="DIR", help="the folder to judge")
    parser.add_argument("--base-dir", type=Path, metavar="DIR", help="refuse unless it is the task's source")
    parser.add_argument("--go-root", type=Path, metavar="DIR", help="the folder that holds the pinned Go")
    parser.add_argument("--timeout", type=_duration, metavar="45s", help="wall limit for each test binary")
    options.add_show_sealed(parser, "print the whole verdict of a sealed task")


def run(args: argparse.Namespace) -> int:
    if args.spec:
        show_spec(args.task, show_sealed=args.show_sealed)
        return 0
    for folder in args.candidate_dir, args.base_dir:
        if folder and not folder.is_dir():
            raise Refusal("bad_path", f"{folder} is not a folder", "Check the path.")
    verifier = Verifier(
        args.task, go_root=args.go_root, wall_seconds=args.timeout, show_sealed=args.show_sealed
    )
    if args.base_dir:
        verifier.require_base(args.base_dir)
    verdict = verifier.verify(args.candidate_dir)
    output.show_json(verdict)
    return EXIT_CODES[verdict.status]
