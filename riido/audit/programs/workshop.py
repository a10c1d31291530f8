"""Run the go command on a module with riido's files laid over it: in the sandbox, and offline."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from riido import sandbox
from riido.audit.programs.module import Tree
from riido.core import cache, files
from riido.core.errors import Refusal, Unavailable
from riido.core.git import freezing
from riido.core.text import excerpt
from riido.golang import command
from riido.golang.modules import downloads
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Mount

_MACHINE_FAULTS = (b"no space left on device", b"signal: killed", b"cannot allocate memory")


def build_failed(said: str) -> Refusal:
    remedy = "Check each source's `package` and `function`, and that the module builds without cgo."
    return Refusal("build_failed", f"cannot build the sources: {said}", remedy)


class Workshop:
    def __init__(self, toolchain: Toolchain, folder: str, tree: Tree, scratch: Path) -> None:
        self.toolchain, self.scratch, self._folder = toolchain, scratch, folder
        self.gocache = command.build_cache(toolchain)
        self._modules = downloads.dependencies(toolchain, tree, folder)
        self._tree = tree
        files.write_tree(scratch / "source", tree)

    @property
    def root(self) -> str:
        """The module's folder in the sandbox."""
        return f"{command.SOURCE}/{self._folder}".rstrip("/")

    def lay(self, generated: Mapping[str, Sequence[str]]) -> None:
        laid = {
            freezing.name_in(self._folder, name): "\n".join(text).encode() for name, text in generated.items()
        }
        if taken := laid.keys() & self._tree.keys():
            raise Refusal("reserved_name", f"the audit needs the name {min(taken)}", "Rename that file.")
        new = {name: data for name, data in laid.items() if not (self.scratch / "source" / name).exists()}
        files.write_tree(self.scratch / "source", new)

    def go(self, *args: str, out: Path | None = None) -> bytes:
        """With `out`, that folder is seen as /out, and holds the go command's work."""
        job = command.go_job(
            self.toolchain,
            args,
            source=self.scratch / "source",
            gocache=self.gocache.path,
            modules=self._modules.path,
            mounts=[Mount(out, "/out", "rw")] if out else [],
            # The tools are short-lived, so collecting garbage pays only when memory runs short.
            env={"GOGC": "off", "GOMEMLIMIT": "512MiB", "GOTMPDIR": "/out" if out else "/tmp"},
        )
        outcome = sandbox.run(job._replace(cwd=self.root))
        if outcome.succeeded:
            return outcome.stdout
        lines = (line for line in outcome.stderr.split(b"\n") if not line.startswith(b"WORK="))
        said = excerpt(b"\n".join(lines)) or outcome.ending
        if outcome.exit_code != 1 or any(fault in outcome.stderr for fault in _MACHINE_FAULTS):
            remedy = "Check the machine's memory and disk, and try again."
            raise Unavailable("tool_failed", f"the go command ended early: {said}", remedy)
        raise build_failed(said)


@contextmanager
def opened(toolchain: Toolchain, folder: str, tree: Tree) -> Iterator[Workshop]:
    with cache.scratch() as scratch:
        yield Workshop(toolchain, folder, tree, scratch)
