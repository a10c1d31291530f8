"""`riido freeze`."""

import argparse
from pathlib import Path

from riido.cli import output
from riido.core.git import freezing
from riido.core.text import with_stray_bytes_escaped

_EPILOG = """The commit holds these files alone, byte for byte. Other staged and unstaged work stays as it is.

examples:
  riido freeze evidence/audits/tokenizer/input
  riido freeze plans/first -m "Freeze the first comparison"
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    parser.add_argument("paths", metavar="PATH", type=Path, nargs="+", help="a prepared folder or file")
    parser.add_argument("-m", "--message", help="the commit's message")


def run(args: argparse.Namespace) -> int:
    frozen = freezing.freeze(args.paths, args.message)
    if args.json:
        names = [with_stray_bytes_escaped(name) for name in frozen.files]
        output.show_json(freezing.Frozen(commit=frozen.commit, files=names, created=frozen.created))
    else:
        state = "frozen" if frozen.created else "already frozen"
        output.show("\n  ".join([f"{state} in commit {frozen.commit}", *frozen.files]))
    return 0
