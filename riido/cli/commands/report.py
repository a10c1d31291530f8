"""`riido report`."""

import argparse
from pathlib import Path

from riido.cli import options, output
from riido.reports import evidence

_EPILOG = """The page is one file, with no script and no outside link. It shows audits, builds and verdicts as
they are recorded; `riido replay` is what checks them.

examples:
  riido report --out report.html
  riido report evidence/audits/tokenizer --out tokenizer.html"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    options.add_evidence_folder(parser)
    parser.add_argument(
        "--out", type=Path, metavar="FILE", default="report.html", help="default: report.html"
    )
    parser.add_argument("--replace", action="store_true", help="overwrite that file if it exists")


def run(args: argparse.Namespace) -> int:
    done = evidence.write(args.folder, args.out, replace=args.replace)
    if args.json:
        output.show_json(done)
    else:
        output.show(
            f"wrote {done.page} (audits: {done.audits}, builds: {done.builds}, tasks: {done.tasks}, "
            f"experiments: {done.experiments})"
        )
    return 0
