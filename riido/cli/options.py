"""Options that several commands take."""

import argparse
from pathlib import Path

TASK_HELP = "a shipped id or a task's folder"


def add_toolchain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--go", metavar="VERSION", help="try another Go release than the lock's")
    parser.add_argument("--go-root", type=Path, metavar="DIR", help="the folder that holds the release")


def add_fail_fast(parser: argparse.ArgumentParser) -> None:
    text = "reach the same status sooner, by stopping at the first failure; some tests then get no result"
    parser.add_argument("--fail-fast", action="store_true", help=text)


def add_evidence_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="EVIDENCE_DIR", type=Path, nargs="?", help="default: the repository's evidence/"
    )
