"""What the commands that make and review tasks share."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from riido.authoring import set_aside
from riido.authoring.importers.language import NOT_GO
from riido.authoring.making import TaskSettings
from riido.authoring.outcomes import OutcomeSummary
from riido.cli import output
from riido.task.definition import Partition

TASK_HELP = "a shipped task's id, or a task's folder"
_PARTITIONS = get_args(Partition)
# For each of many tasks. Its lock names them all.
_MOST_TESTS_SHOWN = 3


def at_least(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return count


def add_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--partition", choices=_PARTITIONS, default="development", help="any but the default is sealed")
    add("--timeout", type=float, default=30, metavar="SECONDS", help="processor time for tests (default: 30)")
    add("--race", action="store_true", help="run the tests under Go's race detector")
    add("--runs", type=at_least(1), default=3, metavar="N", help="repeats that must agree (default: 3)")
    add("--go", metavar="VERSION", help="the Go release to lock with (default: the newest that works)")


def add_issues(add: Callable[..., object]) -> None:
    help_text = (
        "the JSON of `gh issue list` or `gh pr list`, for the issue that a change closes; may be repeated"
    )
    add("--issues", type=Path, action="append", default=[], metavar="FILE", help=help_text)


def add_bulk_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, help="the folder that takes the tasks")
    add("--limit", type=at_least(1), metavar="N", help="stop after N new tasks")
    add("--jobs", type=at_least(1), metavar="N", help="how many at a time (default: one a processor)")
    add_settings(parser)


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        output.note("The finished tasks are kept. Run the same command again to go on.")
        raise


def settings(args: argparse.Namespace) -> TaskSettings:
    return TaskSettings(args.partition, args.timeout, args.race, args.runs, args.go)


def _show_set_aside(summary: OutcomeSummary) -> None:
    for outcome in summary.outcomes:
        if outcome.set_aside and outcome.set_aside.has_any:
            output.show(f"{outcome.task}: {set_aside.in_words(outcome.set_aside)}")
            for line in outcome.detail.splitlines()[:_MOST_TESTS_SHOWN]:
                output.show(f"  {line}")
    if summary.set_aside and summary.kept:
        output.show(f"in all: {set_aside.in_words(summary.set_aside)}")


def _show_releases(summary: OutcomeSummary) -> None:
    used = Counter(outcome.go for outcome in summary.outcomes if outcome.go)
    if used:
        output.show("locked with " + ", ".join(f"{release} ({count})" for release, count in used.items()))


def _show_prompts(summary: OutcomeSummary) -> None:
    prompts = {outcome.task: outcome.prompt for outcome in summary.outcomes if outcome.prompt}
    for task, prompt in prompts.items():
        if prompt.note:
            output.show(f"{task}: {prompt.note}")
    if prompts:
        sources = Counter(prompt.source.replace("_", " ") for prompt in prompts.values())
        listed = ", ".join(f"{source} ({count})" for source, count in sources.most_common())
        drafts = sum(prompt.is_draft for prompt in prompts.values())
        output.show(f"prompts by source: {listed}; {set_aside.counted(drafts, 'draft')}")


def show_summary(summary: OutcomeSummary, args: argparse.Namespace, *, itemised: bool) -> int:
    """Show what became of the commits or rows, and return the exit code.

    Each unknown gets a line. So does each dropped item if `itemised`; else those are counted by reason.
    """
    code = 3 if summary.unknown else 0
    if args.json:
        output.show_json(summary)
        return code
    rows = []
    for outcome in summary.outcomes:
        if outcome.status == "unknown" or (itemised and not outcome.task and outcome.reason != NOT_GO):
            rows.append((outcome.item, outcome.status, outcome.reason, outcome.detail[:200]))
    if rows:
        output.show_table(("ITEM", "STATUS", "REASON", "DETAIL"), rows)
    if summary.reasons and not itemised:
        output.show_table(("REASON", "COMMITS"), summary.reasons.items())
    if itemised and NOT_GO in summary.reasons:
        output.show(f"{set_aside.counted(summary.reasons[NOT_GO], 'row')} passed over: not in Go ({NOT_GO})")
    if summary.unknown_keys:
        output.show(f"keys that riido does not know, and did not read: {', '.join(summary.unknown_keys)}")
    _show_set_aside(summary)
    _show_prompts(summary)
    _show_releases(summary)
    output.show(
        f"{summary.kept} kept, {summary.dropped} dropped, {summary.unknown} unknown, "
        f"{summary.remaining} remaining; see {args.out / 'outcomes.jsonl'}"
    )
    return code
