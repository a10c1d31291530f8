"""Ask the go command about a workspace, and have it compile what no candidate can affect."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from riido import sandbox
from riido.core import cache, records
from riido.core.digests import key, sha256_file
from riido.core.errors import Unavailable
from riido.core.process import find_program
from riido.core.text import excerpt
from riido.golang import command
from riido.golang.build import plan
from riido.golang.build.overlay import overlay
from riido.golang.build.plan import Listed, Plan, Problem
from riido.golang.build.project import Project, Workspace
from riido.golang.build.store import Made, digest_of
from riido.golang.command import GOCACHE, SOURCE
from riido.sandbox import Mount, Outcome
from riido.sandbox.job import KILLED

_MOST_COMPLAINT = 1 << 16


def c_compiler() -> str:
    if compiler := find_program("gcc") or find_program("cc") or find_program("clang"):
        return compiler
    raise Unavailable("no_c_compiler", "tasks with `race = true` need a C compiler", "Install gcc.")


def run_go(
    project: Project,
    workspace: Workspace,
    verb: str,
    args: Sequence[str],
    *,
    cgo: bool | None = None,
    mounts: Sequence[Mount] = (),
) -> Outcome:
    """Run the go command on a workspace, with the driver and the contract laid over what it reads."""
    driver = overlay(project.toolchain)
    replaced = {path: f"/riido/{index}.go" for index, path in enumerate(driver)}
    given = {replaced[path]: content for path, content in driver.items()}
    replaced |= {f"{SOURCE}/{name}": f"/hidden/{name}" for name in project.hidden}
    replaced |= {f"{SOURCE}/{name}": f"/rewritten/{name}" for name in workspace.rewritten}
    given["/riido/overlay.json"] = records.compact({"Replace": replaced})
    mounts = [*mounts, Mount(project.hidden.folder, "/hidden")]
    if workspace.rewritten:
        mounts.append(Mount(workspace.rewritten_folder, "/rewritten"))
    env = {"CGO_ENABLED": str(int(project.race if cgo is None else cgo))}
    # Debug information is never linked, but the linker would still have to load it.
    flags = ["-overlay=/riido/overlay.json", "-gcflags=all=-dwarf=false"]
    if project.race:
        compiler = c_compiler()
        env |= {"CC": compiler, "PATH": os.path.dirname(compiler)}
        flags.append("-race")
    gocache = command.build_cache(project.toolchain)
    job = command.go_job(
        project.toolchain,
        [verb, *flags, *args],
        source=workspace.tree,
        gocache=gocache.path,
        modules=project.modules.path,
        mounts=mounts,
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


def complaints(outcome: Outcome) -> list[Problem]:
    """What a failed build said, as the tools themselves would say it."""
    said = excerpt(outcome.stderr, _MOST_COMPLAINT)
    # The go command heads each package's lines, and names a file by the place that it was read from.
    said = re.sub(r"(?m)^# .*\n|^(?:\.|/hidden|/rewritten|\.\./hidden|\.\./rewritten)/", "", said)
    return plan.problems_in(said)


def list_packages(project: Project, workspace: Workspace, *, cgo: bool | None = None) -> list[Listed] | str:
    """List the packages, their tests and all that they import, or return the go command's complaint."""
    fields = ",".join(Listed.__struct_encode_fields__)
    args = ["-e", "-deps", "-test", "-pgo=off", f"-json={fields}", "--", *project.patterns]
    outcome = run_go(project, workspace, "list", args, cgo=cgo)
    if not outcome.succeeded:
        return excerpt(outcome.stderr)
    return msgspec.json.Decoder(Listed).decode_lines(outcome.stdout)


def _outside(gocache: cache.Entry, path: str) -> Path:
    return Path(f"{gocache.path}{path.removeprefix(GOCACHE)}")


def export(
    project: Project, workspace: Workspace, packages: Sequence[str]
) -> dict[str, Path] | list[Problem]:
    """Have the go command compile packages, and return their places in its cache, or its complaints."""
    gocache = command.build_cache(project.toolchain)
    args = ["-export", "-pgo=off", "-f={{.ImportPath}} {{.Export}}", "--", *packages]
    outcome = run_go(project, workspace, "list", args)
    if not outcome.succeeded:
        return complaints(outcome)
    exported = {}
    for line in outcome.stdout.decode().splitlines():
        package, _, place = line.partition(" ")
        if not place:
            return [Problem("", 0, f"{package} cannot be imported")]
        exported[package] = _outside(gocache, place)
    return exported


def _require_sound(file: Path) -> None:
    """Go names a file by its SHA-256, and does not check it. Once kept, damage would pass for the truth."""
    if sha256_file(file) != f"sha256:{file.name.removesuffix('-d')}":
        file.unlink()
        raise Unavailable("cache_damaged", f"{file} was damaged, and has been removed", "Try again.")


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
        exported = export(project, workspace, missing) if missing else {}
        if isinstance(exported, list):
            return exported
        for name, file in exported.items():
            _require_sound(file)
            found[name] = project.library.put(key(name), Made(str(file), digest_of(file)))
    return found


def _new_plan(project: Project, workspace: Workspace) -> Plan:
    gocache = command.build_cache(project.toolchain)
    packages = list_packages(project, workspace)
    if isinstance(packages, str):
        return plan.failed(plan.problems_in(packages))
    names = {*project.visible, *workspace.changes}
    return plan.derive(packages, lambda path: _outside(gocache, path).read_text("utf-8"), names)


def plan_of(project: Project, workspace: Workspace, headers: object) -> Plan:
    """Return the go command's answer, reused while `headers`, all that it depends on, are the same."""
    name = key("plan", records.compact(headers))
    if known := project.recall(name, Plan):
        return known
    made = _new_plan(project, workspace)
    if not made.problems:
        project.remember(name, made)
    return made
