"""Ask the go command about a workspace, and have it compile what no candidate can affect."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from riido.core import cache, records
from riido.core.digests import key
from riido.core.errors import Unavailable
from riido.core.process import find_program
from riido.core.text import excerpt
from riido.golang import command, faults, gocache
from riido.golang.build import plan
from riido.golang.build.overlay import overlay
from riido.golang.build.plan import Listed, Plan, Problem
from riido.golang.build.project import Project, Workspace
from riido.golang.build.store import Made, digest_of
from riido.golang.command import SOURCE, GoCommand
from riido.sandbox import Mount, Outcome

_MOST_COMPLAINT = 1 << 16


def c_compiler() -> str:
    if compiler := find_program("gcc") or find_program("cc") or find_program("clang"):
        return compiler
    raise Unavailable("no_c_compiler", "tasks with `race = true` need a C compiler", "Install gcc.")


def go_command(project: Project, workspace: Workspace, *, cgo: bool | None = None) -> GoCommand:
    """The go command for a workspace, with the driver and the contract laid over what it reads."""
    driver = overlay(project.toolchain)
    replaced = {path: f"/riido/{index}.go" for index, path in enumerate(driver)}
    given = {replaced[path]: content for path, content in driver.items()}
    replaced |= {f"{SOURCE}/{name}": f"/hidden/{name}" for name in project.hidden}
    replaced |= {f"{SOURCE}/{name}": f"/rewritten/{name}" for name in workspace.rewritten}
    given["/riido/overlay.json"] = records.compact({"Replace": replaced})
    mounts = [Mount(project.hidden.folder, "/hidden")]
    if workspace.rewritten:
        mounts.append(Mount(workspace.rewritten_folder, "/rewritten"))
    if cgo is None:
        cgo = project.race
    env = {"CGO_ENABLED": "1" if cgo else "0"}
    if project.race:
        compiler = c_compiler()
        env |= {"CC": compiler, "PATH": os.path.dirname(compiler)}
    return GoCommand(
        project.toolchain,
        workspace.tree,
        gocache.shared(project.toolchain),
        project.modules,
        env=env,
        mounts=mounts,
        files=given,
        host_programs=project.race,
    )


def run_go(project: Project, go: GoCommand, verb: str, args: Sequence[str], *mounts: Mount) -> Outcome:
    # Debug information is never linked, but the linker would still have to load it.
    flags = ["-overlay=/riido/overlay.json", "-gcflags=all=-dwarf=false"]
    if project.race:
        flags.append("-race")
    return command.run(go.job([verb, *flags, *args], *mounts))


def complaints(outcome: Outcome) -> list[Problem]:
    """What a failed build said, as the tools themselves would say it."""
    said = excerpt(outcome.stderr, _MOST_COMPLAINT)
    # The go command heads each package's lines, and names a file by the place that it was read from.
    said = re.sub(r"(?m)^# .*\n|^(?:\.|/hidden|/rewritten|\.\./hidden|\.\./rewritten)/", "", said)
    return plan.problems_in(said)


def list_packages(project: Project, go: GoCommand) -> list[Listed] | str:
    """List the packages, their tests and all that they import, or return the go command's complaint."""
    fields = ",".join(Listed.__struct_encode_fields__)
    args = ["-e", "-deps", "-test", "-pgo=off", f"-json={fields}", "--", *project.patterns]
    outcome = run_go(project, go, "list", args)
    if not outcome.succeeded:
        return excerpt(outcome.stderr)
    packages = msgspec.json.Decoder(Listed).decode_lines(outcome.stdout)
    # With -e, the go command reports a failure and still exits with 0.
    if any(package.error for package in packages):
        faults.require_sound_machine(command.LIMITS, host_programs=project.race)
    return packages


def export(project: Project, go: GoCommand, packages: Sequence[str]) -> dict[str, Path] | list[Problem]:
    """Have the go command compile packages, and return their places in its cache, or its complaints."""
    args = ["-export", "-pgo=off", "-f={{.ImportPath}} {{.Export}}", "--", *packages]
    outcome = run_go(project, go, "list", args)
    if not outcome.succeeded:
        return complaints(outcome)
    exported = {}
    for line in outcome.stdout.decode().splitlines():
        package, _, place = line.partition(" ")
        if not place:
            return [Problem("", 0, f"{package} cannot be imported")]
        exported[package] = go.cached(place)
    return exported


def external_archives(
    project: Project, workspace: Workspace, packages: Sequence[str]
) -> dict[str, Made] | list[Problem]:
    """The compiled form of packages from outside the module, kept out of reach of Go's own trimming."""

    def kept() -> dict[str, Made]:
        return {name: made for name in packages if (made := project.library.get(key(name)))}

    if len(found := kept()) == len(packages):
        return found
    # Two processes that both found the cache empty would each compile all of the library.
    with cache.exclusive("export"):
        found = kept()
        missing = [name for name in packages if name not in found]
        if not missing:
            return found
        go = go_command(project, workspace)
        exported = export(project, go, missing)
        if isinstance(exported, list):
            return exported
        for name, file in exported.items():
            gocache.require_sound(file)
            found[name] = project.library.put(key(name), Made(str(file), digest_of(file)))
    return found


def _new_plan(project: Project, workspace: Workspace) -> Plan:
    go = go_command(project, workspace)
    packages = list_packages(project, go)
    if isinstance(packages, str):
        return plan.failed(plan.problems_in(packages))
    names = {*project.visible, *workspace.changes}
    return plan.derive(packages, lambda path: go.cached(path).read_text("utf-8"), names)


def plan_of(project: Project, workspace: Workspace, headers: object) -> Plan:
    """Return the go command's answer, reused while `headers`, all that it depends on, are the same."""
    name = key("plan", records.compact(headers))
    if known := project.recall(name, Plan):
        return known
    made = _new_plan(project, workspace)
    if not made.problems:
        project.remember(name, made)
    return made
