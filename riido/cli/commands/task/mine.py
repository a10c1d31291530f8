"""`riido task mine`."""

import argparse
from pathlib import Path

from riido.authoring.mining.miner import mine
from riido.cli import output
from riido.cli.commands.task import common
from riido.core.system.threads import processors

_EPILOG = """A merged pull request becomes one task, and so does a commit that belongs to none.
OUT/outcomes.jsonl says what became of each commit. Run the same command again to resume.

examples:
  riido task mine stats --out tasks
  riido task mine stats --out tasks --issues issues.json
  riido task mine stats --out sealed --range v1.0.0..main --partition final
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add = parser.add_argument
    add("repository", metavar="REPO", type=Path, help="a clone, or a module's folder in one")
    add("--range", action="append", help="commits, as `git log` takes them (default: HEAD)")
    add("--address", metavar="URL", help="where the tasks find their source (default: REPO)")
    common.add_issues(add)
    common.add_bulk_options(parser)


@common.resumable()
def run(args: argparse.Namespace) -> int:
    summary = mine(
        args.repository,
        args.out,
        common.settings(args),
        revisions=args.range or ["HEAD"],
        address=args.address,
        issues=args.issues,
        most=args.limit,
        jobs=args.jobs or processors(),
        progress=output.progress,
        note=output.note,
    )
    return common.show_summary(summary, args, itemised=False)
