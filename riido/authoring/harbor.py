"""A task as the folder that Harbor runs."""

import io
import re
import shlex
import tarfile
from collections.abc import Iterable
from pathlib import Path

import tomli_w

from riido.authoring.solved import trees
from riido.authoring.solved.trees import Tree
from riido.core import files
from riido.core.records import Record
from riido.patch import apply
from riido.task import sources
from riido.task.loading import Task, load

_AGENT_SECONDS, _BUILD_SECONDS = 1800, 600
_LEAST_MEMORY_MIB = 2048
# The characters that have a meaning in one of Go's regular expressions.
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_DOCKERFILE = """FROM golang:{version}
ENV GOTOOLCHAIN=local CGO_ENABLED={cgo}
WORKDIR /app
ADD module.tar /app/
# Downloading in a copy leaves go.sum as it is.
RUN cp -r /app /tmp/copy && go -C /tmp/copy mod download && rm -r /tmp/copy
RUN git init -q && git add -Af && git -c user.name=riido -c user.email= commit -qm Source
"""


class HarborExport(Record):
    task: str
    # What riido's verifier enforces, and Harbor's test script does not.
    not_enforced: list[str]


def _archive(tree: Tree) -> bytes:
    """In an archive, no file of the module can be taken for one of Harbor's or Docker's own."""
    with io.BytesIO() as data:
        with tarfile.open(fileobj=data, mode="w") as archive:
            for name in sorted(tree):
                member = tarfile.TarInfo(name)
                member.size = len(tree[name])
                archive.addfile(member, io.BytesIO(tree[name]))
        return data.getvalue()


def skip_pattern(names: Iterable[str]) -> str:
    """For `go test -skip`, which matches a name part by part. The empty pattern skips nothing."""
    patterns = []
    for name in names:
        parts = _SPECIAL.sub(r"\\\g<0>", name).split("/")
        patterns.append("/".join(f"^{part}$" for part in parts))
    return "|".join(patterns)


def _lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _cgo_enabled(task: Task) -> str:
    """The race detector needs cgo."""
    return "1" if task.definition.race else "0"


def _wall_seconds(task: Task) -> float:
    return 3 * task.definition.timeout_seconds


def _settings(task: Task) -> str:
    """The variables that harbor_test.sh reads."""
    definition, lock = task.definition, task.lock
    language = lock.recipe.language if definition.language == "toolchain" else ""
    flags = [f"-timeout={_wall_seconds(task):g}s"]
    if definition.race:
        flags.append("-race")
    arrays = {
        "patterns": definition.packages or ["./..."],
        "packages": list(lock.required_tests),
        "excluded": [skip_pattern(lock.excluded_tests.get(package, ())) for package in lock.required_tests],
        "flags": flags,
    }
    lines = [
        f"export CGO_ENABLED={_cgo_enabled(task)}",
        f"format={definition.format}",
        f"language={language}",
    ]
    lines += [f"{name}=({shlex.join(words)})" for name, words in arrays.items()]
    return _lines(lines)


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
    version = task.lock.recipe.toolchain.removeprefix("go")
    texts = {
        "task.toml": _configuration(task),
        "environment/Dockerfile": _DOCKERFILE.format(version=version, cgo=_cgo_enabled(task)),
        "solution/solve.sh": _solve_script(deleted),
        "tests/settings.sh": _settings(task),
        "tests/mutable.txt": _lines(task.definition.mutable),
    }
    for index, names in enumerate(task.lock.required_tests.values()):
        texts[f"tests/required/{index}.txt"] = _lines(names)
    module = _archive(base)
    contents = {
        "instruction.md": task.prompt,
        "environment/module.tar": module,
        "solution/solution.tar": _archive(written),
        "tests/module.tar": module,
        "tests/contract.tar": _archive(task.contract),
        "tests/test.sh": Path(__file__).with_name("harbor_test.sh").read_bytes(),
    }
    for name, text in texts.items():
        contents[name] = text.encode(errors="surrogateescape")
    return contents


def export(id_or_folder: str | Path, folder: Path) -> HarborExport:
    files.require_new(folder)
    task = load(id_or_folder)
    with files.new_folder(folder) as draft:
        files.write_tree(draft, _contents(task))
        for script in "solution/solve.sh", "tests/test.sh":
            (draft / script).chmod(0o755)
    not_enforced = ["guard"]
    if task.definition.shape:
        not_enforced.append("shape")
    return HarborExport(task=task.id, not_enforced=not_enforced)
