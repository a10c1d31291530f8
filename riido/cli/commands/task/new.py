"""`riido task new`."""

import argparse
from pathlib import Path

from riido.authoring import set_aside
from riido.authoring.new import new
from riido.cli import output
from riido.cli.commands.task import common
from riido.core import records
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE

_EPILOG = """Changed tests become the contract, and the rest the reference. With none of --solved, --patch and
--commit, the solution is the uncommitted change in SOURCE.

examples:
  riido task new ../tasks/median
  riido task new tasks/median --from stats --commit HEAD --issues issues.json
  riido task new tasks/median --from stats --patch median.patch --prompt median.md
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add = parser.add_argument
    add("folder", metavar="DIR", type=Path, help="the new task's folder")
    source_help = "a module's folder (default: here), or MODULE@VERSION"
    add("--from", dest="source", metavar="SOURCE", default=".", help=source_help)
    add_solution = parser.add_mutually_exclusive_group().add_argument
    add_solution("--solved", type=Path, metavar="DIR", help="a solved copy of the module")
    add_solution("--patch", type=Path, metavar="FILE", help="a patch with the solution and its tests")
    add_solution("--commit", metavar="REVISION", help="a commit or a merge with the solution and its tests")
    add("--sum", help="the h1: sum of MODULE@VERSION")
    add_request = parser.add_mutually_exclusive_group().add_argument
    add_request("--prompt", type=Path, metavar="FILE", help="the request, in your words")
    common.add_issues(add_request)
    add("--id", help="the task's id (default: the name of DIR)")
    common.add_settings(parser)


def run(args: argparse.Namespace) -> int:
    lock = new(
        args.folder,
        args.source,
        common.settings(args),
        solved=args.solved,
        patch=args.patch,
        commit=args.commit,
        checksum=args.sum,
        prompt=args.prompt,
        issues=args.issues,
        task_id=args.id,
    )
    required = sum(map(len, lock.required_tests.values()))
    is_sealed = args.partition != "development"
    if args.json:
        made = {
            "id": lock.id,
            "folder": output.printable(str(args.folder)),
            "required_tests": required,
            "go": lock.recipe.toolchain,
            "set_aside": set_aside.counts_of(lock),
            "set_aside_tests": [] if is_sealed else set_aside.tests_of(lock),
        }
        output.show_json(made)
        return 0
    output.show(
        f"made {lock.id} in {args.folder}, with {required} required tests, on {lock.recipe.toolchain}"
    )
    for line in set_aside.describe(lock, sealed=is_sealed):
        output.show(f"  {line}")
    definition = records.read_toml(args.folder / DEFINITION_FILE, Definition)
    if (note := definition.origin.get("prompt_note")) and not is_sealed:
        output.show(f"  {note}")
    if definition.prompt_is_draft:
        output.note("prompt.md is a draft. Rewrite it, then run `riido task lock` and `riido task check`.")
    return 0
