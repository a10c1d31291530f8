"""A task as the folder that Harbor runs."""

import io
import re
import shlex
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import tomli_w

from riido.authoring.solved import split
from riido.authoring.solved.split import Tree
from riido.core import files
from riido.patch import apply
from riido.task import sources
from riido.task.loading import Task, load

_AGENT_SECONDS, _BUILD_SECONDS = 1800, 600
_DOCKERFILE = """FROM golang:{version}
ENV GOTOOLCHAIN=local CGO_ENABLED={cgo}
WORKDIR /app
ADD module.tar /app/
# Downloading in a copy leaves go.sum as it is.
RUN cp -r /app /tmp/copy && go -C /tmp/copy mod download && rm -r /tmp/copy
RUN git init -q && git add -Af && git -c user.name=riido -c user.email= commit -qm Source
"""


class Exported(NamedTuple):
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
    quoted = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name) for name in names)
    return "|".join(f"^{name.replace('/', '$/^')}$" for name in quoted)


def _settings(task: Task) -> str:
    definition, lock = task.definition, task.lock
    arrays = {
        "patterns": definition.packages or ["./..."],
        "packages": [*lock.required_tests],
        "excluded": [skip_pattern(lock.excluded_tests.get(package, ())) for package in lock.required_tests],
        "flags": [f"-timeout={3 * definition.timeout_seconds:g}s", *["-race"] * definition.race],
    }
    lines = [f"export CGO_ENABLED={int(definition.race)}", f"format={definition.format}"]
    lines.append(f"language={lock.recipe.language if definition.language == 'toolchain' else ''}")
    return "\n".join([*lines, *(f"{name}=({shlex.join(words)})" for name, words in arrays.items()), ""])


def _configuration(task: Task) -> str:
    definition = task.definition
    described = {"riido_task": task.id, "riido_lock": task.lock_digest, "partition": definition.partition}
    test_seconds = 3 * definition.timeout_seconds * len(task.lock.required_tests)
    return tomli_w.dumps(
        {
            "schema_version": "1.4",
            "metadata": definition.origin | described | {"logical_task_id": task.logical_id},
            "verifier": {"timeout_sec": float(_BUILD_SECONDS + test_seconds)},
            "agent": {"timeout_sec": float(_AGENT_SECONDS)},
            "environment": {"workdir": "/app", "memory_mb": max(definition.memory_mib, 2048)},
        }
    )


def _contents(task: Task) -> dict[str, bytes]:
    base = sources.base_tree(task)
    solved = apply.apply(base, task.reference)
    changed, module = split.changed(base, solved), _archive(base)
    steps = ["#!/bin/bash", "set -e", "cd /app", "tar --no-same-owner -xf /solution/solution.tar"]
    steps += [f"rm -- {shlex.quote(name)}" for name in changed if name not in solved]
    version = task.lock.recipe.toolchain.removeprefix("go")
    texts = {
        "task.toml": _configuration(task),
        "environment/Dockerfile": _DOCKERFILE.format(version=version, cgo=int(task.definition.race)),
        "solution/solve.sh": "\n".join([*steps, ""]),
        "tests/settings.sh": _settings(task),
        "tests/mutable.txt": "\n".join([*task.definition.mutable, ""]),
    }
    for index, names in enumerate(task.lock.required_tests.values()):
        texts[f"tests/required/{index}.txt"] = "".join(f"{name}\n" for name in names)
    return {name: text.encode(errors="surrogateescape") for name, text in texts.items()} | {
        "instruction.md": task.prompt,
        "environment/module.tar": module,
        "solution/solution.tar": _archive({name: solved[name] for name in changed if name in solved}),
        "tests/module.tar": module,
        "tests/contract.tar": _archive(task.contract),
        "tests/test.sh": Path(__file__).with_name("harbor_test.sh").read_bytes(),
    }


def export(id_or_folder: str | Path, folder: Path) -> Exported:
    files.require_new(folder)
    task = load(id_or_folder)
    with files.new_folder(folder) as draft:
        files.write_tree(draft, _contents(task))
        for script in "solution/solve.sh", "tests/test.sh":
            (draft / script).chmod(0o755)
    return Exported(task.id, ["guard", *["shape"] * bool(task.definition.shape)])
