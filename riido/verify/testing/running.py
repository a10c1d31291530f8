"""Run one of a candidate's test binaries, in the surroundings that its package needs."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from riido.core import cache, files
from riido.core.digests import key, tree_digest
from riido.core.errors import Unavailable
from riido.golang import command, gocache
from riido.golang.testing.channel import Order, RunSettings
from riido.golang.testing.results import RunResults
from riido.golang.testing.surroundings import Surroundings
from riido.golang.testing.testrun import run_tests
from riido.sandbox import Mount
from riido.verify.candidate_build import CandidateBuild
from riido.verify.prepared_task import PreparedTask
from riido.verify.testing import without_proc
from riido.verify.testing.reference_build import reference_build
from riido.verify.testing.shown import shown

_WARM_CACHE = "/riido/warm"
# Compiling Go's library takes more than the tests' own limits may allow.
_WARMING_SECONDS = 600


def settings_of(
    build: CandidateBuild, surroundings: Surroundings, excluded: Collection[str], order: Order = Order.FORWARD
) -> RunSettings:
    prepared = build.prepared
    return RunSettings(
        prepared.limits,
        judges=[*prepared.support_files, *prepared.project.hidden],
        changed_lines=build.changed_lines,
        excluded=excluded,
        order=order,
        forgives=prepared.definition.required_tests is not None,
        vendor_folders=[root.named("vendor") for root in prepared.project.roots],
        surroundings=surroundings,
    )


def _lent(warm: cache.Entry, scratch: Path) -> list[Mount]:
    own = files.make_folder(scratch / "gocache")
    gocache.lend(warm.path, _WARM_CACHE, own)
    return [Mount(own, command.GOCACHE, "rw"), Mount(warm.path, _WARM_CACHE)]


def _warm_up(prepared: PreparedTask, package: str, settings: RunSettings, go_cache: Sequence[Mount]) -> None:
    """The reference's tests run beside the untouched source, so the solution's own files are not compiled."""
    limits = command.LIMITS._replace(cpu_seconds=_WARMING_SECONDS, wall_seconds=_WARMING_SECONDS)
    warming = settings._replace(limits=limits, go_cache=go_cache)
    project = prepared.project
    with reference_build(prepared, 1) as reference, project.workspace({}) as untouched:
        if package not in reference.programs:
            return
        warming = warming._replace(selected=reference.targets.selected(package) or (), decisive=())
        run = run_tests(
            shown(project, untouched, reference.programs[package], settings.surroundings), warming
        )
    if run.outcome.ending == "killed":
        raise Unavailable("tool_killed", f"the tests of {package} were killed from outside", "Try again.")


def _warm_cache(prepared: PreparedTask, package: str, settings: RunSettings) -> cache.Entry:
    """Each task has its own, since it holds whatever that task's tests put there."""
    project = prepared.project
    layers = [tree_digest(layer.digests) for layer in (project.source, project.laid, project.hidden)]
    name = key("tests", project.toolchain.identity, *layers)
    warm = gocache.for_lending(name)
    mark = warm.path / f"warm-{key(package, str('c_compiler' in settings.surroundings.needs))}"
    if not mark.exists():
        with cache.exclusive(f"warming-{name[:2]}"), cache.scratch() as folder:
            if not mark.exists():
                _warm_up(prepared, package, settings._replace(stops_at=()), _lent(warm, folder))
                gocache.take_back(folder / "gocache", warm.path)
                mark.touch()
    return warm


@contextmanager
def _go_cache(prepared: PreparedTask, package: str, settings: RunSettings) -> Iterator[Sequence[Mount]]:
    if not settings.surroundings.calls_go:
        yield ()
        return
    warm = _warm_cache(prepared, package, settings)
    with cache.scratch() as folder:
        yield _lent(warm, folder)


def run_package(build: CandidateBuild, package: str, settings: RunSettings) -> RunResults:
    project = build.prepared.project
    tests = shown(project, build.workspace, build.programs[package], settings.surroundings)
    if not settings.surroundings.changes_go_mod:
        module = project.go_mods.root_of(build.folder_of(package))
        settings = settings._replace(go_mod=posixpath.join(module, "go.mod"))
    settings = settings._replace(selected=settings.selected or build.targets.selected(package) or ())
    with _go_cache(build.prepared, package, settings) as mounts:
        run = run_tests(tests, settings._replace(go_cache=mounts))
    without_proc.require_unwanted(run, without_proc.BY_MODULE)
    return run
