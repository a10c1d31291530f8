"""A task as the folder that Harbor runs."""

import io
import re
import shlex
import tarfile
from collections.abc import Iterable
from pathlib import Path

import tomli_w
from pydantic import Field

from riido.authoring.solved import trees
from riido.authoring.solved.trees import Tree
from riido.core import files
from riido.core.records import Record
from riido.core.special_files import NONE, SpecialFiles
from riido.golang import layout
from riido.golang.build.settings import BuildSettings
from riido.golang.c_tools import CXX_COMPILERS
from riido.golang.modules import patterns
from riido.golang.modules.module_tree import ModuleTree, Root
from riido.golang.toolchain import releases
from riido.patch import apply
from riido.task import sources
from riido.task.loading import Task, load
from riido.verify.candidate import module_changes
from riido.verify.candidate.mutable import MutableFiles
from riido.verify.sealed.folders import withholding_errors_of
from riido.verify.testing.decision import top_of
from riido.verify.withholding import sealed_refusal

_AGENT_SECONDS, _BUILD_SECONDS = 1800, 600
_LEAST_MEMORY_MIB = 2048
# The characters that have a meaning in one of Go's regular expressions.
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_DOCKERFILE = """FROM golang:{version}
ENV GOTOOLCHAIN=local CGO_ENABLED={cgo}
# A login shell, such as an agent's terminal, drops the image's PATH.
RUN echo "export PATH=$(go env GOPATH)/bin:$(go env GOROOT)/bin:"'"$PATH"' >/etc/profile.d/go.sh
WORKDIR /app
ADD module.tar /app/
{steps}RUN git init -q && git add -Af && git -c user.name=riido -c user.email= commit -qm Source
"""
_CHECK_PROGRAMS = """# The tests need these. Install above this line any that the image lacks.
RUN for name in {names}; do command -v "$name" || {{ echo "$name is missing"; exit 1; }}; done
"""
_DOWNLOAD = """# Downloading in a copy leaves go.sum as it is.
ADD {archive} /tmp/copy/
RUN {commands} && rm -r /tmp/copy
"""


class HarborExport(Record):
    task: str
    # What riido's verifier enforces, and Harbor's test script does not.
    not_enforced: list[str]
    # Those of the machine that the tests need, and that the image must have.
    programs: list[str] = Field(default_factory=list)


class _Modules:
    """Where the go command has to run, and for which packages."""

    def __init__(self, task: Task, base: Tree, solved: Tree) -> None:
        toolchain = releases.find(task.lock.recipe.toolchain)
        self.base = ModuleTree.of(toolchain, base)
        self.solved = ModuleTree.of(toolchain, solved)
        self.tested = task.lock.build.modules or [""]
        self._uses_go_work = task.lock.build.workspace
        self.patterns = patterns.by_root(
            self.solved, self.tested, task.definition.packages, uses_go_work=self._uses_go_work
        )
        self.roots = list(self.patterns)

    def root_of(self, package: str) -> Root:
        """That of the tested module with the longest path that the package's starts with."""
        by_path = {self.solved.go_mod(folder).path: folder for folder in self.tested}
        holding = [path for path in by_path if f"{package}/".startswith(f"{path}/")]
        module = by_path[max(holding, key=len)] if holding else self.tested[0]
        return self.solved.root_of(module) if self._uses_go_work else Root(module)

    def files_with_language(self) -> list[str]:
        workspaces = [root.named("go.work") for root in self.roots if root.is_workspace]
        return [*(Root(module).named("go.mod") for module in self.tested), *workspaces]


def _archive(tree: Tree, special: SpecialFiles = NONE) -> bytes:
    """In an archive, no file of the module can be taken for one of Harbor's or Docker's own."""
    executables = set(special.executables)
    with io.BytesIO() as data:
        with tarfile.open(fileobj=data, mode="w") as archive:
            for name in sorted(tree):
                member = tarfile.TarInfo(name)
                member.size = len(tree[name])
                member.mode = 0o755 if name in executables else 0o644
                archive.addfile(member, io.BytesIO(tree[name]))
            for name, target in special.links.items():
                member = tarfile.TarInfo(name)
                member.type = tarfile.SYMTYPE
                member.linkname = target
                archive.addfile(member)
        return data.getvalue()


def name_pattern(names: Iterable[str]) -> str:
    """For `-run` and `-skip`, which match a name part by part. Either ignores the empty pattern."""
    patterns = []
    for name in names:
        parts = _SPECIAL.sub(r"\\\g<0>", name).split("/")
        patterns.append("/".join(f"^{part}$" for part in parts))
    return "|".join(patterns)


def _run_pattern(task: Task, required: Iterable[str]) -> str:
    """Each required test runs with all of its subtests."""
    if task.definition.run == "all":
        return ""
    return name_pattern(sorted(set(map(top_of, required))))


def _lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _cgo_enabled(task: Task) -> str:
    """The race detector needs cgo, and so do tests that build C themselves."""
    tests_need_it = any("c_compiler" in given.needs for given in task.lock.surroundings.values())
    return "1" if task.definition.race or task.lock.build.cgo or tests_need_it else "0"


def _programs(task: Task) -> list[str]:
    """The image's own C and C++ compilers serve, whichever the lock names."""
    found = set(task.lock.build.c_tools or ()) - set(CXX_COMPILERS.values())
    for given in task.lock.surroundings.values():
        found.update(given.programs)
    return sorted(found)


def _go_work(root: Root) -> str:
    """The value of GOWORK. With an empty one, the go command looks for the file."""
    return "" if root.is_workspace else "off"


def _open_module_files(task: Task, modules: _Modules) -> list[str]:
    mutable = MutableFiles(task.definition.mutable)
    names = {
        *modules.base.files,
        *modules.solved.files,
        *(Root(each).named("go.sum") for each in modules.tested),
    }
    return sorted(
        name for name in names if layout.is_module_file(name) and module_changes.is_open(mutable, name)
    )


def _wall_seconds(task: Task) -> float:
    return 3 * task.definition.timeout_seconds


def _go_flags(task: Task, modules: _Modules) -> list[str]:
    """Those of every go command."""
    flags = BuildSettings(tags=task.definition.tags or (), race=task.definition.race).flags
    has_old_vendor = modules.base.has_vendor(Root("")) and not modules.base.go_mod("").requirements
    if task.definition.source.go_mod and has_old_vendor:
        flags.append("-mod=vendor")
    return flags


def _settings(task: Task, modules: _Modules) -> str:
    """The variables that harbor_test.sh reads."""
    definition, lock = task.definition, task.lock
    is_raised = definition.language == "toolchain"
    arrays = {
        "programs": _programs(task),
        "open": _open_module_files(task, modules),
        "executables": lock.special_files.executables,
        "with_language": modules.files_with_language() if is_raised else [],
        "roots": [root.folder or "." for root in modules.roots],
        "go_work": [_go_work(root) for root in modules.roots],
        "packages": list(lock.required_tests),
        "root_of": [str(modules.roots.index(modules.root_of(package))) for package in lock.required_tests],
        "selected": [_run_pattern(task, names) for names in lock.required_tests.values()],
        "excluded": [name_pattern(lock.excluded_tests.get(package, ())) for package in lock.required_tests],
        "flags": _go_flags(task, modules),
    }
    lines = [
        f"export CGO_ENABLED={_cgo_enabled(task)}",
        f"format={definition.format}",
        f"language={lock.recipe.language}",
        f"timeout={_wall_seconds(task):g}s",
    ]
    lines += [f"{name}=({shlex.join(words)})" for name, words in arrays.items()]
    return _lines(lines)


def _environment(task: Task, modules: _Modules) -> dict[str, bytes]:
    """The Dockerfile, and the files from which it downloads what the source and the reference require."""
    steps = []
    contents: dict[str, bytes] = {}
    if programs := _programs(task):
        steps.append(_CHECK_PROGRAMS.format(names=shlex.join(programs)))
    for archive, tree in ("base.tar", modules.base), ("solved.tar", modules.solved):
        pinned: dict[str, bytes] = {}
        commands = []
        for root in modules.roots:
            if pins := tree.pins(root):
                pinned.update(pins.files)
                folder = shlex.quote(f"/tmp/copy/{root.folder}")
                commands.append(f"GOWORK={_go_work(root)} go -C {folder} mod download")
        if commands and _archive(pinned) not in contents.values():
            contents[f"environment/{archive}"] = _archive(pinned)
            steps.append(_DOWNLOAD.format(archive=archive, commands=" && ".join(commands)))
    version = task.lock.recipe.toolchain.removeprefix("go")
    dockerfile = _DOCKERFILE.format(version=version, cgo=_cgo_enabled(task), steps="".join(steps))
    return contents | {"environment/Dockerfile": dockerfile.encode()}


def _configuration(task: Task) -> str:
    definition = task.definition
    described = {"riido_task": task.id, "riido_lock": task.lock_digest, "partition": definition.partition}
    test_seconds = _wall_seconds(task) * len(task.lock.required_tests)
    return tomli_w.dumps(
        {
            "schema_version": "1.4",
            "metadata": definition.origin | described | {"logical_task_id": task.logical_id},
            "verifier": {"timeout_sec": float(_BUILD_SECONDS + test_seconds)},
            "agent": {"timeout_sec": float(_AGENT_SECONDS)},
            "environment": {"workdir": "/app", "memory_mb": max(definition.memory_mib, _LEAST_MEMORY_MIB)},
        }
    )


def _solve_script(deleted: Iterable[str]) -> str:
    steps = ["#!/bin/bash", "set -e", "cd /app", "tar --no-same-owner -xf /solution/solution.tar"]
    steps += [f"rm -- {shlex.quote(name)}" for name in deleted]
    return _lines(steps)


def _contents(task: Task) -> dict[str, bytes]:
    base = sources.base_tree(task)
    solved = apply.apply(base, task.reference)
    changed = trees.changed(base, solved)
    written = {name: solved[name] for name in changed if name in solved}
    deleted = [name for name in changed if name not in solved]
    modules = _Modules(task, base, solved)
    special = task.lock.special_files
    texts = {
        "task.toml": _configuration(task),
        "solution/solve.sh": _solve_script(deleted),
        "tests/settings.sh": _settings(task, modules),
        "tests/mutable.txt": _lines(task.definition.mutable),
    }
    for index, names in enumerate(task.lock.required_tests.values()):
        texts[f"tests/required/{index}.txt"] = _lines(names)
    for index, root in enumerate(modules.roots):
        texts[f"tests/patterns/{index}.txt"] = _lines(modules.patterns[root])
    module = _archive(base, special.of_source)
    contents = {
        **_environment(task, modules),
        "instruction.md": task.prompt,
        "environment/module.tar": module,
        "solution/solution.tar": _archive(written, special.only(written.__contains__)),
        "tests/module.tar": module,
        "tests/contract.tar": _archive(task.contract, special),
        "tests/test.sh": Path(__file__).with_name("harbor_test.sh").read_bytes(),
    }
    for name, text in texts.items():
        contents[name] = text.encode(errors="surrogateescape")
    return contents


def export(id_or_folder: str | Path, folder: Path, *, show_sealed: bool = False) -> HarborExport:
    files.require_new(folder)
    with withholding_errors_of(id_or_folder, show_sealed=show_sealed):
        task = load(id_or_folder)
    if task.definition.is_sealed and not show_sealed:
        product = "an export holds its prompt, contract and reference"
        remedy = "Pass --show-sealed to export it all the same, and keep the folder as private as the task."
        raise sealed_refusal(task.id, task.definition.partition, product, remedy)
    with files.new_folder(folder) as draft:
        files.write_tree(draft, _contents(task))
        for script in "solution/solve.sh", "tests/test.sh":
            (draft / script).chmod(0o755)
    not_enforced = ["guard"]
    if task.definition.shape:
        not_enforced.append("shape")
    if MutableFiles(task.definition.mutable).names_a_module_file:
        not_enforced.append("limits on go.mod")
    return HarborExport(task=task.id, not_enforced=not_enforced, programs=_programs(task))
