"""`riido schema`."""

import argparse

import riido.adopt.formats
import riido.audit.formats
import riido.authoring.formats
import riido.batch.formats
import riido.builds.formats
import riido.experiments.formats
import riido.replay.formats
import riido.verify.formats
from riido.cli import output
from riido.core import records
from riido.core.errors import Refusal

FORMATS: dict[str, object] = {
    **riido.verify.formats.FORMATS,
    **riido.batch.formats.FORMATS,
    **riido.authoring.formats.FORMATS,
    **riido.builds.formats.FORMATS,
    **riido.audit.formats.FORMATS,
    **riido.experiments.formats.FORMATS,
    **riido.adopt.formats.FORMATS,
    **riido.replay.formats.FORMATS,
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "examples:\n  riido schema\n  riido schema task > task.schema.json"
    parser.add_argument("format", nargs="?", metavar="FORMAT", help="leave it out to list the formats")


def run(args: argparse.Namespace) -> int:
    if args.format in FORMATS:
        dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        output.show_json(dialect | records.json_schema(FORMATS[args.format]))
    elif args.format:
        remedy = f"Use one of {', '.join(FORMATS)}."
        raise Refusal("unknown_format", f"there is no format {args.format}", remedy)
    elif args.json:
        output.show_json({"formats": list(FORMATS)})
    else:
        output.show("\n".join(FORMATS))
    return 0
