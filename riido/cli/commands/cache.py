"""`riido cache`."""

import argparse
import math

from riido.cli import output
from riido.core import cache
from riido.core.cache import trimming
from riido.core.limits import GIB, MIB


def _gibibytes(text: str) -> int:
    size = float(text) * GIB
    if not math.isfinite(size) or size < 0:
        raise argparse.ArgumentTypeError("give a size of 0 or more")
    return int(size)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = """examples:
  riido cache
  riido cache trim --to 0 --downloads

RIIDO_CACHE moves the cache. RIIDO_CACHE_GIB (10) caps what riido built there."""
    parser.add_argument("action", nargs="?", choices=["show", "trim"], default="show")
    parser.add_argument("--to", type=_gibibytes, metavar="GIB", help="the size to trim to (the cap)")
    parser.add_argument("--downloads", action="store_true", help="trim toolchains, modules and clones too")


def run(args: argparse.Namespace) -> int:
    dropped = []
    if args.action == "trim":
        most = trimming.cap() if args.to is None else args.to
        dropped = trimming.trim(most, downloads=args.downloads)
    freed = sum(entry.bytes for entry in dropped)
    totals = trimming.totals_by_kind()
    folder, cap = output.printable(str(cache.root())), trimming.cap()
    if args.json:
        kinds = {kind: total._asdict() for kind, total in totals.items()}
        output.show_json({"folder": folder, "cap_bytes": cap, "freed_bytes": freed, "kinds": kinds})
        return 0
    output.show(f"{folder}, capped at {cap // MIB} MiB besides downloads")
    rows = [(kind, total.entries, round(total.bytes / MIB)) for kind, total in totals.items()]
    output.show_table(["kind", "entries", "MiB"], rows)
    if args.action == "trim":
        output.show(f"dropped {len(dropped)} idle entries, {round(freed / MIB)} MiB")
    return 0
