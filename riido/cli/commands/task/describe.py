"""`riido task describe`."""

import argparse
import math
from collections import Counter

from riido.authoring.describing.describer import Writer, describe
from riido.authoring.describing.report import DescribingSummary, Description
from riido.authoring.describing.selection import Permissions
from riido.cli import output
from riido.cli.options import whole_number
from riido.core.errors import Refusal
from riido.models import budgets, prices
from riido.models.budgets import ModelBudget, Spending
from riido.models.choosing import callable_service

_EPILOG = """It sends each task's source, contract and reference to the model's service.
Exits 1 if a draft is left, and 3 if the service or this machine is the cause. Run it again to resume.

examples:
  riido task describe tasks/median --writer anthropic:MODEL
  riido task describe tasks --writer openai:MODEL --max-usd 50 --run-tokens 80000000 --jobs 16
  riido task describe tasks --writer openai:qwen3 --writer-url http://localhost:8080/v1
"""
_USUAL_USD = 10
_MOST_USD = 1_000_000
_MOST_SHOWN = 3


def _dollars(text: str) -> float:
    try:
        amount = float(text.removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount <= _MOST_USD:
        raise argparse.ArgumentTypeError(f"give 0 to {_MOST_USD} dollars")
    return amount


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    parser.usage = "%(prog)s TASK [TASK ...] --writer MODEL [options]"
    add = parser.add_argument
    add("tasks", metavar="TASK", nargs="+", help="a task's folder, or a folder of tasks")
    add("--writer", metavar="MODEL", required=True, help="openai:NAME or anthropic:NAME")
    add("--writer-url", metavar="URL", help="the address of a compatible or local server")
    add("--jobs", metavar="N", type=whole_number(1, 256), default=4, help="tasks at a time (4)")
    add("--again", action="store_true", help="also replace statements that a model wrote")
    add("--overwrite", action="store_true", help="also replace finished prompts, whoever wrote them")
    add("--send-sealed", action="store_true", help="let the model's service see sealed tasks")

    add = parser.add_argument_group("caps").add_argument
    count = whole_number(1, 10**12)
    add("--tries", metavar="N", type=whole_number(1, 20), default=3, help="statements a task (3)")
    add("--task-steps", metavar="N", type=count, default=12, help="calls of the model a task (12)")
    add("--task-tokens", metavar="N", type=count, default=200_000, help="tokens a task (200000)")
    add("--run-steps", metavar="N", type=count, default=30_000, help="calls in all (30000)")
    add("--run-tokens", metavar="N", type=count, default=10_000_000, help="tokens in all (10000000)")
    add("--max-usd", metavar="DOLLARS", type=_dollars, help=f"in all, at list prices ({_USUAL_USD})")
    text = "dollars for a million tokens sent and received, in place of the list price"
    add("--price", metavar=("SENT", "RECEIVED"), type=_dollars, nargs=2, help=text)


def _writer(args: argparse.Namespace) -> Writer:
    service = callable_service(args.writer, args.writer_url, "writer")
    price = prices.per_million(*args.price) if args.price else prices.listed(service.protocol, service.model)
    if price is None and args.max_usd is not None:
        message = f"riido knows no list price for {service.name}, so it cannot keep to --max-usd"
        raise Refusal("price_unknown", message, "Give one with --price, or cap the run with --run-tokens.")
    usd = None
    if price:
        usd = _USUAL_USD if args.max_usd is None else args.max_usd
    return Writer(
        service._replace(price=price),
        ModelBudget("task", args.task_steps, args.task_tokens),
        ModelBudget("run", args.run_steps, args.run_tokens, usd),
        args.tries,
    )


def _show_task(description: Description) -> None:
    lines = [f"{description.status}  {description.folder}  {description.reason}"]
    if description.spending.steps:
        lines[0] += f"  {description.spending.shown}"
    if description.detail:
        lines.append(f"  {description.detail}")
    lines += [f"  {each.severity}: {each.message} ({each.code})" for each in description.findings]
    output.show("\n".join(lines))


def _show_summary(summary: DescribingSummary, shown: set[str]) -> None:
    """Of the tasks that were not taken up, a few stand for all that share their reason."""
    reasons: Counter[tuple[str, str]] = Counter()
    for task in summary.tasks:
        if task.folder not in shown and task.status != "remaining":
            reasons[task.status, task.reason] += 1
            if reasons[task.status, task.reason] <= _MOST_SHOWN:
                _show_task(task)
    for (status, reason), count in reasons.items():
        if count > _MOST_SHOWN:
            output.show(f"{status}  {count - _MOST_SHOWN} more  {reason}")
    if len(summary.tasks) == 1 and summary.tasks[0].statement:
        output.show(f"\n{summary.tasks[0].statement}\n")
    if summary.stopped:
        output.show(f"The run ended early: {summary.stopped}. Run it again to go on.")
    statuses = Counter(task.status for task in summary.tasks)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    output.show(f"{counts}. Writer {summary.writer}: {summary.spending.shown}.")


def run(args: argparse.Namespace) -> int:
    writer = _writer(args)
    if writer.run_budget.usd is None:
        output.note(
            f"{writer.service.name} has no list price, so only steps and tokens are capped. See --price."
        )
    spent: dict[str, Spending] = {}

    def report(description: Description) -> None:
        spent[description.folder] = description.spending
        if not args.json:
            _show_task(description)

    allowed = Permissions(args.again, args.overwrite, args.send_sealed)
    try:
        summary = describe(
            args.tasks, writer, allowed, jobs=args.jobs, progress=output.progress, report=report
        )
    except KeyboardInterrupt:
        output.note(f"spent, without the tasks that were under way: {budgets.total(spent.values()).shown}")
        raise
    if args.json:
        output.show_json(summary)
    else:
        _show_summary(summary, set(spent))
    statuses = {task.status for task in summary.tasks}
    if "unknown" in statuses:
        return 3
    return 1 if statuses & {"failed", "remaining"} else 0
