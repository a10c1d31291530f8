"""Recognise a request by what it asks, whatever it is called.

Two tasks are one request if they share a name, the prompt's words, the contract's code or the
reference's change, or if their references are nearly the same. Code is compared without its
comments and, where enough remains to tell it apart, without its identifiers.
"""

import hashlib
import re
import struct
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Literal

from riido.core.digests import key
from riido.core.records import Record
from riido.golang.modules import go_mod
from riido.golang.toolchain import releases
from riido.task.definition import Definition
from riido.task.loading import Draft
from riido.task.sources import is_remote

Partition = Literal["development", "training", "selection", "calibration", "final"]

_TOKEN = re.compile(r'//.*|("(?:\\.|[^"\\\n])*"|`[^`\n]*`|\w+|\S)')
_KEPT_WORDS = frozenset(
    "break case chan const continue default defer else for func go if interface map range return "  # noqa: SIM905
    "select struct switch type var nil true false len append make error string int bool byte".split()
)
_TELLING_TOKENS, _SHINGLE = 60, 6
# MinHash: equal positions of two sketches estimate the share of shingles that the texts have in common.
_HASHES, _BAND, _NEARLY_ALL, _COMPARED_IN_A_BUCKET = 32, 4, 24, 8


class Request(Record):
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
    marks: tuple[str, ...] = ()
    sketch: str = ""


def _tokens(code: str) -> list[str]:
    return [token for token in _TOKEN.findall(code) if token]


def _nameless(tokens: Sequence[str]) -> list[str]:
    """Inside strings too, where a test's messages repeat the names that it calls."""
    names = {token for token in tokens if token.isidentifier()} - _KEPT_WORDS
    exported = {name for name in names if name[0].isupper()}

    def without_names(literal: str) -> str:
        return re.sub(r"\w+", lambda word: "_" if word[0] in exported else word[0], literal)

    return [
        "_" if token in names else without_names(token) if token[0] in '"`' else token for token in tokens
    ]


def _changed_lines(patch: bytes) -> str:
    lines = patch.decode(errors="replace").split("\n")
    return "\n".join(
        line[1:] for line in lines if line[:1] in ("+", "-") and line[:4] not in ("+++ ", "--- ")
    )


def _sketch(tokens: Sequence[str]) -> str:
    shingles = {" ".join(tokens[at : at + _SHINGLE]) for at in range(len(tokens) - _SHINGLE + 1)}
    layout = struct.Struct(f">{_HASHES}I")
    rows = (layout.unpack(hashlib.shake_128(shingle.encode()).digest(layout.size)) for shingle in shingles)
    return layout.pack(*map(min, zip(*rows, strict=True))).hex()


def prompt_marks(prompt: str) -> list[str]:
    # Signs count as words, or `a < b` and `a > b` would ask the same.
    words = re.findall(r"\w+|[-+<>=/%&|^]", prompt.casefold())
    return [f"prompt:{key(*words)[:32]}"] if words else []


def repository_name(name: str) -> str:
    """One spelling for a module path, its major versions, and its repository's address."""
    name = re.sub(r"^\w+://|[^/@]*@|(\.git|/v\d+)?/?$", "", name.lower()).replace(":", "/")
    return "/".join(name.split("/")[:3]) if name.startswith(("github.com/", "golang.org/x/")) else name


def describe(
    definition: Definition, prompt: bytes, contract: Mapping[str, bytes], reference: bytes, module: str = ""
) -> Request:
    address = definition.source.git or ""
    repository = repository_name(address if is_remote(address) else definition.source.module or module)
    sources = [data.decode(errors="replace") for name, data in contract.items() if name.endswith(".go")]
    data = sorted(key(data) for name, data in contract.items() if not name.endswith(".go"))
    tests = [token for source in sorted(map(_tokens, sources), key=_nameless) for token in source]
    change = _tokens(_changed_lines(reference))
    marks = prompt_marks(prompt.decode(errors="replace"))
    for kind, tokens, rest in ("contract", tests, data), ("reference", change, []):
        if tokens:
            telling = _nameless(tokens) if len(tokens) >= _TELLING_TOKENS else [repository, *tokens]
            marks.append(f"{kind}:{key(*telling, *rest)[:32]}")
    return Request(
        task=definition.id,
        logical_id=definition.logical_task_id or definition.id,
        previous_id=definition.previous_task_id,
        version=key(prompt, *(contract[name] for name in sorted(contract)))[:32],
        family=definition.family,
        repository=repository,
        domain=definition.origin.get("domain", "model_routing"),
        partition=definition.partition,
        group=definition.origin.get("group"),
        marks=tuple(marks),
        sketch=_sketch(_nameless(change)) if len(change) >= _TELLING_TOKENS else "",
    )


def _declared_module(task: Draft) -> str:
    """The path in go.mod. It is needed, and Go is asked, only if no address or module names the source."""
    source = task.definition.source
    text = source.stand_ins().get("go.mod") or (task.source_files or {}).get("go.mod")
    if not text or source.module or is_remote(source.git or ""):
        return ""
    return go_mod.read(releases.find(), text).path


def of_task(task: Draft) -> Request:
    return describe(task.definition, task.prompt, task.contract, task.reference, _declared_module(task))


class _Sets:
    """Union-find, in which the first of a set stands for it."""

    def __init__(self, size: int) -> None:
        self._above = list(range(size))
        self._first_with: dict[Hashable, int] = {}

    def leader(self, index: int) -> int:
        while (above := self._above[index]) != index:
            self._above[index], index = self._above[above], above
        return index

    def join(self, one: int, other: int) -> None:
        first, second = sorted((self.leader(one), self.leader(other)))
        self._above[second] = first

    def join_by(self, index: int, signs: Iterable[Hashable]) -> None:
        for sign in filter(None, signs):
            self.join(index, self._first_with.setdefault(sign, index))


def identify(requests: Sequence[Request], *, groups: bool = False) -> list[int]:
    """For each, the index of the first that is the same request or, with `groups`, in the same group."""
    sets = _Sets(len(requests))
    buckets: dict[Hashable, dict[int, Sequence[str]]] = {}
    for index, request in enumerate(requests):
        sets.join_by(index, (request.task, request.logical_id, request.previous_id, *request.marks))
        if groups and request.group:
            sets.join_by(index, [("group", request.group)])
        sketch = tuple(re.findall(".{8}", request.sketch))
        for at in range(0, len(sketch), _BAND):
            bucket = buckets.setdefault((at, sketch[at : at + _BAND]), {})
            for other, theirs in bucket.items():
                if sum(map(str.__eq__, sketch, theirs)) >= _NEARLY_ALL:
                    sets.join(index, other)
            if len(bucket) < _COMPARED_IN_A_BUCKET:
                bucket[index] = sketch
    return [sets.leader(index) for index in range(len(requests))]
