"""The checks on the text of each changed Go file: its syntax and its format."""

from collections.abc import Iterator

from riido.core.text import printable
from riido.verify.candidate_build import CandidateBuild
from riido.verify.verdict import Diagnostic


def syntax_errors(build: CandidateBuild) -> Iterator[Diagnostic]:
    """Where gofmt is not asked for, only the files that Go builds from have to parse."""
    broken = [name for name, file in build.files.items() if file.errors]
    if broken and build.prepared.definition.format == "off" and not build.plan.problems:
        real_name = build.prepared.project.real_name
        built = {real_name(name) for unit in build.plan.units.values() for name in unit.sources}
        broken = [name for name in broken if name in built]
    for name in broken:
        for error in build.files[name].errors:
            yield Diagnostic(message=printable(error.name[:2000]), file=name, line=error.line)


def unformatted(build: CandidateBuild) -> Iterator[Diagnostic]:
    for name, file in build.files.items():
        before = build.originals.get(name)
        is_excused = build.prepared.definition.format == "changed" and before and before.unformatted
        # A dependency's files are as their authors wrote them.
        is_vendored_copy = build.prepared.project.offered.get(name) == build.changes[name]
        if file.unformatted and not (is_excused or is_vendored_copy):
            yield Diagnostic(message="gofmt would change this", file=name, line=file.unformatted)
