"""`riido task import`."""

import argparse
import math
from pathlib import Path

from riido.authoring import limits
from riido.authoring.importers import exercism, swebench
from riido.authoring.importing import ImportRun
from riido.authoring.making import TaskSettings
from riido.cli import output
from riido.cli.commands.task import common
from riido.core.errors import Refusal
from riido.core.system.threads import processors

# A benchmark gives each package the ten minutes of `go test`.
_PUBLISHED_TIMEOUT_SECONDS = 600
_EPILOG = f"""OUT/outcomes.jsonl says what became of each row. Run the same command again to resume.
With --as-published, the default of --timeout is {_PUBLISHED_TIMEOUT_SECONDS}.

examples:
  riido task import test.parquet --as-published --out tasks
  riido task import rows.jsonl --repositories clones --out tasks
  riido task import polyglot-benchmark/go --out tasks
"""


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be a number of seconds above 0")
    return float(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add = parser.add_argument
    add("dataset", type=Path, help="a Parquet, JSON or JSON Lines file of rows, or a folder of exercises")
    add("--as-published", action="store_true", help="keep each row's prompt, and run only its listed tests")
    add("--repositories", type=Path, metavar="DIR", help="clones to read in place of GitHub")
    add(
        "--time-limit",
        type=seconds,
        default=limits.SECONDS_FOR_ITEM,
        metavar="SECONDS",
        help="stop the import of a row after this long (default: %(default)s)",
    )
    common.add_bulk_options(parser)
    parser.set_defaults(timeout=None)


def _settings(args: argparse.Namespace) -> TaskSettings:
    timeout = args.timeout
    if timeout is None:
        timeout = _PUBLISHED_TIMEOUT_SECONDS if args.as_published else TaskSettings().timeout_seconds
    return common.settings(args)._replace(timeout_seconds=timeout, as_published=args.as_published)


@common.resumable()
def run(args: argparse.Namespace) -> int:
    how = ImportRun(args.limit, args.jobs or processors(), args.time_limit, output.progress, output.note)
    if not args.dataset.is_dir():
        summary = swebench.import_rows(args.dataset, args.repositories, args.out, _settings(args), how)
    elif args.as_published:
        message = f"--as-published needs a file of rows, and {args.dataset} is a folder"
        raise Refusal("bad_path", message, "Name each file in turn, with the same --out.")
    else:
        summary = exercism.import_exercises(args.dataset, args.out, _settings(args), how)
    return common.show_summary(summary, args, itemised=True)
