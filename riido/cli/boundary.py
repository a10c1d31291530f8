"""The one place where an error becomes a message and an exit code."""

import argparse
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress

from riido.cli import output, verbose
from riido.cli.crashes import INTERRUPTED, WRAPPER_FAILED
from riido.core.errors import Refusal, RiidoError, Unavailable, explain, out_of_memory
from riido.core.system import ownership

_BROKEN_PIPE = 141


def _drop_output() -> None:
    """Python flushes once more on its way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _explained(error: BaseException) -> RiidoError:
    if isinstance(error, RiidoError):
        return error
    if isinstance(error, OSError):
        return explain(error)
    if isinstance(error, MemoryError):
        return out_of_memory()
    trace = "".join(traceback.format_exception(error))
    return Unavailable("internal_error", trace.strip(), "This is a fault in riido.")


def report(raised: BaseException, *, as_json: bool, is_wrapper: bool = False) -> int:
    """Say what went wrong, and return the exit code."""
    if isinstance(raised, KeyboardInterrupt):
        output.note("interrupted")
        return INTERRUPTED
    if isinstance(raised, BrokenPipeError):
        _drop_output()
        return _BROKEN_PIPE
    error = _explained(raised)
    with suppress(OSError):
        output.note(f"error: {error}\n  {error.remedy}".rstrip())
    fields = {"code": error.code, "message": error.message, "remedy": error.remedy}
    try:
        if as_json:
            output.show_json({"error": {name: output.printable(text) for name, text in fields.items()}})
        sys.stdout.flush()
    except OSError:
        _drop_output()
    return WRAPPER_FAILED if is_wrapper else error.exit_code


def guarded(work: Callable[[], int], *, as_json: bool, is_wrapper: bool = False) -> int:
    try:
        code = work()
        sys.stdout.flush()
        return code
    except (Exception, KeyboardInterrupt) as error:
        return report(error, as_json=as_json, is_wrapper=is_wrapper)


def _refuse_empty(words: Sequence[str]) -> None:
    """An unset shell variable would otherwise stand for the working directory, or for no option at all."""
    for place, word in enumerate(words, 1):
        name, equals, value = word.partition("=")
        is_empty_option = name.startswith("--") and equals and not value
        if not word or is_empty_option:
            raise Refusal("empty_argument", f"argument {place} is empty; is a variable unset?")


def execute(args: argparse.Namespace, words: Sequence[str]) -> int:
    """Run the command that `words` were parsed into."""
    ownership.claim()
    run: Callable[[argparse.Namespace], int] = args.run
    wrapped = getattr(args, "wrapped", [])

    def work() -> int:
        _refuse_empty(words[: len(words) - len(wrapped)])
        with verbose.showing_log() if args.verbose else nullcontext():
            return run(args)

    return guarded(work, as_json=args.json, is_wrapper=bool(wrapped))
