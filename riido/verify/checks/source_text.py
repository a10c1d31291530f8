"""The checks on the text of each changed Go file: its syntax and its format."""

from collections.abc import Iterator

from riido.core.text import printable
from riido.verify.candidate_build import Trial
from riido.verify.verdict import Diagnostic


def syntax_errors(trial: Trial) -> Iterator[Diagnostic]:
    for name, file in trial.files.items():
        for error in file.errors:
            yield Diagnostic(message=printable(error.name[:2000]), file=name, line=error.line)


def unformatted(trial: Trial) -> Iterator[Diagnostic]:
    for name, file in trial.files.items():
        before = trial.originals.get(name)
        is_excused = trial.bench.definition.format == "changed" and before and before.unformatted
        if file.unformatted and not is_excused:
            yield Diagnostic(message="gofmt would change this", file=name, line=file.unformatted)
