"""`riido verify`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from riido.cli import output

if TYPE_CHECKING:
    from riido.verify.verdict import Verdict

_MOST_IGNORED = 8


def add_toolchain_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--go", metavar="VERSION", help="try another Go release than the lock's")
    parser.add_argument("--go-root", type=Path, metavar="DIR", help="the folder that holds the release")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = """examples:
  riido verify go55-humanize-ordinal64-v2 work/
  git diff | riido verify tasks/median - --json

exit codes: 0 accepted, 1 rejected, 2 bad input, 3 verifier_unknown"""
    parser.add_argument("task", metavar="TASK", help="a shipped id or a task's folder")
    parser.add_argument("candidate", metavar="CANDIDATE", help="a folder, a patch, or - for standard input")
    parser.add_argument("--plain", action="store_true", help="have the go command build the tests (slower)")
    add_toolchain_options(parser)
    parser.set_defaults(run=run)


def describe(verdict: "Verdict") -> str:
    first = f"{verdict.status}  {verdict.task}  {verdict.reason}"
    if verdict.status == "accepted":
        first += f"  {verdict.terminal_passes} pass" + "es" * (verdict.terminal_passes != 1)
    lines = [first + f"  (cause: {verdict.cause})" * bool(verdict.cause)]
    said = {(each.package, each.test): each.text for each in verdict.output}
    for diagnostic in verdict.diagnostics:
        lines.append(f"  {diagnostic}")
        text = said.get((diagnostic.package or "", diagnostic.test), "")
        lines += [f"    {line.removeprefix('    ')}" for line in text.splitlines()]
    if verdict.ignored:
        more = len(verdict.ignored) - _MOST_IGNORED
        lines.append(
            f"  ignored: {', '.join(verdict.ignored[:_MOST_IGNORED])}" + f" and {more} more" * (more > 0)
        )
    if verdict.locked_toolchain:
        lines.append(f"  run with {verdict.toolchain}; the lock names {verdict.locked_toolchain}")
    return "\n".join(lines)


def run(args: argparse.Namespace) -> int:
    from riido.patch.limits import PATCH
    from riido.verify.verdict import EXIT_CODES
    from riido.verify.verifier import Verifier

    verifier = Verifier(args.task, go=args.go, go_root=args.go_root, plain=args.plain)
    candidate = sys.stdin.buffer.read(PATCH.most + 1) if args.candidate == "-" else Path(args.candidate)
    verdict = verifier.verify(candidate)
    if args.json:
        output.show_json(verdict)
    else:
        output.show(describe(verdict))
    return EXIT_CODES[verdict.status]
