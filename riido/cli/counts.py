"""`riido counts`."""

import argparse
from pathlib import Path

from riido.cli import output

_EPILOG = """It reads tasks, plans, published results, *history.toml files and the journals of mining.
With no PATH it reads the shipped tasks and the working directory. It exits with 1 if a group is
in two partitions.

examples:
  riido counts
  riido counts tasks/ evidence/experiments earlier-history.toml
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    parser.add_argument("paths", metavar="PATH", type=Path, nargs="*", help="a folder to search, or a file")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from msgspec.structs import astuple

    from riido.experiments.counts import census

    found = census.count(args.paths)
    if args.json:
        output.show_json(found)
        return int(bool(found.problems))
    scopes = {"defined": found.defined, "model attempts": found.model_attempts, "controls": found.controls}
    output.show_table(
        ["", *found.defined.__struct_fields__], [[n, *astuple(each)] for n, each in scopes.items()]
    )
    output.show(f"\nsource candidates (not requests): {found.source_candidates}")
    output.show(f"records eligible for training: {found.training_eligible_records}")
    output.show(
        "requests by partition: " + ", ".join(f"{n} {size}" for n, size in found.partitions.items()) + "\n"
    )
    finals = [[domain, *astuple(each)] for domain, each in found.final_requests.items()]
    output.show_table(["domain", "protected final", "missing for a performance claim"], finals)
    for problem in found.problems:
        output.show(f"problem: {problem.message} ({problem.code})")
    return int(bool(found.problems))
