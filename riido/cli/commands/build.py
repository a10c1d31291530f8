"""`riido build`."""

import argparse
import shlex
from pathlib import Path

from riido.builds.builder import BuildResult, build
from riido.cli import output

_EPILOG = """examples:
  riido build riido-facts
  riido build recipes/builds/tool.toml --check
  riido build tool --commit v1.4.0
  riido build tool --against evidence/builds/tool-3f2a1c9d07be

The first build of a set of inputs writes a record. Later ones are compared with it."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add = parser.add_argument
    add("recipe", metavar="RECIPE", help="a committed file, or a name in recipes/builds/")
    add("--check", action="store_true", help="build again from an empty cache, with all else varied")
    add("--commit", help="the source commit (default: HEAD, which must hold your changes)")
    add("--go", metavar="VERSION", help="try another Go release than the recipe's")
    add_record = parser.add_mutually_exclusive_group().add_argument
    add_record("--out", type=Path, metavar="DIR", help="a new folder for the record")
    add_record("--against", type=Path, metavar="DIR", help="compare with this record, and write none")
    add("--dist", type=Path, metavar="DIR", help="where executables go (default: dist/)")


def _show(result: BuildResult) -> None:
    built = result.build
    output.show(f"{result.status}  {built.recipe.id}  {built.source.commit[:12]}  {built.toolchain.release}")
    if result.evidence:
        output.show(f"record: {result.evidence}")
    if result.mismatch:
        output.show(str(result.mismatch))
        return
    if result.variations:
        output.show(f"the same with these varied: {', '.join(result.variations)}")
    for executable, path in zip(built.executables, result.executables, strict=True):
        output.show(f"{executable.sha256}  {path}")
    if result.status == "recorded":
        output.note(f"Commit the record with: riido freeze {shlex.quote(str(result.evidence))}")


def run(args: argparse.Namespace) -> int:
    result = build(
        args.recipe,
        commit=args.commit,
        go=args.go,
        check=args.check,
        out=args.out,
        against=args.against,
        dist=args.dist,
        progress=output.progress,
    )
    if args.json:
        output.show_json(result)
    else:
        _show(result)
    return 1 if result.mismatch else 0
