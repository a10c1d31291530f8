"""`riido build`."""

import argparse
import shlex
from pathlib import Path

from riido.cli import output

_EPILOG = """examples:
  riido build riido-facts
  riido build recipes/builds/tool.toml --check
  riido build tool --commit v1.4.0
  riido build tool --against evidence/builds/tool-3f2a1c9d07be

The first build of a set of inputs writes a record. Later ones are compared with it."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    parser.add_argument("recipe", metavar="RECIPE", help="a committed file, or a name in recipes/builds/")
    parser.add_argument(
        "--check", action="store_true", help="build again from an empty cache, with all else varied"
    )
    parser.add_argument("--commit", help="the source commit (default: HEAD, which must hold your changes)")
    parser.add_argument("--go", metavar="VERSION", help="try another Go release than the recipe's")
    record = parser.add_mutually_exclusive_group()
    record.add_argument("--out", type=Path, metavar="DIR", help="a new folder for the record")
    record.add_argument(
        "--against", type=Path, metavar="DIR", help="compare with this record, and write none"
    )
    parser.add_argument("--dist", type=Path, metavar="DIR", help="where executables go (default: dist/)")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from riido.builds.builder import build

    options = {name: getattr(args, name) for name in ("commit", "go", "check", "out", "against", "dist")}
    result = build(args.recipe, **options, progress=output.progress)
    if args.json:
        output.show_json(result)
        return 1 if result.mismatch else 0
    built = result.build
    output.show(f"{result.status}  {built.recipe.id}  {built.source.commit[:12]}  {built.toolchain.release}")
    if result.evidence:
        output.show(f"record: {result.evidence}")
    if result.mismatch:
        output.show(str(result.mismatch))
        return 1
    if result.variations:
        output.show(f"the same with these varied: {', '.join(result.variations)}")
    for executable, path in zip(built.executables, result.executables, strict=True):
        output.show(f"{executable.sha256}  {path}")
    if result.status == "recorded":
        output.note(f"Commit the record with: riido freeze {shlex.quote(str(result.evidence))}")
    return 0
