"""`riido task exec`."""

import argparse
import json
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from riido.cli import options, output
from riido.cli.parser import CommandParser
from riido.core.errors import Refusal
from riido.shell import limits
from riido.shell.running import streams
from riido.shell.running.commands import Command, why_ended
from riido.shell.running.ready import ReadyShell
from riido.shell.running.recent import RecentShell

# As timeout(1) has them.
_TIMED_OUT, _KILLED = 124, 128 + signal.SIGKILL


def configure(parser: CommandParser) -> None:
    parser.usage = "%(prog)s [options] TASK DIR -- COMMAND [ARGUMENT ...]"
    parser.epilog = """examples:
  riido task exec shlex-join work -- go test ./...
  riido task exec shlex-join work --timeout 60 -- bash -c 'gofmt -l . && git diff'

exit codes: the command's own, 124 past the time limit, 125 riido itself failed,
126 the command cannot run, 127 it was not found, 137 another limit ended it"""
    parser.wrap_command()
    parser.add_argument("task", metavar="TASK", help=options.TASK_HELP)
    parser.add_argument("folder", type=Path, metavar="DIR", help="a checkout of the task")
    text = "end the command after this long (default: %(default)s)"
    parser.add_argument("--timeout", type=float, default=limits.DEFAULT_SECONDS, metavar="SECONDS", help=text)
    parser.add_argument("--cwd", metavar="FOLDER", help="start in this folder of the checkout")
    text = "set a variable; none of yours is passed on otherwise"
    parser.add_argument("--env", action="append", default=[], metavar="NAME=VALUE", help=text)


def _variables(given: list[str]) -> dict[str, str]:
    found = {}
    for each in given:
        name, equals, value = each.partition("=")
        if not equals:
            raise Refusal("bad_command", f"--env {each} has no value", "Write it as NAME=VALUE.")
        found[name] = value
    return found


@contextmanager
def _opened(task: str, folder: Path) -> Iterator[ReadyShell]:
    recent = RecentShell(task, folder)
    if recalled := recent.recall():
        yield recalled.shell
        return
    # Slow to import, and most calls do without them.
    from riido.shell.shell import Shell  # noqa: PLC0415
    from riido.task.loading import DEFINITION_FILE  # noqa: PLC0415
    from riido.task.lock import LOCK_FILE  # noqa: PLC0415

    with Shell(task, folder) as shell:
        recent.remember(shell.ready, [shell.task.folder / DEFINITION_FILE, shell.task.folder / LOCK_FILE])
        yield shell.ready


def run(args: argparse.Namespace) -> int:
    command = Command(args.wrapped, cwd=args.cwd, env=_variables(args.env), timeout=args.timeout)
    with (
        _opened(args.task, args.folder) as shell,
        streams.passed_through(with_output=not args.json) as passed,
    ):
        outcome = shell.run(command._replace(streams=passed))
    if args.json:
        texts = {name: getattr(outcome, name).decode(errors="replace") for name in ("stdout", "stderr")}
        # `show_json` would load pydantic, and double the time of a short command.
        output.show(json.dumps(outcome._asdict() | texts, indent=2))
    elif outcome.exit_code is None:
        output.note(why_ended(outcome, args.timeout))
    if outcome.exit_code is not None:
        return outcome.exit_code
    return _TIMED_OUT if outcome.ending == "wall_limit" else _KILLED
