"""Describe a task by what it asks, whatever it is called. `counts.identity` compares the descriptions."""

import re
from collections.abc import Mapping

from riido.core.digests import key
from riido.core.records import Record
from riido.experiments.plan import fingerprints
from riido.golang.modules import go_mod
from riido.golang.toolchain import releases
from riido.task.definition import Definition, Partition, is_sealed
from riido.task.loading import Draft
from riido.task.sources import is_remote

_NO_PART_OF_A_NAME = re.compile(
    r"""
      ^\w+://               # A scheme.
    | [^/@]*@               # A user.
    | (\.git|/v\d+)?/?$     # An ending, or a major version.
    """,
    re.VERBOSE,
)


class TaskRequest(Record):
    """One version of a request."""

    task: str
    logical_id: str
    previous_id: str | None = None
    # Of the prompt and the contract together. Absent for a task that only a history file names.
    version: str | None = None
    family: str = ""
    repository: str = ""
    domain: str = "model_routing"
    partition: Partition = "development"
    # Shared by parent and sibling tasks.
    group: str | None = None
    # See `fingerprints`.
    marks: tuple[str, ...] = ()
    sketch: str = ""

    @property
    def is_sealed(self) -> bool:
        return is_sealed(self.partition)

    def is_final_in(self, domain: str) -> bool:
        return self.partition == "final" and self.domain == domain


def repository_name(name: str) -> str:
    """One spelling for a module path, its major versions, and its repository's address."""
    name = _NO_PART_OF_A_NAME.sub("", name.lower()).replace(":", "/")
    if name.startswith(("github.com/", "golang.org/x/")):
        # On these hosts, anything after the third element is a folder.
        return "/".join(name.split("/")[:3])
    return name


def _repository(definition: Definition, module: str) -> str:
    source = definition.source
    if source.git and is_remote(source.git):
        return repository_name(source.git)
    return repository_name(source.module or module)


def describe(
    definition: Definition, prompt: bytes, contract: Mapping[str, bytes], reference: bytes, module: str = ""
) -> TaskRequest:
    """`module` stands for the repository where the definition names none."""
    repository = _repository(definition, module)
    tests = fingerprints.source_tokens(data for name, data in contract.items() if name.endswith(".go"))
    test_data = sorted(key(data) for name, data in contract.items() if not name.endswith(".go"))
    change = fingerprints.change_tokens(reference)
    marks = fingerprints.prompt_marks(prompt.decode(errors="replace"))
    if tests:
        marks.append(fingerprints.code_mark("contract", tests, repository, test_data))
    if change:
        marks.append(fingerprints.code_mark("reference", change, repository))
    contract_in_order = [contract[name] for name in sorted(contract)]
    return TaskRequest(
        task=definition.id,
        logical_id=definition.logical_task_id or definition.id,
        previous_id=definition.previous_task_id,
        version=key(prompt, *contract_in_order)[:32],
        family=definition.family,
        repository=repository,
        domain=definition.origin.get("domain", "model_routing"),
        partition=definition.partition,
        group=definition.origin.get("group"),
        marks=tuple(marks),
        sketch=fingerprints.sketch(change),
    )


def _declared_module(task: Draft) -> str:
    """The path in go.mod. It is needed, and Go is asked, only if no address or module names the source."""
    source = task.definition.source
    text = source.stand_ins().get("go.mod") or (task.source_files or {}).get("go.mod")
    if not text or source.module or is_remote(source.git or ""):
        return ""
    return go_mod.read(releases.find(), text).path


def of_task(task: Draft) -> TaskRequest:
    return describe(task.definition, task.prompt, task.contract, task.reference, _declared_module(task))
