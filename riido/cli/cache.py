"""`riido cache`."""

import argparse
import math

from riido.cli import output

_MIB = 1 << 20


def _gibibytes(text: str) -> int:
    if not (math.isfinite(float(text)) and float(text) >= 0):
        raise argparse.ArgumentTypeError("give a size of 0 or more")
    return int(float(text) * (1 << 30))


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = """examples:
  riido cache
  riido cache trim --to 0 --downloads

RIIDO_CACHE moves the cache. RIIDO_CACHE_GIB (10) caps what riido built there."""
    parser.add_argument("action", nargs="?", choices=["show", "trim"], default="show")
    parser.add_argument("--to", type=_gibibytes, metavar="GIB", help="the size to trim to (the cap)")
    parser.add_argument("--downloads", action="store_true", help="trim toolchains, modules and clones too")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from riido.core import cache
    from riido.core.cache import trimming

    dropped = []
    if args.action == "trim":
        dropped = trimming.trim(trimming.cap() if args.to is None else args.to, downloads=args.downloads)
    kinds = {kind: {"entries": 0, "bytes": 0} for kind in trimming.BUILT + trimming.DOWNLOADED}
    for entry in trimming.usage():
        kinds[entry.kind]["entries"] += 1
        kinds[entry.kind]["bytes"] += entry.bytes
    freed, folder = sum(entry.bytes for entry in dropped), output.printable(str(cache.root()))
    if args.json:
        output.show_json(
            {"folder": folder, "cap_bytes": trimming.cap(), "freed_bytes": freed, "kinds": kinds}
        )
        return 0
    output.show(f"{folder}, capped at {trimming.cap() // _MIB} MiB besides downloads")
    output.show_table(
        ["kind", "entries", "MiB"],
        ([kind, of["entries"], round(of["bytes"] / _MIB)] for kind, of in kinds.items()),
    )
    if args.action == "trim":
        output.show(f"dropped {len(dropped)} idle entries, {round(freed / _MIB)} MiB")
    return 0
