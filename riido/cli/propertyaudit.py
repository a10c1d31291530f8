"""The entry point of `riido-propertyaudit`."""

from collections.abc import Sequence
from typing import NoReturn

from riido.cli.launch import launch
from riido.cli.parser import CommandParser


def main(argv: Sequence[str] | None = None) -> NoReturn:
    launch(CommandParser("riido-propertyaudit", "standalone.propertyaudit"), argv)


if __name__ == "__main__":
    main()
