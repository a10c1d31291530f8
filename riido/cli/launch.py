"""What the three entry points share. This module imports nothing that can fail."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from riido.cli.crashes import exit_with
from riido.cli.parser import CommandParser, load


def _parse_and_run(parser: CommandParser, words: Sequence[str], always_json: bool) -> int:
    # The boundary is loaded last, so that help need not wait for it.
    try:
        args = parser.parse_args(words, argparse.Namespace(json=always_json, verbose=False))
    except (Exception, KeyboardInterrupt) as error:
        # The command's module could not be loaded, so its options were never parsed.
        # If pydantic is the cause, this fails too, and the last resort blames the installation.
        import_module("riido.core.records")
        return int(load("boundary").report(error, as_json=always_json or "--json" in words))
    return int(load("boundary").execute(args, words))


def launch(parser: CommandParser, argv: Sequence[str] | None, *, always_json: bool = False) -> NoReturn:
    # Collecting garbage while modules load, and again at exit, is a twentieth of a short command.
    gc.set_threshold(100_000)
    # No other installed package may see or change riido's records, and looking for one takes time.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    words = sys.argv[1:] if argv is None else argv
    try:
        exit_with(lambda: _parse_and_run(parser, words, always_json))
    finally:
        gc.freeze()
