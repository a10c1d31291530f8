"""The entry point of `riido`."""

from collections.abc import Sequence
from typing import NoReturn

from riido.cli.launch import launch
from riido.cli.parser import riido_parser


def main(argv: Sequence[str] | None = None) -> NoReturn:
    launch(riido_parser(), argv)
