"""`riido doctor`."""

import argparse

from riido.cli import output, prerequisites


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = """example:
  riido doctor

It installs the pinned Go into riido's cache if this machine lacks it.
exit codes: 0 all that is required works, 3 something does not"""
    parser.add_argument("--go", metavar="VERSION", help="check this Go release")


def _show(found: prerequisites.Prerequisite) -> None:
    output.show(f"{found.state:<7}{found.name:<12}{found.detail}")
    if found.remedy:
        output.show(f"{'':<19}{found.remedy}")


def run(args: argparse.Namespace) -> int:
    checks = []
    for found in prerequisites.check_each(args.go):
        checks.append(found)
        if not args.json:
            _show(found)
    is_ready = all(found.state != "failed" for found in checks)
    if args.json:
        output.show_json({"ok": is_ready, "checks": [found._asdict() for found in checks]})
    return 0 if is_ready else 3
