"""Run one of a candidate's test binaries."""

from collections.abc import Collection

from riido.golang.testing.channel import Order, RunSettings
from riido.golang.testing.results import RunResults
from riido.golang.testing.testrun import run_tests
from riido.verify.candidate_build import CandidateBuild


def run_package(
    build: CandidateBuild, package: str, excluded: Collection[str], order: Order = Order.FORWARD
) -> RunResults:
    prepared = build.prepared
    settings = RunSettings(
        prepared.limits,
        judges=[*prepared.support_files, *prepared.project.hidden],
        changed_lines=build.changed_lines,
        excluded=excluded,
        order=order,
        forgives=prepared.definition.required_tests is not None,
    )
    return run_tests(build.programs[package], settings)
