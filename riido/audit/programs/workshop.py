"""Run the go command on a module with riido's files laid over it: in the sandbox, and offline."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from riido.audit.programs.module import Tree
from riido.core import cache, files
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.text import excerpt
from riido.golang import command, gocache
from riido.golang.command import GoCommand
from riido.golang.modules import downloads
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Mount

# The tools are short-lived, so collecting garbage pays only when memory runs short.
_ENVIRONMENT = {"GOGC": "off", "GOMEMLIMIT": "512MiB"}


def build_failed(said: str) -> Refusal:
    remedy = "Check each source's `package` and `function`, and that the module builds without cgo."
    return Refusal("build_failed", f"cannot build the sources: {said}", remedy)


class Workshop:
    def __init__(self, toolchain: Toolchain, folder: str, tree: Tree, scratch: Path) -> None:
        self.toolchain, self.scratch, self._folder = toolchain, scratch, folder
        modules = downloads.dependencies(toolchain, tree, folder)
        self.command = GoCommand(
            toolchain, scratch / "source", gocache.shared(toolchain), modules, folder, _ENVIRONMENT
        )
        self._tree = tree
        files.write_tree(scratch / "source", tree)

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
        if out:
            job = self.command.job(args, Mount(out, "/out", "rw"), env={"GOTMPDIR": "/out"})
        else:
            job = self.command.job(args)
        outcome = command.run(job)
        if not outcome.succeeded:
            lines = (line for line in outcome.stderr.split(b"\n") if not line.startswith(b"WORK="))
            raise build_failed(excerpt(b"\n".join(lines)) or outcome.ending)
        return outcome.stdout


@contextmanager
def opened(toolchain: Toolchain, folder: str, tree: Tree) -> Iterator[Workshop]:
    with cache.scratch() as scratch:
        yield Workshop(toolchain, folder, tree, scratch)
