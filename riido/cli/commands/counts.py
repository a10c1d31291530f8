"""`riido counts`."""

import argparse
from pathlib import Path

from riido.cli import output
from riido.experiments.counts import census
from riido.experiments.counts.tally import Counts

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


def _show(counts: Counts) -> None:
    scopes = {"defined": counts.defined, "model attempts": counts.model_attempts, "controls": counts.controls}
    rows = [
        (name, scope.requests, scope.versions, scope.records, scope.families, scope.repositories)
        for name, scope in scopes.items()
    ]
    output.show_table(["", "requests", "versions", "records", "families", "repositories"], rows)
    output.show(f"\nsource candidates (not requests): {counts.source_candidates}")
    output.show(f"records eligible for training: {counts.training_eligible_records}")
    partitions = ", ".join(f"{name} {size}" for name, size in counts.partitions.items())
    output.show(f"requests by partition: {partitions}\n")
    finals = [(domain, final.protected, final.missing) for domain, final in counts.final_requests.items()]
    output.show_table(["domain", "protected final", "missing for a performance claim"], finals)
    for problem in counts.problems:
        output.show(f"problem: {problem.message} ({problem.code})")


def run(args: argparse.Namespace) -> int:
    counts = census.count(args.paths)
    if args.json:
        output.show_json(counts)
    else:
        _show(counts)
    return 1 if counts.problems else 0
