"""Run the go command on a workspace, with riido's driver and the hidden files laid over what it reads."""

import os
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from riido.core import records
from riido.core.digests import key, tree_digest
from riido.core.text import excerpt
from riido.golang import c_tools, command, faults, gocache
from riido.golang.build import listing
from riido.golang.build.listing import ListedPackage
from riido.golang.build.problems import BuildProblem, problems_in
from riido.golang.build.project import Project
from riido.golang.build.storage.workspaces import Workspace
from riido.golang.command import GOCACHE, SOURCE, GoCommand
from riido.golang.testing.overlay import overlay
from riido.sandbox import Mount, Outcome

# A list is short-lived, so collecting garbage pays only when memory runs short.
_RARE_COLLECTION = {"GOGC": "off", "GOMEMLIMIT": "1GiB"}
_MOST_COMPLAINT = 1 << 16
# The go command heads each package's lines. A C compiler heads each function's, and quotes the source.
_NO_COMPLAINT = r"(?m)^(?:# .*|\S+: In function .*| +\d* \|.*)(?:\n|$)"
# The go command names a file from its own working folder.
_NAMED_FILE = r"(?m)^[^\s:]+(?=:\d)"


class CgoOutput(NamedTuple):
    """The Go files that cgo wrote for a package, or the complaints."""

    texts: list[bytes]
    problems: list[BuildProblem]


def _overlay_files(project: Project, workspace: Workspace, secret: str) -> dict[str, bytes]:
    """The driver's files, and the list that tells the go command where to read each replaced file."""
    files, replaced = {}, {}
    for number, (path, content) in enumerate(overlay(project.toolchain).items()):
        place = f"/riido/{number}.go"
        files[place] = content
        replaced[path] = place
    for name in project.hidden:
        replaced[f"{SOURCE}/{name}"] = f"{secret}/hidden/{name}"
    for name in workspace.rewritten:
        replaced[f"{SOURCE}/{name}"] = f"{secret}/rewritten/{name}"
    # The go command would follow a link to the file that lies below the replaced one.
    for link in project.special.links:
        if place := replaced.get(f"{SOURCE}/{project.real_name(link)}", ""):
            replaced[f"{SOURCE}/{link}"] = place
    files[f"{secret}/overlay.json"] = records.compact({"Replace": replaced})
    return files


def _includable_digest(project: Project, workspace: Workspace) -> str:
    """Of what C or assembly may include. Go's cache looks only at a package's own folder."""
    digests = {**project.source.digests, **project.laid.digests}
    digests |= {name: "deleted" if data is None else key(data) for name, data in workspace.changes.items()}
    includable = {name: digest for name, digest in digests.items() if not name.endswith(".go")}
    return tree_digest(includable).removeprefix("blake3:")


class WorkspaceCommand:
    def __init__(
        self, project: Project, workspace: Workspace, root: int, including: Collection[str] = ()
    ) -> None:
        """`root` is the number of one of the project's roots. `including` are packages with C or assembly."""
        settings = project.settings
        place = project.roots[root]
        self._patterns = project.patterns[place]
        self._modules = project.modules
        self._has_swept = False
        # C can include any file that it can name, so the hidden ones are where no candidate can guess.
        self._secret = secret = f"/riido-{os.urandom(16).hex()}"
        # Debug information is never linked, but the linker would still have to load it.
        self._flags = [f"-overlay={secret}/overlay.json", "-gcflags=all=-dwarf=false", *settings.flags]
        if including:
            # -D is for relative imports, which a module cannot have. It changes only the key in Go's cache.
            flags = f"-dwarf=false -D={_includable_digest(project, workspace)}"
            self._flags += [f"-gcflags={package}={flags}" for package in sorted(including)]
        env = project.go_settings(root)
        if settings.uses_c:
            env |= c_tools.variables(settings.c_compiler, settings.c_tools)
        mounts = [Mount(project.hidden.folder, f"{secret}/hidden"), *project.compiler_mounts()]
        if workspace.rewritten:
            mounts.append(Mount(workspace.rewritten_folder, f"{secret}/rewritten"))
        if place.is_workspace:
            mounts.append(command.writable_sums(workspace.tree, place.named("go.work.sum"), workspace.out))
        self._go = GoCommand(
            project.toolchain,
            workspace.tree,
            gocache.shared(project.toolchain, sweeps=False),
            folder=place.folder,
            env=env,
            mounts=mounts,
            files=_overlay_files(project, workspace, secret),
            host_programs=settings.uses_c,
        )

    def _run(
        self,
        verb: str,
        args: Sequence[str],
        *mounts: Mount,
        env: Mapping[str, str] = {},
        modules: Collection[str] = (),
    ) -> Outcome:
        """The go command sees these modules, besides those that the project's plans need."""
        seen = self._modules.mounts(self._modules.needed.union(modules))
        return command.run(self._go.job([verb, *self._flags, *args], *seen, *mounts, env=env))

    def _compile(self, verb: str, args: Sequence[str], *mounts: Mount) -> Outcome:
        """What is compiled from a damaged file would pass for the truth."""
        if not self._has_swept:
            gocache.sweep(self._go.build_cache.path)
            self._has_swept = True
        return self._run(verb, args, *mounts)

    def _name_in_source(self, named: re.Match[str]) -> str:
        """A file from outside the source keeps its whole path."""
        path = posixpath.normpath(posixpath.join(self._go.root, named[0]))
        return re.sub(rf"^(?:{SOURCE}|{self._secret}/\w+)/", "", path)

    def _as_tools_say(self, complaint: str) -> str:
        placed = re.sub(_NAMED_FILE, self._name_in_source, re.sub(_NO_COMPLAINT, "", complaint))
        return re.sub(rf"[./]*{self._secret}/\w+/", "", placed)

    def _complaints(self, outcome: Outcome) -> list[BuildProblem]:
        return problems_in(self._as_tools_say(excerpt(outcome.stderr, _MOST_COMPLAINT)))

    def _list(self, env: Mapping[str, str]) -> list[ListedPackage] | str:
        """Only the go command knows which modules it needs, so it is shown more until it misses none."""
        args = ["-e", "-deps", "-test", "-pgo=off", listing.JSON_FLAG, "--", *self._patterns]
        shown = self._modules.at_hand()
        while True:
            outcome = self._run("list", args, env={**_RARE_COLLECTION, **env}, modules=shown)
            if not outcome.succeeded:
                return self._as_tools_say(excerpt(outcome.stderr))
            packages = records.parse(command.as_json_array(outcome.stdout), list[ListedPackage])
            needed = self._modules.providing(package.import_path for package in packages)
            self._modules.needed.update(needed)
            if shown.issuperset(needed):
                return packages
            shown.update(needed)

    def list_packages(self, *, cgo: bool | None = None) -> list[ListedPackage] | str:
        """List the packages, their tests and all that they import, or return the go command's complaint.

        `cgo` takes the place of the project's own setting. A list needs no C compiler.
        """
        env = {} if cgo is None else {"CGO_ENABLED": "1" if cgo else "0"}
        packages = self._list(env)
        # With -e, the go command reports a failure and still exits with 0.
        has_failed = isinstance(packages, str) or any(package.error for package in packages)
        # Of Go's cache, a list reads only the indexes of folders. It fails on one that it cannot parse.
        if has_failed and gocache.forget_damaged(self._go.build_cache.path):
            packages = self._list(env)
        if isinstance(packages, str):
            return packages
        if has_failed:
            faults.require_sound_machine(command.LIMITS, host_programs=self._go.host_programs)
        for package in packages:
            for error in filter(None, (package.error, *package.deps_errors)):
                error.pos = self._as_tools_say(error.pos)
                error.err = self._as_tools_say(error.err)
        return packages

    def read_generated(self, path: str) -> str:
        """The source of a test's main package, which `list_packages` left in Go's build cache."""
        return self._go.cached(path).read_text("utf-8")

    def export(self, packages: Sequence[str]) -> dict[str, Path] | list[BuildProblem]:
        """Compile packages, and return their places in Go's build cache, or the complaints."""
        if not packages:
            return {}
        outcome = self._compile(
            "list", ["-export", "-pgo=off", "-f={{.ImportPath}} {{.Export}}", "--", *packages]
        )
        if not outcome.succeeded:
            return self._complaints(outcome)
        exported = {}
        for line in outcome.stdout.decode().splitlines():
            package, _, place = line.partition(" ")
            if not place:
                return [BuildProblem("", 0, f"{package} cannot be imported")]
            exported[package] = self._go.cached(place)
        return exported

    def cgo_output(self, package: str) -> CgoOutput:
        """With -export the C is compiled once, for this and for the packages that import it."""
        each_file = '-f={{join .CompiledGoFiles "\\n"}}'
        outcome = self._compile("list", ["-export", "-compiled", "-pgo=off", each_file, "--", package])
        if not outcome.succeeded:
            return CgoOutput([], self._complaints(outcome))
        places = [place for place in outcome.stdout.decode().splitlines() if place.startswith(f"{GOCACHE}/")]
        return CgoOutput([self._go.cached(place).read_bytes() for place in places], [])

    def build_tests(self, packages: Sequence[str], folder: Path) -> list[BuildProblem]:
        """Write the packages' test binaries to a folder. Returns the complaints, if that fails."""
        args = ["-c", "-vet=off", "-ldflags=-s -w", "-o", "/out/", *packages]
        outcome = self._compile("test", args, Mount(folder, "/out", "rw"))
        return [] if outcome.succeeded else self._complaints(outcome)
