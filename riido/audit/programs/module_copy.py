"""A scratch copy of the audited module, on which the go command runs: in the sandbox, and offline."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from riido.audit.formats.plan import AuditedModule
from riido.audit.programs.module import Tree
from riido.core import cache, files
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.text import excerpt
from riido.golang import command, gocache
from riido.golang.command import GoCommand
from riido.golang.modules import committed_workspace
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Mount

# The tools are short-lived, so collecting garbage pays only when memory runs short.
_ENVIRONMENT = {"GOGC": "off", "GOMEMLIMIT": "512MiB"}


def build_failed(said: str) -> Refusal:
    remedy = "Check each source's `package` and `function`, and that the module builds without cgo."
    return Refusal("build_failed", f"cannot build the sources: {said}", remedy)


class ModuleCopy:
    def __init__(self, toolchain: Toolchain, module: AuditedModule, tree: Tree, source: Path) -> None:
        go = GoCommand(toolchain, source, gocache.shared(toolchain), None, module.folder, _ENVIRONMENT)
        self.command = committed_workspace.set_up(go, tree, module.workspace)
        self._tree = tree

    def add(self, generated: Mapping[str, Sequence[str]]) -> None:
        """Add riido's own files, given by line. One that was added before is left as it is."""
        contents = {}
        for name, lines in generated.items():
            # One in another module of the workspace starts with `..`.
            in_tree = posixpath.normpath(freezing.name_in(self.command.folder, name))
            contents[in_tree] = "\n".join(lines).encode()
        if taken := contents.keys() & self._tree.keys():
            raise Refusal("reserved_name", f"the audit needs the name {min(taken)}", "Rename that file.")
        source = self.command.source
        new = {name: data for name, data in contents.items() if not (source / name).exists()}
        files.write_tree(source, new)

    def go(self, args: Sequence[str], *mounts: Mount) -> bytes:
        outcome = command.run(self.command.job(args, *mounts))
        if not outcome.succeeded:
            raise build_failed(excerpt(outcome.stderr) or outcome.ending)
        return outcome.stdout


@contextmanager
def copied_module(toolchain: Toolchain, module: AuditedModule, tree: Tree) -> Iterator[ModuleCopy]:
    with cache.scratch() as scratch:
        yield ModuleCopy(toolchain, module, tree, scratch / "source")
