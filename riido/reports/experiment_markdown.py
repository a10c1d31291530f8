"""An experiment's report as Markdown."""

import re
from collections.abc import Sequence

from riido.core.text import printable
from riido.experiments.analysis.summary import ExperimentSummary
from riido.reports import experiment

_MARKUP = re.compile(
    r"""
      [\\`*\[\]<>|&~#$!@]
    | (?<![^\W_])_ | _(?![^\W_])  # An underscore, unless it is inside a word.
    """,
    re.VERBOSE,
)


def _escaped(text: str) -> str:
    one_line = " ".join(printable(text).split())
    return _MARKUP.sub(r"\\\g<0>", one_line)


def _table_line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(_escaped(cell) for cell in cells) + " |"


def render(summary: ExperimentSummary) -> bytes:
    lines = [f"# Experiment {_escaped(summary.id)}", ""]
    lines += [f"- {_escaped(headline)}" for headline in experiment.headlines(summary)]
    for section in experiment.sections(summary):
        lines += ["", f"## {section.title}", ""]
        lines.append(_table_line(section.header))
        lines.append(_table_line(["---" for _ in section.header]))
        lines += [_table_line(row) for row in section.rows]
        if section.note:
            lines += ["", section.note]
    return ("\n".join(lines) + "\n").encode()
