"""`riido schema`."""

import argparse
from importlib import import_module

from riido.cli import output

FEATURES = ("verify", "batch", "authoring", "builds", "audit", "experiments", "adopt", "replay")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "examples:\n  riido schema\n  riido schema task > task.schema.json"
    parser.add_argument("format", nargs="?", metavar="FORMAT", help="leave it out to list the formats")
    parser.set_defaults(run=run)


def formats() -> dict[str, type]:
    modules = (import_module(f"riido.{feature}.formats") for feature in FEATURES)
    return {name: kind for module in modules for name, kind in module.FORMATS.items()}


def run(args: argparse.Namespace) -> int:
    from riido.core import records
    from riido.core.errors import Refusal

    known = formats()
    if args.format in known:
        dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        output.show_json(dialect | records.json_schema(known[args.format]))
    elif args.format:
        raise Refusal(
            "unknown_format", f"there is no format {args.format}", f"Use one of {', '.join(known)}."
        )
    elif args.json:
        output.show_json({"formats": list(known)})
    else:
        output.show("\n".join(known))
    return 0
