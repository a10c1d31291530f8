"""A parser that loads a command's module only when the command line names that command."""

import argparse
import keyword
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

from riido.cli.crashes import WRAPPER_FAILED
from riido.cli.table import COMMANDS, Command


def load(module: str) -> ModuleType:
    """Import a module of `riido.cli`. To import every command would take longer than a verdict."""
    return import_module(f"riido.cli.{module}")


class CommandParser(argparse.ArgumentParser):
    """Every command and subcommand takes the common options, and keeps the layout of its examples."""

    def __init__(
        self, prog: str, module: str, subcommands: Sequence[Command] = (), description: str | None = None
    ) -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, description=description, formatter_class=layout, allow_abbrev=False)
        # With a default, a subcommand would undo the option that was given before its name.
        add_flag = partial(self.add_argument, action="store_true", default=argparse.SUPPRESS)
        add_flag("--json", help="print JSON")
        add_flag("-v", "--verbose", help="log each command that runs, and each cache hit or miss")
        self._module = module
        self._subcommands = subcommands
        self._is_configured = False
        self._wraps_command = False
        self.children: list[CommandParser] = []

    def _configure(self) -> None:
        if self._is_configured:
            return
        self._is_configured = True
        module = load(self._module)
        module.configure(self)
        if self._subcommands:
            self._add_children(module.METAVAR)
        else:
            self.set_defaults(run=module.run)

    def _add_children(self, metavar: str) -> None:
        choices = self.add_subparsers(metavar=metavar, required=True)
        for name, summary, subcommands in self._subcommands:
            module = f"{name}_" if keyword.iskeyword(name) else name
            child = choices.add_parser(
                name,
                help=summary,
                description=f"{summary[0].upper()}{summary[1:]}.",
                module=f"{self._module}.{module}",
                subcommands=subcommands,
            )
            self.children.append(child)

    def configure_all(self) -> None:
        """Load every command below this one."""
        self._configure()
        for child in self.children:
            child.configure_all()

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """argparse calls this on a subcommand's parser once it has read that subcommand's name."""
        self._configure()
        if self._wraps_command:
            return self._parse_wrapper(args, namespace), []
        return super().parse_known_args(args, namespace)

    def wrap_command(self) -> None:
        """Take all words after `--` as another command, `args.wrapped`, whose exit code becomes riido's."""
        self._wraps_command = True

    def _parse_wrapper(self, words: list[str], namespace: argparse.Namespace | None) -> argparse.Namespace:
        # argparse would drop a second `--`, which belongs to that command.
        end = words.index("--") if "--" in words else len(words)
        args, unknown = super().parse_known_args(words[:end], namespace or argparse.Namespace())
        args.wrapped = words[end + 1 :]
        if not args.wrapped:
            self.error("give the command after --")
        if unknown:
            self.error(f"unrecognized arguments: {' '.join(unknown)}")
        return args

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        super().exit(WRAPPER_FAILED if status and self._wraps_command else status, message)


def riido_parser() -> CommandParser:
    return CommandParser("riido", "commands", COMMANDS)
