"""`riido serve`."""

import argparse
import gc
import json
from functools import partial
from pathlib import Path

from riido import sandbox
from riido.batch.workers.candidates import Settings
from riido.cli import options, output
from riido.core.errors import Refusal, Unavailable
from riido.golang.toolchain.releases import release_name
from riido.remote.retrying import token_of
from riido.server import limits, workforce
from riido.task.catalog import TaskFolder
from riido.verify.pool import MOST_OPEN
from riido.verify.sealed.folders import is_sealed
from riido.verify.withholding import WHAT_IS_WITHHELD

_PORT = 8470
_PYTHONS_OWN_GC_THRESHOLD = 700


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"""examples:
  riido serve --tasks tasks
  RIIDO_TOKEN=SECRET riido serve --tasks tasks --host 0.0.0.0 --scheduler tcp://scheduler:8786

http://localhost:{_PORT}/docs describes the routes. SIGTERM or Ctrl-C finishes the work in hand.
exit codes: 0 it was told to stop, 2 bad input, 3 it could not start"""
    add = parser.add_argument
    add("--tasks", type=Path, metavar="DIR", help="holds a folder for each task (the shipped tasks)")
    add("--host", default="127.0.0.1", help="any but a loopback address needs RIIDO_TOKEN (%(default)s)")
    port, count = options.whole_number(0, 65535), options.whole_number(1, 100_000)
    add("--port", type=port, default=_PORT, metavar="N", help="0 takes a free one (%(default)s)")
    add("--show-output", action="store_true", help="send the tests' output, which can reveal the contract")
    options.add_show_sealed(parser, "send the verdicts of sealed tasks as those of any other")
    waiting = "how many candidates may wait (%(default)s)"
    add("--queue", type=count, default=limits.MOST_WAITING, metavar="N", help=waiting)
    kept = "how many tasks each worker keeps open (%(default)s)"
    add("--open-tasks", type=count, default=MOST_OPEN, metavar="N", help=kept)
    add("--tls-cert", type=Path, metavar="PEM", help="serve HTTPS with this certificate")
    add("--tls-key", type=Path, metavar="PEM", help="its private key, if that is in a file of its own")
    options.add_workers(parser)
    options.add_toolchain(parser)


def _announce(args: argparse.Namespace, count: int, url: str, most_waiting: int) -> None:
    if most_waiting < args.queue:
        output.note(f"note: the limit on open files (`ulimit -n`) lets only {most_waiting} candidates wait")
    if args.json:
        output.show(json.dumps({"url": url, "tasks": count}))
    else:
        output.show(f"serving {count} {'task' if count == 1 else 'tasks'} at {url}")


def _note_sealed(tasks: TaskFolder, *, show_sealed: bool) -> None:
    sealed = sum(bool(is_sealed(tasks.path / name)) for name in tasks.folder_names())
    if not sealed:
        return
    output.note(f"note: sealed tasks: {sealed}. Every client can read their prompts and starting source.")
    if show_sealed:
        output.note("  With --show-sealed, their verdicts say as much as any other task's.")
    else:
        output.note(f"  Without --show-sealed, their verdicts leave out {WHAT_IS_WITHHELD}.")


def run(args: argparse.Namespace) -> int:
    try:
        # Its libraries are an optional extra.
        from riido.server import serving  # noqa: PLC0415
    except ImportError as error:
        remedy = 'Install riido with its `serve` extra: `pip install ".[serve]"` in a clone.'
        raise Unavailable(
            "no_extra", f"the server needs {error.name}, which is not installed", remedy
        ) from error
    options.refuse_together(args, "scheduler", ["jobs", "workers", "go_root"])
    if args.tls_key and not args.tls_cert:
        raise Refusal("invalid_setting", "--tls-key goes with --tls-cert")
    tasks = TaskFolder(args.tasks)
    count = len(tasks.ids())
    if not count:
        output.note(f"note: no folder in {tasks.path} holds a task yet")
    _note_sealed(tasks, show_sealed=args.show_sealed)
    go = release_name(args.go) if args.go else None
    settings = Settings(
        go,
        args.go_root,
        most_open=args.open_tasks,
        withholds_contract=not args.show_output,
        show_sealed=args.show_sealed,
    )
    if args.scheduler:
        hire = workforce.of_cluster(settings, args.scheduler)
    else:
        sandbox.require_working()
        hire = workforce.of_this_machine(settings, args.jobs, args.workers)
    listening = serving.Listening(args.host, args.port, token_of(None), args.tls_cert, args.tls_key)
    # A request's garbage may hold a large patch, and this process lives long.
    gc.set_threshold(_PYTHONS_OWN_GC_THRESHOLD)
    serving.serve(
        tasks, settings, workforce.Workforce(hire), listening, args.queue, partial(_announce, args, count)
    )
    return 0
