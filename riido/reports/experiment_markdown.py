"""An experiment's report as Markdown."""

from riido.experiments.analysis.summary import ExperimentSummary
from riido.reports import experiment, markdown


def render(summary: ExperimentSummary) -> bytes:
    lines = [f"# Experiment {markdown.escaped(summary.id)}", ""]
    lines += [f"- {markdown.escaped(headline)}" for headline in experiment.headlines(summary)]
    for section in experiment.sections(summary):
        lines += ["", f"## {section.title}", ""]
        lines += markdown.table(section.header, section.rows)
        if section.note:
            lines += ["", section.note]
    return ("\n".join(lines) + "\n").encode()
