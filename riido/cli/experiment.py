"""`riido experiment`."""

import argparse
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from riido.cli import output
from riido.core import files
from riido.core.errors import Refusal

if TYPE_CHECKING:
    from riido.experiments.ledger.results import Status

_EPILOG = """examples, inside a Git repository:
  riido experiment new mine
  riido experiment plan mine/experiment.toml --out mine/plan
  riido freeze mine/plan
  riido experiment run mine/plan --ledger mine/ledger --slots 2
  riido experiment run mine/plan --ledger mine/ledger
  riido experiment report mine/plan --ledger mine/ledger --html mine/report.html
  riido experiment publish mine/plan --ledger mine/ledger --out mine/results
"""


def _positive(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(name: str, run: Callable[[argparse.Namespace], int], summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", epilog=_EPILOG
        )
        command.set_defaults(run=run)
        if name not in ("new", "plan"):
            command.add_argument("folder", metavar="DIR", type=Path, help="the plan")
            command.add_argument("--ledger", type=Path, required=name != "report", help="its private folder")
        return command

    new = add("new", _new, "copy an example that runs with no account")
    new.add_argument("folder", metavar="DIR", type=Path, help="a new folder")
    plan = add("plan", _plan, "write the child plans and the manifest")
    plan.add_argument("file", metavar="FILE", type=Path, help="an experiment file")
    plan.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder")
    plan.add_argument(
        "--after", metavar="DIR", type=Path, help="take only the unreserved slots of this stopped plan"
    )
    plan.add_argument("--ledger", type=Path, help="the stopped plan's ledger")
    run = add("run", _run, "pass the gates, then spend the unstarted slots of a committed plan")
    run.add_argument("--slots", metavar="N", type=_positive, help="pause after N more slots")
    add("status", _status, "count reservations, start markers and receipts")
    add("stop", _stop, "end a paused experiment for good")
    report = add("report", _report, "report on a plan with its ledger, or on published results")
    report.add_argument("--markdown", metavar="FILE", type=Path, help="also write Markdown to a new file")
    report.add_argument(
        "--html", metavar="FILE", type=Path, help="also write a page with plots to a new file"
    )
    publish = add("publish", _publish, "write the public receipts, candidates and tasks, for `riido replay`")
    publish.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder")


def _word(path: Path) -> str:
    return shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))


def _answer(args: argparse.Namespace, value: object, *lines: str) -> int:
    if args.json:
        output.show_json(value)
    else:
        output.show("\n  ".join(lines))
    return 0


def _new(args: argparse.Namespace) -> int:
    from riido.experiments import example

    file = example.copy(args.folder)
    step = f"riido experiment plan {_word(file)} --out {_word(args.folder / 'plan')}"
    return _answer(
        args, {"file": output.printable(str(file))}, f"wrote {file}: four control slots", f"next: {step}"
    )


def _plan(args: argparse.Namespace) -> int:
    from riido.experiments import planning

    if bool(args.after) != bool(args.ledger):
        raise Refusal(
            "bad_arguments", "--after and --ledger go together", "Name the stopped plan and its ledger."
        )
    plan = planning.plan(args.file, args.out, (args.after, args.ledger) if args.after else None)
    slots, tasks, out = len(plan.manifest.slots), len(plan.children), _word(args.out)
    ledger = args.out.with_name("ledger" if args.out.name == "plan" else f"{args.out.name}-ledger")
    return _answer(
        args,
        {"manifest": plan.digest, "slots": slots, "child_plans": tasks},
        f"planned {plan.manifest.id} in {args.out} (slots: {slots}, tasks: {tasks})",
        f"next, inside a Git repository: riido freeze {out}",
        f"then: riido experiment run {out} --ledger {_word(ledger)}",
    )


def _show_status(args: argparse.Namespace, status: "Status") -> int:
    names = ("slots", "reservations", "start_markers", "terminal_receipts", "launch_state_unknown")
    counts = (f"{name.replace('_', ' '):21} {getattr(status, name)}" for name in names)
    state = status.state.replace("_", " ") + f": {status.stop_reason}" * status.stopped
    return _answer(args, status, state, *counts)


def _run(args: argparse.Namespace) -> int:
    from riido.experiments.run import controller

    return _show_status(args, controller.run(args.folder, args.ledger, args.slots, output.note))


def _status(args: argparse.Namespace) -> int:
    from riido.experiments.ledger import results

    return _show_status(args, results.read(args.folder, args.ledger)[-1].results.status)


def _stop(args: argparse.Namespace) -> int:
    from riido.experiments.run import controller

    return _show_status(args, controller.stop(args.folder, args.ledger))


def _publish(args: argparse.Namespace) -> int:
    from riido.experiments.ledger import results

    status = results.publish(args.folder, args.ledger, args.out)
    if module := results.module_that_builds(args.out):
        output.note(
            f"note: `go test ./...` in {module} will fail on the tests in {args.out}. Move it below a folder "
            "whose name starts with `_`, or name it in an `ignore` line of go.mod (Go 1.25 or later)."
        )
    done = f"published {args.out} (receipts: {status.terminal_receipts} of {status.slots})"
    return _answer(args, status, done, f"next: riido replay {_word(args.out)}")


def _report(args: argparse.Namespace) -> int:
    from riido.experiments.analysis.summary import summarise
    from riido.experiments.ledger import results
    from riido.reports import experiment

    for path in filter(None, (args.markdown, args.html)):
        files.require_new(path)
    summary = summarise(results.read(args.folder, args.ledger))
    if args.markdown:
        files.write_atomic(args.markdown, experiment.markdown(summary))
    if args.html:
        from riido.reports import experiment_page

        files.write_atomic(args.html, experiment_page.render(summary))
    _answer(args, summary, f"Experiment {summary.id}", *experiment.headlines(summary))
    for title, header, rows, note in () if args.json else experiment.sections(summary):
        output.show(f"\n{title}" + f"\n{note}" * bool(note))
        output.show_table(header, rows)
    return 0
