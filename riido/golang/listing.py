"""Ask the go command about a workspace, and have it compile what no candidate can affect."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from riido import sandbox
from riido.core import cache, files, records
from riido.core.digests import key, tree_digest
from riido.core.errors import Unavailable
from riido.core.process import find_program
from riido.core.text import excerpt
from riido.golang import command, plan, testmain
from riido.golang.command import GOCACHE, SOURCE
from riido.golang.plan import Listed, Plan
from riido.golang.project import Project, Workspace, archive_name
from riido.sandbox import Mount, Outcome
from riido.sandbox.job import KILLED


def c_compiler() -> str:
    if compiler := find_program("gcc") or find_program("cc") or find_program("clang"):
        return compiler
    raise Unavailable("no_c_compiler", "tasks with `race = true` need a C compiler", "Install gcc.")


def _go_list(
    project: Project, workspace: Workspace, gocache: Path, args: Sequence[str], *, cgo: bool
) -> Outcome:
    driver = testmain.overlay(project.toolchain)
    replaced = {path: f"/riido/{index}.go" for index, path in enumerate(driver)}
    given = {replaced[path]: content for path, content in driver.items()}
    replaced |= {f"{SOURCE}/{name}": f"/hidden/{name}" for name in project.hidden}
    given["/riido/overlay.json"] = records.compact({"Replace": replaced})
    env = {"CGO_ENABLED": str(int(cgo))}
    if project.race:
        compiler = c_compiler()
        env |= {"CC": compiler, "PATH": os.path.dirname(compiler)}
    job = command.go_job(
        project.toolchain,
        ["list", "-overlay=/riido/overlay.json", *["-race"] * project.race, *args],
        source=workspace.tree,
        gocache=gocache,
        modules=project.modules.path,
        mounts=[Mount(project.hidden.folder, "/hidden")],
        env=env,
    )
    outcome = sandbox.run(job._replace(files=given, host_programs=project.race))
    if outcome.exit_code not in (0, 1):
        said = excerpt(outcome.stderr) or outcome.ending
        code = "tool_killed" if outcome.ending == "killed" or outcome.exit_code in KILLED else "tool_failed"
        raise Unavailable(code, f"the go command ended early: {said}", "Try again.")
    if outcome.exit_code or b'"Error":' in outcome.stdout:
        project.toolbox.require_space()
    return outcome


def list_packages(project: Project, workspace: Workspace, gocache: Path, *, cgo: bool) -> list[Listed] | str:
    """List the packages, their tests and all that they import, or return the go command's complaint."""
    fields = ",".join(Listed.__struct_encode_fields__)
    args = ["-e", "-deps", "-test", f"-json={fields}", "--", *project.patterns]
    outcome = _go_list(project, workspace, gocache, args, cgo=cgo)
    if not outcome.succeeded:
        return excerpt(outcome.stderr)
    return msgspec.json.Decoder(Listed).decode_lines(outcome.stdout)


def _export(
    project: Project, workspace: Workspace, gocache: Path, packages: Sequence[str]
) -> list[plan.Problem]:
    """Link each package's compiled form into the project, out of reach of Go's own trimming."""
    needed = [name for name in packages if not os.path.exists(f"{project.path}/{archive_name(name)}")]
    if not needed:
        return []
    # Projects with the same requirements share them, so a new one seldom has to ask the go command.
    driver = tree_digest(testmain.overlay(project.toolchain))
    alike = key("archives", project.toolchain.identity, driver, str(project.race), project.modules.path.name)
    shared = cache.entry("tasks", alike, lambda folder: files.make_folder(folder / "archives"))
    missing = [name for name in needed if not os.path.exists(f"{shared.path}/{archive_name(name)}")]
    if missing and (problems := _compile_into(shared.path, project, workspace, gocache, missing)):
        return problems
    for name in map(archive_name, needed):
        with suppress(FileExistsError):
            os.link(f"{shared.path}/{name}", f"{project.path}/{name}")
    return []


def _compile_into(
    folder: Path, project: Project, workspace: Workspace, gocache: Path, missing: Sequence[str]
) -> list[plan.Problem]:
    # Debug information is never linked, but the linker would still have to load it.
    args = ["-export", "-gcflags=all=-dwarf=false", "-f={{.ImportPath}} {{.Export}}", "--", *missing]
    # Two processes that both found the cache empty would each compile all of the library.
    with cache.exclusive("export"):
        outcome = _go_list(project, workspace, gocache, args, cgo=project.race)
    if not outcome.succeeded:
        said = excerpt(outcome.stderr)
        if "signal: " in said or (project.race and "# runtime/" in said):
            raise Unavailable("tool_failed", f"could not compile Go's library: {said}", "Run `riido doctor`.")
        return plan.problems_in(said)
    for line in outcome.stdout.decode().splitlines():
        package, _, exported = line.partition(" ")
        if not exported:
            return [plan.Problem("", 0, f"{package} cannot be imported")]
        with suppress(FileExistsError):
            os.link(f"{gocache}{exported.removeprefix(GOCACHE)}", folder / archive_name(package))
    return []


def make_plan(project: Project, workspace: Workspace, stored: Path) -> Plan:
    """Ask for a plan, and store it if it is one that builds."""
    held = command.build_cache(project.toolchain)
    packages = list_packages(project, workspace, held.path, cgo=project.race)
    if isinstance(packages, str):
        return plan.failed(plan.problems_in(packages))

    def read_generated(path: str) -> str:
        return Path(f"{held.path}{path.removeprefix(GOCACHE)}").read_text("utf-8")

    made = plan.derive(packages, read_generated, project.visible, project.hidden)
    if problems := made.problems or _export(project, workspace, held.path, made.external):
        return plan.failed(problems)
    files.write_atomic(stored, records.compact(made), replace=True)
    return made
