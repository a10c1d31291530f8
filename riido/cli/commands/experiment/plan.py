"""`riido experiment plan`."""

import argparse
from pathlib import Path

from riido.cli import output
from riido.cli.commands.experiment import EXAMPLES
from riido.cli.commands.experiment.common import shell_word, show_answer
from riido.core.errors import Refusal
from riido.experiments import planning


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add = parser.add_argument
    add("file", metavar="FILE", type=Path, help="an experiment file")
    add("--out", metavar="DIR", type=Path, required=True, help="a new folder")
    add("--after", metavar="DIR", type=Path, help="take only the unreserved slots of this stopped plan")
    add("--ledger", type=Path, help="the stopped plan's ledger")


def run(args: argparse.Namespace) -> int:
    if bool(args.after) != bool(args.ledger):
        remedy = "Name the stopped plan and its ledger."
        raise Refusal("bad_arguments", "--after and --ledger go together", remedy)
    stopped = (args.after, args.ledger) if args.after else None
    plan = planning.plan(args.file, args.out, stopped, output.progress)
    slots, tasks = len(plan.manifest.slots), len(plan.children)
    if drafts := sum(child.prompt_kind == "draft" for child in plan.children.values()):
        output.note(
            f"warning: {drafts} of {tasks} prompts are drafts, and may not say what their tests demand. "
            "The report will say so. `riido task describe` has a model write them."
        )
    ledger = args.out.with_name("ledger" if args.out.name == "plan" else f"{args.out.name}-ledger")
    show_answer(
        args,
        {"manifest": plan.digest, "slots": slots, "child_plans": tasks},
        f"planned {plan.manifest.id} in {args.out} (slots: {slots}, tasks: {tasks})",
        f"next, inside a Git repository: riido freeze {shell_word(args.out)}",
        f"then: riido experiment run {shell_word(args.out)} --ledger {shell_word(ledger)}",
    )
    return 0
