"""Find whether a task's packages are built differently with cgo, and by which programs."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

from riido.core.system.threads import in_order, processors
from riido.golang import c_tools
from riido.golang.build.listing import ListedPackage
from riido.golang.build.plan import path_of
from riido.golang.build.project import Project
from riido.golang.build.storage.workspaces import Workspace
from riido.golang.build.workspace_command import WorkspaceCommand
from riido.task.build_needs import BuildNeeds
from riido.verify.candidate_build import open_build
from riido.verify.prepared_task import PreparedTask

_SIGNS_OF_CGO = re.compile(rb'["`]C["`]|\bcgo\b')


def _may_use_cgo(prepared: PreparedTask) -> bool:
    """Only spares some runs of the go command, which has the last word."""
    project = prepared.project
    if project.has_dependencies or project.special.links:
        return True
    for layer in project.source, project.hidden, prepared.reference.taken:
        for name in layer:
            if name.endswith((".swig", ".swigcxx")):
                return True
            if name.endswith(".go") and _SIGNS_OF_CGO.search(layer[name] or b""):
                return True
    return False


def _listing(project: Project, workspace: Workspace, root: int, cgo: bool) -> dict[str, ListedPackage]:
    """The packages outside Go's library. If there is no list, the build will say why."""
    listed = WorkspaceCommand(project, workspace, root).list_packages(cgo=cgo)
    if isinstance(listed, str):
        return {}
    return {each.import_path: each for each in listed if not (each.standard or each.is_test_main)}


def _differing(
    with_cgo: Mapping[str, ListedPackage], without: Mapping[str, ListedPackage]
) -> Iterator[ListedPackage]:
    for name, package in {**without, **with_cgo}.items():
        if name in with_cgo and name in without:
            other = without[name]
            differs = (package.go_files, package.s_files) != (other.go_files, other.s_files)
        else:
            # A dependency comes or goes with the package that imports it.
            differs = not package.dep_only
        if differs or package.uses_cgo:
            yield package


def _differing_in(project: Project, workspace: Workspace) -> Iterator[ListedPackage]:
    # The race detector has cgo on in any case.
    choices = [True] if project.race else [True, False]
    for root in range(len(project.roots)):
        listings = list(in_order(partial(_listing, project, workspace, root), choices, processors()))
        yield from _differing(listings[0], listings[-1])


def _programs_for(package: ListedPackage, compiler: str) -> Iterator[str]:
    if package.cxx_files or package.swig_cxx_files:
        yield c_tools.CXX_COMPILERS[compiler]
    if package.f_files:
        yield "gfortran"
    if package.cgo_pkg_config:
        yield "pkg-config"
    if package.swig_files or package.swig_cxx_files:
        yield "swig"


def with_cgo_if_needed(prepared: PreparedTask) -> BuildNeeds:
    """The task's needs, with cgo if it makes a difference to the base or the reference."""
    if not _may_use_cgo(prepared):
        return prepared.needs
    project = prepared.project
    with open_build(prepared, prepared.reference.taken, 1) as reference:
        packages = list(_differing_in(project, reference.workspace))
        lists_as_base = not reference.headers
    if not lists_as_base:
        with project.workspace({}) as base:
            packages += _differing_in(project, base)
    if not packages:
        return prepared.needs
    compiler = c_tools.compiler_name()
    programs = {program for package in packages for program in _programs_for(package, compiler)}
    found = {
        "cgo": sorted({path_of(package.import_path) for package in packages}),
        "c_compiler": compiler,
        "c_tools": sorted(programs) or None,
    }
    return prepared.needs.model_copy(update=found)
