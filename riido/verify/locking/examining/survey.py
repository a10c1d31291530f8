"""Find the least surroundings in which a package's tests do as well as they can.

The tests first run with everything. Whatever passes then must also pass with what they are given.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from riido.golang.command import GO
from riido.golang.testing import system
from riido.golang.testing.channel import Order, RunSettings
from riido.golang.testing.results import RunResults
from riido.golang.testing.surroundings import NEEDS, Need, Surroundings
from riido.sandbox.bubblewrap import is_among_host_programs
from riido.verify.candidate_build import CandidateBuild
from riido.verify.locking.examining import exclusions
from riido.verify.locking.examining.exclusions import Exclusions
from riido.verify.locking.examining.stable_tests import MOST_ROUNDS
from riido.verify.testing import without_proc
from riido.verify.testing.decision import ancestors, deepest, parent_of, top_of
from riido.verify.testing.running import run_package, settings_of

# A test that looks for more than this is listing PATH, and needs none of them.
_MOST_SOUGHT = 100
_MOST_TRIED_TESTS = 2 * len(NEEDS)
# Without something that it needs, a test may wait for ever.
_PATIENCE, _LEAST_SECONDS = 4, 10


class Findings(NamedTuple):
    needs: set[Need]
    # A run with everything, which no test cut short.
    fullest: RunResults
    # A run with just these needs, if one was made.
    sample: RunResults | None


def _acted_on(runs: Iterable[RunResults], act: str) -> set[str]:
    return {subject for run in runs for subject in run.subjects(act)}


def _started_programs(runs: Collection[RunResults]) -> set[str]:
    """The machine's, and not the tests' own."""
    paths = _acted_on(runs, "start")
    return {path for path in paths if is_among_host_programs(path) or path.startswith(system.OTHER_PROGRAMS)}


def _programs(runs: Collection[RunResults]) -> list[str]:
    by_name = {wanted for wanted in _acted_on(runs, "want") if "/" not in wanted}
    sought = (_acted_on(runs, "seek") | by_name) - {*system.GO_PROGRAMS}
    found = set(sought) if len(sought) <= _MOST_SOUGHT else set()
    for path in _started_programs(runs):
        name = os.path.basename(path)
        found.add(name if name in sought else path)
    return sorted(filter(system.locate, found))


def _calls_go(runs: Collection[RunResults]) -> bool:
    sought = _acted_on(runs, "seek")
    return GO in _acted_on(runs, "start") or ("go" in sought and len(sought) <= _MOST_SOUGHT)


def _needs_that_no_failure_shows(run: RunResults) -> set[Need]:
    """Without these, a test may pass and check nothing."""
    needs: set[Need] = set()
    if _started_programs([run]):
        needs.add("programs")
    if run.subjects("go") & {"test", "vet"}:
        needs.add("test_source")
    return needs


def _seeks_repository(run: RunResults) -> bool:
    """Only where it could help: many tests make repositories of their own."""
    is_wanting = run.failed or run.skipped or not run.outcome.succeeded
    # The go command looks for one to stamp what it builds.
    signs = [("seek repository", ""), ("seek", "git"), ("go", "build"), ("go", "install")]
    return bool(is_wanting) and not run.acts.isdisjoint(signs)


def _narrowest_first(test: str, begun: Collection[str]) -> Iterator[set[str]]:
    """What to leave out of a trial of one test: all others, then other top-level ones, then nothing."""
    line = {test, *ancestors(test)}
    beside = {name for name in begun if name not in line and parent_of(name) in ("", *ancestors(test))}
    top_level = {name for name in beside if name == top_of(name)}
    yield beside
    if top_level != beside:
        yield top_level
    if top_level:
        yield set()


class Survey:
    """One package's tests, built with the reference."""

    def __init__(self, reference: CandidateBuild, package: str) -> None:
        self._reference = reference
        self._package = package
        # Watching all of PATH takes time, and only a child process can look there unseen.
        self._watched = ["go"]
        self._starts_programs = False
        # Programs from outside the system's folders that the tests looked for.
        self._placed: list[str] = []
        self._calls_go = False
        # A repository takes long to make, so it is offered only to tests that look for one.
        self.everything: set[Need] = {need for need in NEEDS if need != "repository"}
        self._wall_seconds = reference.prepared.limits.wall_seconds
        # The tests that end the binary even with everything.
        self.known = Exclusions()

    def _settings(self, needs: Collection[Need], excluded: Collection[str], order: Order) -> RunSettings:
        surroundings = Surroundings(needs=sorted(needs), programs=self._placed, calls_go=self._calls_go)
        settings = settings_of(self._reference, surroundings, excluded, order)
        return settings._replace(watched_programs=self._watched)

    def run(self, needs: Collection[Need], excluded: Collection[str], order: Order) -> RunResults:
        return run_package(self._reference, self._package, self._settings(needs, excluded, order))

    def _try(self, needs: Collection[Need], left_out: Collection[str] = ()) -> RunResults:
        settings = self._settings(needs, {*self.known.reasons, *left_out}, Order.FORWARD)
        limits = settings.limits._replace(wall_seconds=self._wall_seconds)
        return run_package(self._reference, self._package, settings._replace(limits=limits))

    def _reasons_to_stop(self) -> list[str]:
        """The programs whose start would call for another run in any case."""
        if not self._starts_programs:
            return [""]
        return [] if self._calls_go else [GO]

    def _with_everything(self) -> RunResults:
        """Run again for as long as a run shows something more that the tests could be given."""
        for _ in range(MOST_ROUNDS):
            settings = self._settings(self.everything, self.known.reasons, Order.FORWARD)
            run = run_package(
                self._reference, self._package, settings._replace(stops_at=self._reasons_to_stop())
            )
            placed = [name for name in _programs([run]) if system.needs_placing(name)]
            if run.subjects("start") and not self._starts_programs:
                self._starts_programs = True
                self._watched = sorted({"go", *system.names_on_path()})
                self._calls_go = _calls_go([run])
            elif _calls_go([run]) and not self._calls_go:
                self._calls_go = True
            elif _seeks_repository(run) and "repository" not in self.everything:
                self.everything = set(NEEDS)
            elif not {*placed} <= {*self._placed}:
                self._placed = sorted({*self._placed, *placed})
            elif fatal := exclusions.cut_short(run):
                self.known.learn(run, fatal)
            else:
                break
        return run

    def _least(
        self, is_good: Callable[[RunResults], bool], chosen: set[Need], left_out: Collection[str]
    ) -> set[Need]:
        """A test may vary, so a need stays only if two runs without it are bad."""
        needs = self.everything
        for need in NEEDS:
            fewer = needs - {need}
            if need in needs - chosen and any(is_good(self._try(fewer, left_out)) for _ in range(2)):
                needs = fewer
        return needs

    def _needs_of(self, test: str, chosen: set[Need], begun: Collection[str]) -> set[Need]:
        """A test is tried alone if it shows the same fault alone, since that is quick."""
        for left_out in _narrowest_first(test, begun):
            if (
                test in self._try(self.everything, left_out).passed
                and test not in self._try(chosen, left_out).passed
            ):
                return self._least(lambda run: test in run.passed, chosen, left_out)
        return chosen

    def _require_any_proc_wanted(self, fullest: RunResults) -> None:
        """A lock must not depend on whether its machine gives a sandbox /proc."""
        without_proc.require_unwanted(fullest, without_proc.BY_DEPENDENCY)
        if self._starts_programs:
            without_proc.require_unnamed(self._reference, self._package)
        if self.known.reasons or fullest.failed or fullest.skipped or not fullest.outcome.succeeded:
            starts = self._starts_programs
            without_proc.require_for_setting_aside(self._reference, self._package, starts_programs=starts)

    def find(self) -> Findings:
        fullest = self._with_everything()
        self._require_any_proc_wanted(fullest)
        patient = _LEAST_SECONDS + _PATIENCE * fullest.outcome.seconds
        self._wall_seconds = min(self._wall_seconds, patient)
        chosen = _needs_that_no_failure_shows(fullest)
        sample = self._try(chosen)
        wanted = set(fullest.passed)
        if not wanted <= {*sample.passed}:
            # Some may only have had names of their own.
            wanted &= {*self._try(self.everything).passed}
        for _ in range(_MOST_TRIED_TESTS):
            lost = deepest(wanted - {*sample.passed})
            if not lost:
                break
            shown = {*sample.failed, *sample.skipped, *sample.unfinished()}
            test = min(lost, key=lambda name: (shown.isdisjoint([name, *ancestors(name)]), name))
            needs = self._needs_of(test, chosen, fullest.begun)
            if needs == chosen:
                wanted -= {test, *ancestors(test)}
            else:
                chosen = needs
                sample = self._try(chosen)
        if fullest.outcome.succeeded and not sample.outcome.succeeded and not sample.failed:
            # TestMain needs something after the last test.
            chosen = self._least(lambda run: run.outcome.succeeded, chosen, ())
            sample = self._try(chosen)
        without_proc.require_for_needs(self._package, chosen)
        return Findings(chosen, fullest, sample if sample.finished else None)

    def surroundings(self, needs: Collection[Need], runs: Collection[RunResults]) -> Surroundings:
        """`runs` are clean ones, so a test that is set aside earns the others nothing."""
        own_programs = _acted_on(runs, "start") - _started_programs(runs) - {GO}
        return Surroundings(
            needs=sorted(needs),
            programs=_programs(runs) if "programs" in needs else [],
            calls_go=_calls_go(runs),
            starts_own_programs=bool(own_programs),
            changes_go_mod=any(run.changed_go_mod for run in runs),
        )
