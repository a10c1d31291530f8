"""Run the go command on a build's inputs: in the sandbox, and offline."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from riido.builds.inputs import BuildInputs
from riido.builds.record import BuildRecord, Executable
from riido.builds.variations import varied, varied_processors
from riido.core import cache, files
from riido.core.digests import sha256_file
from riido.core.errors import Refusal
from riido.core.progress import Progress, no_progress
from riido.core.records import circumstance
from riido.core.system import threads
from riido.core.text import excerpt
from riido.golang import command, gocache
from riido.golang.command import GoCommand
from riido.golang.gocache import BuildCache
from riido.golang.modules import committed_workspace
from riido.sandbox import Mount

_OUTPUT = "/out"
# Go fills every processor while it compiles, but links on one.
_TARGETS_AT_ONCE = 4
# For `go list`: the import path of each package that becomes an executable.
_COMMANDS = '{{if and (eq .Name "main") .GoFiles}}{{.ImportPath}}{{end}}'
# A recipe's flags and targets reach the command line, so a bad argument is the recipe's fault too.
_REFUSALS = (command.BAD_SOURCE, command.BAD_ARGUMENT)


class BuildOutput(NamedTuple):
    record: BuildRecord
    # Holds each executable at its `path`, for as long as its builder is open.
    folder: Path


def build_info(listing: str) -> dict[str, list[str]]:
    """Split what `go version -m FOLDER` prints into each executable's lines, by its path."""
    found: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in filter(str.strip, listing.split("\n")):
        if line.startswith("\t"):
            lines.append(line.strip("\t").replace("\t", " "))
        else:
            path, _, release = line.rpartition(": ")
            lines = [f"go {release}"]
            found[path] = lines
    return found


class GoBuilder:
    """Builds one set of inputs, as often as it is asked to."""

    def __init__(self, inputs: BuildInputs, scratch: Path, progress: Progress) -> None:
        self.inputs = inputs
        self._progress = progress
        self._scratch = scratch
        # Verdicts rest on the shared cache, so a recipe that could write to it has a cache of its own.
        if inputs.recipe.is_plain:
            build_cache = gocache.shared(inputs.toolchain)
        else:
            build_cache = gocache.named(inputs.key)
        recipe = inputs.recipe
        go = GoCommand(
            inputs.toolchain, scratch / "source", build_cache, None, recipe.folder, recipe.variables
        )
        self._go = committed_workspace.set_up(go, inputs.tree, inputs.workspace)

    def _compile(self, target: str, folder: Path, go: GoCommand, variations: Sequence[str]) -> None:
        recipe = self.inputs.recipe
        system, _, architecture = target.partition("-")
        # Given a folder, Go names the executables itself, and refuses a package that is no command.
        args = ["build", *recipe.arguments, "-o", f"{_OUTPUT}/", recipe.package]
        output = Mount(files.make_folder(folder / target), _OUTPUT, "rw")
        env = {"GOOS": system, "GOARCH": architecture}
        job = go.job(args, output, env=env)
        with varied_processors(variations, recipe.platforms.index(target)):
            outcome = command.run(varied(job, variations), refusals=_REFUSALS)
        if not outcome.succeeded:
            said = excerpt(outcome.stderr) or outcome.ending
            message = f"cannot build {recipe.package} for {target}: {said}"
            raise Refusal("build_failed", message, "Correct the source or the recipe, and commit it.")
        if "..." in recipe.package:
            self._require_each_command(output.source, env)

    def _require_each_command(self, folder: Path, env: Mapping[str, str]) -> None:
        """Go writes commands of one name over each other, in any order, and says nothing."""
        recipe = self.inputs.recipe
        job = self._go.job(["list", *recipe.arguments, "-f", _COMMANDS, recipe.package], env=env)
        commands = command.must_run(job, "list the commands").stdout.decode(errors="replace").split()
        if len(commands) > len(os.listdir(folder)):
            message = f"two commands of {recipe.package} have the same name: {excerpt(', '.join(commands))}"
            raise Refusal("build_failed", message, "Give each of the two a recipe of its own.")

    def _compile_all(self, folder: Path, go: GoCommand, variations: Sequence[str]) -> None:
        recipe = self.inputs.recipe
        label = f"building {recipe.id}"
        if variations:
            label += f" with {len(variations)} variations"
        work = partial(self._compile, folder=folder, go=go, variations=variations)
        with self._progress(label, len(recipe.platforms)) as advance:
            for _ in threads.as_completed(work, recipe.platforms, _TARGETS_AT_ONCE):
                advance()

    def _describe(self, folder: Path) -> list[Executable]:
        paths = sorted(path for path, entry in files.walk(folder) if entry.is_file(follow_symlinks=False))
        for path in paths:
            (folder / path).chmod(0o755)
        job = self._go.job(["version", "-m", _OUTPUT], Mount(folder, _OUTPUT))
        info = build_info(command.must_run(job, "read build information").stdout.decode(errors="replace"))
        found = []
        for path in paths:
            target, _, name = path.partition("/")
            executable = Executable(
                target=target,
                name=name,
                sha256=sha256_file(folder / path),
                size=(folder / path).stat().st_size,
                build_info=info.get(f"{_OUTPUT}/{path}", []),
            )
            found.append(executable)
        if missing := set(self.inputs.recipe.platforms) - {executable.target for executable in found}:
            message = f"{self.inputs.recipe.package} gave no executable for {min(missing)}"
            raise Refusal("build_failed", message, "Name a main package that builds for each target.")
        return found

    def build(self, variations: Sequence[str] = ()) -> BuildOutput:
        started = time.time()
        inputs, recipe = self.inputs, self.inputs.recipe
        place = self._scratch / os.urandom(8).hex()
        folder = files.make_folder(place / "executables")
        go = self._go
        if "empty cache" in variations:
            go = go._replace(build_cache=BuildCache(files.make_folder(place / "gocache")))
        self._compile_all(folder, go, variations)
        files.remove_tree(place / "gocache")
        record = BuildRecord(
            recipe=recipe,
            recipe_file=inputs.recipe_file,
            source=inputs.source,
            toolchain=inputs.toolchain_record,
            command=["go", "build", *recipe.arguments, recipe.package],
            environment=dict(go.env),
            executables=self._describe(folder),
            circumstance=circumstance.since(started),
        )
        return BuildOutput(record, folder)

    def damaged_modules(self) -> str | None:
        """Go checks a dependency against go.sum when it downloads it, and not when it builds from it."""
        said = command.run(self._go.job(["mod", "verify"])).stderr
        if self._go.modules is None or b"has been modified" not in said:
            return None
        return f"{excerpt(said)}; delete {self._go.modules.path}"


@contextmanager
def opened(inputs: BuildInputs, progress: Progress = no_progress) -> Iterator[GoBuilder]:
    with cache.scratch() as scratch:
        yield GoBuilder(inputs, scratch, progress)
