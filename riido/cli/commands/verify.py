"""`riido verify`."""

import argparse
import os
import sys
from pathlib import Path

from riido.cli import options, output
from riido.patch.limits import PATCH
from riido.verify.verdict import EXIT_CODES, Verdict
from riido.verify.withholding import WHAT_IS_WITHHELD

_MOST_IGNORED = 8


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = """examples:
  riido verify go55-humanize-ordinal64-v2 work/
  git diff | riido verify tasks/median - --json
  riido verify median fix.patch --server http://localhost:8470

exit codes: 0 accepted, 1 rejected, 2 bad input, 3 verifier_unknown"""
    parser.add_argument("task", metavar="TASK", help=options.TASK_HELP)
    parser.add_argument("candidate", metavar="CANDIDATE", help="a folder, a patch, or - for standard input")
    parser.add_argument("--plain", action="store_true", help="have the go command build the tests (slower)")
    options.add_fail_fast(parser)
    options.add_toolchain(parser)
    options.add_server(parser)
    options.add_show_sealed(parser, "print the whole verdict of a sealed task")


def _headline(verdict: Verdict) -> str:
    line = f"{verdict.status}  {verdict.task}  {verdict.reason}"
    if verdict.status == "accepted":
        noun = "pass" if verdict.terminal_passes == 1 else "passes"
        line += f"  {verdict.terminal_passes} {noun}"
    if verdict.cause:
        line += f"  (cause: {verdict.cause})"
    return line


def _describe(verdict: Verdict) -> str:
    lines = [_headline(verdict)]
    if verdict.tests and verdict.status != "accepted" and verdict.checks["tests"] != "not_run":
        fix, keep = verdict.tests.must_fix, verdict.tests.must_keep
        counts = f"{fix.passed} of {fix.total} tests to fix, and {keep.passed} of {keep.total} to keep"
        lines.append(f"  passed {counts}{', before it stopped' if verdict.fail_fast else ''}")
    said = {(each.package, each.test): each.text for each in verdict.output}
    for diagnostic in verdict.diagnostics:
        lines.append(f"  {diagnostic}")
        text = said.get((diagnostic.package or "", diagnostic.test), "")
        lines += [f"    {line.removeprefix('    ')}" for line in text.splitlines()]
    if verdict.ignored:
        names = ", ".join(verdict.ignored[:_MOST_IGNORED])
        if len(verdict.ignored) > _MOST_IGNORED:
            names += f" and {len(verdict.ignored) - _MOST_IGNORED} more"
        lines.append(f"  ignored: {names}")
    if verdict.locked_toolchain:
        lines.append(f"  run with {verdict.toolchain}; the lock names {verdict.locked_toolchain}")
    return "\n".join(lines)


def _candidate(args: argparse.Namespace) -> Path | bytes:
    return sys.stdin.buffer.read(PATCH.most + 1) if args.candidate == "-" else Path(args.candidate)


# Each way takes as long to load as a small verdict does, so only the one in use is imported.
def _verify_here(args: argparse.Namespace) -> Verdict:
    from riido.verify.sealed.verifier import Verifier  # noqa: PLC0415

    verifier = Verifier(
        args.task, go=args.go, go_root=args.go_root, plain=args.plain, show_sealed=args.show_sealed
    )
    return verifier.verify(_candidate(args), fail_fast=args.fail_fast)


def _verify_on_server(args: argparse.Namespace) -> Verdict:
    client = options.client(args.server, show_sealed=args.show_sealed)
    if not os.path.exists(f"{args.task}/task.toml"):
        return client.verify(args.task, _candidate(args), fail_fast=args.fail_fast)
    from riido.remote.own_copy import id_on_server  # noqa: PLC0415

    task_id = id_on_server(client, Path(args.task), show_sealed=args.show_sealed)
    return client.verify(task_id, _candidate(args), fail_fast=args.fail_fast)


def run(args: argparse.Namespace) -> int:
    options.refuse_together(args, "server", ["plain", "go", "go_root"])
    verdict = _verify_on_server(args) if args.server else _verify_here(args)
    if args.json:
        output.show_json(verdict)
    else:
        output.show(_describe(verdict))
        if verdict.withheld:
            whom = "both this command and the server" if args.server else "this command"
            output.show(f"  withheld, since the task is sealed: {WHAT_IS_WITHHELD}")
            output.show(f"  To see them, give {whom} --show-sealed.")
    return EXIT_CODES[verdict.status]
