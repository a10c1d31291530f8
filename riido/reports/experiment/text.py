"""An experiment's report as Markdown, and for a terminal. Both give attempts only for the chosen tasks."""

from collections.abc import Iterator
from typing import NamedTuple

from riido.reports import markdown
from riido.reports.experiment import attempts, grid, headlines, tables
from riido.reports.experiment.attempts import Attempt, Part
from riido.reports.experiment.figures import counted, in_words
from riido.reports.experiment.report import PRIVATE, Report
from riido.reports.experiment.tables import Section


class Heading(NamedTuple):
    level: int
    text: str


class Items(NamedTuple):
    lines: list[str]


class Quoted(NamedTuple):
    """An agent's text, line for line."""

    text: str
    is_diff: bool = False


# A string is a paragraph, and a section stands for its table.
Block = Heading | Items | Quoted | Section | str


def _section(section: Section) -> Iterator[Block]:
    yield Heading(2, section.title)
    yield section
    if section.note:
        yield section.note


def _part(part: Part) -> Iterator[Block]:
    yield Heading(3, part.heading)
    if part.note:
        yield part.note
    for entry in part.entries:
        if entry.cut_before:
            yield f"[{counted(entry.cut_before, part.noun)} cut]"
        line = f"{entry.kind.capitalize()} ({entry.remark})" if entry.remark else entry.kind.capitalize()
        if entry.kind == "command":
            yield f"{line}:"
            yield Quoted(f"$ {entry.title}\n{entry.body}".rstrip("\n"))
            continue
        yield f"{line}: {entry.title}".rstrip()
        if entry.body:
            yield Quoted(str(entry.body), entry.is_diff)
    if part.rest:
        yield part.rest


def _attempt(attempt: Attempt) -> Iterator[Block]:
    row = attempt.row
    yield Heading(2, f"Slot {row.slot}: {row.task} with {headlines.label(row.profile, row.control)}")
    outcome = ("Outcome", f"{in_words(row.outcome)} ({attempt.reason})")
    yield Items([f"{name}: {value}" for name, value in (outcome, *attempt.facts)])
    yield from attempt.notes
    for part in attempt.parts:
        yield from _part(part)


def blocks(report: Report) -> Iterator[Block]:
    summary = report.summary
    yield Heading(1, f"Experiment {summary.id}")
    if report.is_private:
        yield PRIVATE
    yield headlines.lead(summary)
    yield from headlines.winners(summary)
    yield tables.result(summary)
    yield Heading(2, "What may be claimed")
    yield Items([caveat.text for caveat in headlines.caveats(summary, is_private=report.is_private)])

    yield from _section(tables.tasks(grid.of(report)))
    yield from report.notes_on_scope()
    if not report.chosen_tasks:
        yield "For each attempt's diff, tests and steps, write the page with --html, or pass --task."
    for section in *tables.analysis(summary), tables.slots(report.rows), *tables.record(summary):
        yield from _section(section)
    if report.chosen_tasks:
        for attempt in attempts.accounts(report):
            yield from _attempt(attempt)
    if report.is_private:
        # A terminal shows the end.
        yield PRIVATE


def _markdown_lines(block: Block) -> list[str]:
    match block:
        case Heading(level, text):
            return [f"{'#' * level} {markdown.escaped(text)}"]
        case Items(lines):
            return [f"- {markdown.escaped(line)}" for line in lines]
        case Quoted(text, is_diff):
            return markdown.code_block(text, "diff" if is_diff else "text")
        case Section():
            return markdown.table(block.header, block.rows)
        case str():
            return [markdown.escaped(block)]


def as_markdown(report: Report) -> Iterator[bytes]:
    for index, block in enumerate(blocks(report)):
        lines = _markdown_lines(block)
        yield "\n".join(["", *lines, ""] if index else [*lines, ""]).encode()
