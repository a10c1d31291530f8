"""Options that several commands take."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from riido.core.errors import Refusal

if TYPE_CHECKING:
    from riido.remote.client import Client

_MOST_JOBS = 1024
TASK_HELP = "a shipped id or a task's folder"


def add_toolchain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--go", metavar="VERSION", help="try another Go release than the lock's")
    parser.add_argument("--go-root", type=Path, metavar="DIR", help="the folder that holds the release")


def add_fail_fast(parser: argparse.ArgumentParser) -> None:
    text = "reach the same status sooner, by stopping at the first failure; some tests then get no result"
    parser.add_argument("--fail-fast", action="store_true", help=text)


def add_show_sealed(parser: argparse.ArgumentParser, help: str) -> None:
    """The one way to ask for what riido withholds of a sealed task."""
    parser.add_argument("--show-sealed", action="store_true", help=help)


def add_server(parser: argparse.ArgumentParser) -> None:
    text = "ask this `riido serve`, with the token in RIIDO_TOKEN if it needs one"
    parser.add_argument("--server", metavar="URL", help=text)


def client(url: str, *, show_sealed: bool = False) -> "Client":
    # Its libraries are slow to import, and most commands are given no --server.
    from riido.remote.client import Client  # noqa: PLC0415

    return Client(url, show_sealed=show_sealed)


def refuse_together(args: argparse.Namespace, option: str, others: Sequence[str]) -> None:
    given = [name for name in others if getattr(args, name)]
    if getattr(args, option) and given:
        message = f"--{given[0].replace('_', '-')} does not go with --{option}"
        raise Refusal("invalid_setting", message, "Leave one of them out.")


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"give {least} to {most}")
        return int(text)

    return parse


def add_workers(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    jobs = whole_number(1, _MOST_JOBS)
    add("--jobs", type=jobs, metavar="N", help="how many processors to keep busy (all)")
    add("--workers", type=jobs, metavar="N", help="how many processes share the jobs (one for each four)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def add_evidence_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="EVIDENCE_DIR", type=Path, nargs="?", help="default: the repository's evidence/"
    )
