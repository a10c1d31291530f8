"""`riido task import`."""

import argparse
from functools import partial
from pathlib import Path

from riido.authoring.importers import exercism, swebench
from riido.cli import output
from riido.cli.commands.task import common
from riido.core.system.threads import processors

_EPILOG = """OUT/outcomes.jsonl says what became of each row. Run the same command again to resume.

examples:
  riido task import rows.jsonl --repositories clones --out tasks
  riido task import polyglot-benchmark/go --out tasks
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add = parser.add_argument
    add("dataset", type=Path, help="a JSON or JSON Lines file of rows, or a folder of exercises")
    add("--repositories", type=Path, metavar="DIR", help="clones to use in place of GitHub")
    common.add_bulk_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.dataset.is_dir():
        importer = partial(exercism.import_exercises, args.dataset)
    else:
        importer = partial(swebench.import_rows, args.dataset, args.repositories)
    jobs = args.jobs or processors()
    summary = importer(args.out, common.settings(args), most=args.limit, jobs=jobs, progress=output.progress)
    return common.show_summary(summary, args, itemised=True)
