"""`riido cache`."""

import argparse
import math

from riido.cli import output
from riido.core import cache
from riido.core.cache import trimming, usage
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

RIIDO_CACHE moves the cache. RIIDO_CACHE_GIB (10) caps all that it holds."""
    parser.add_argument("action", nargs="?", choices=["show", "trim"], default="show")
    parser.add_argument("--to", type=_gibibytes, metavar="GIB", help="the size to trim to (the cap)")
    parser.add_argument(
        "--downloads", action="store_true", help="with --to, trim toolchains, modules and clones too"
    )


def run(args: argparse.Namespace) -> int:
    dropped = []
    if args.action == "trim":
        if args.to is None:
            dropped = trimming.trim(trimming.cap(), downloads=True)
        else:
            dropped = trimming.trim(args.to, downloads=args.downloads)
    freed = sum(entry.bytes for entry in dropped)
    totals = usage.totals_by_kind()
    size = sum(total.bytes for total in totals.values())
    folder, cap = output.printable(str(cache.root())), trimming.cap()
    if args.json:
        kinds = {kind: total._asdict() for kind, total in totals.items()}
        output.show_json(
            {"folder": folder, "bytes": size, "cap_bytes": cap, "freed_bytes": freed, "kinds": kinds}
        )
        return 0
    output.show(f"{folder} holds {round(size / MIB)} MiB, and is capped at {cap // MIB} MiB")
    rows = [(kind, total.entries, round(total.bytes / MIB)) for kind, total in totals.items()]
    output.show_table(["kind", "entries", "MiB"], rows)
    if args.action == "trim":
        output.show(f"dropped {len(dropped)} idle items, {round(freed / MIB)} MiB")
    return 0
