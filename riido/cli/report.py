"""`riido report`."""

import argparse
from pathlib import Path

from riido.cli import output

_EPILOG = """The page is one file, with no script and no outside link. It shows audits, builds and verdicts as
they are recorded; `riido replay` is what checks them.

examples:
  riido report --out report.html
  riido report evidence/audits/tokenizer --out tokenizer.html"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    parser.add_argument(
        "folder", metavar="EVIDENCE_DIR", type=Path, nargs="?", help="default: the repository's evidence/"
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", default="report.html", help="default: report.html"
    )
    parser.add_argument("--replace", action="store_true", help="overwrite that file if it exists")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from riido.reports import evidence

    done = evidence.write(args.folder, args.out, replace=args.replace)
    if args.json:
        output.show_json(done)
    else:
        output.show(
            f"wrote {done.page} (audits: {done.audits}, builds: {done.builds}, tasks: {done.tasks}, "
            f"experiments: {done.experiments})"
        )
    return 0
