"""The entry point of `riido-taskverify`."""

from collections.abc import Sequence
from typing import NoReturn

from riido.cli.launch import launch
from riido.cli.parser import CommandParser


def main(argv: Sequence[str] | None = None) -> NoReturn:
    launch(CommandParser("riido-taskverify", "standalone.taskverify"), argv, always_json=True)
