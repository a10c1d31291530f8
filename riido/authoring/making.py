"""Turn solved work into a locked task folder, whole or not at all."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import tomli_w

from riido.authoring.prompts import conditions, drafting
from riido.authoring.prompts.required_api import needs
from riido.authoring.solved import solution, split
from riido.authoring.solved.split import Tree
from riido.core import files, records
from riido.core.digests import key
from riido.core.errors import Refusal
from riido.golang.modules import go_mod
from riido.golang.toolchain import releases
from riido.golang.toolchain.releases import Toolchain
from riido.patch import diffs
from riido.task.definition import Definition
from riido.task.lock import Lock
from riido.verify.locking import locker

_ONE_IN = 8


class Settings(NamedTuple):
    """What a person can choose for every task of one command."""

    partition: str = "development"
    timeout_seconds: float = 30
    race: bool = False
    runs: int = 3
    go: str | None = None

    def definition(self, **keys: Any) -> Definition:
        shared = {"partition": self.partition, "timeout_seconds": self.timeout_seconds, "race": self.race}
        return records.convert({"schema": "riido.task/1", **shared, **keys}, Definition, "the task")

    def check(self) -> None:
        """Refuse a bad choice once, before it can be recorded as each item's fault."""
        self.definition(id="any", mutable=["*.go"], source={"path": "source"})
        releases.find(self.go)


class Work(NamedTuple):
    """A module before a change, and the change, divided."""

    base: Tree
    contract: dict[str, bytes]
    reference: dict[str, bytes | None]

    @classmethod
    def between(cls, toolchain: Toolchain, before: Tree, after: Tree, tests: Collection[str] = ()) -> "Work":
        work = cls(before, *split.split(toolchain, before, after, tests))
        if not work.reference:
            message = "the change touches no Go source besides tests"
            raise Refusal(
                "no_source_change", message, "Name the solution with --commit, --patch or --solved."
            )
        if not work.contract:
            raise Refusal("no_test_change", "the change touches no test", "Add a test that fails without it.")
        return work

    @property
    def solved(self) -> dict[str, bytes]:
        return split.applied(self.base, self.reference)

    @property
    def packages(self) -> list[str]:
        found = split.touched_packages([*self.contract, *self.reference], self.solved | self.contract)
        if not found:
            raise Refusal("no_test_change", "the change touches no package that Go builds")
        return found


def _toml(definition: Definition) -> bytes:
    return tomli_w.dumps(definition.model_dump(), multiline_strings=True).encode()


def _require_utf8(names: Collection[str]) -> None:
    for name in names:
        if os.fsencode(name).decode(errors="replace") != name:
            raise Refusal("not_utf8", f"the file name {name!a} is not UTF-8", "Rename the file.")


def _is_sampled(task: str) -> bool:
    """Of many tasks, these are also built by the go command, as a check on riido's own build."""
    return int(key(task), 16) % _ONE_IN == 0


def make(
    folder: Path,
    work: Work,
    request: str,
    settings: Settings,
    keys: Mapping[str, Any],
    *,
    failing_tests: Literal["refuse", "exclude"] = "exclude",
    must_pass: Collection[str] = (),
    is_one_of_many: bool = True,
) -> Lock:
    """`keys` are those of task.toml. A source that is a `path` is filled with the work's base."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,199}", keys["id"]):
        remedy = "Choose an id of ASCII letters, digits, `.`, `_`, `+` and `-`."
        raise Refusal("invalid_id", f"{keys['id']!r} cannot be a task's id", remedy)
    _require_utf8([*work.contract, *work.reference])
    toolchain = releases.find(settings.go)
    scope = {"mutable": split.mutable_patterns(work.reference), "packages": work.packages}
    definition = settings.definition(**scope | dict(keys))
    parsed = solution.parse(toolchain, work.base, work.solved, work.contract)
    language = go_mod.read(toolchain, {**work.base, **definition.source.stand_ins()}["go.mod"]).language
    prompt = conditions.with_conditions(drafting.draft(request, needs(parsed)), definition, language)
    contents = {"task.toml": _toml(definition), "prompt.md": prompt.encode()}
    contents["reference.patch"] = diffs.diff(work.base, work.solved)
    contents |= {f"contract/{name}": content for name, content in work.contract.items()}
    if definition.source.path:
        contents |= {f"{definition.source.path}/{name}": content for name, content in work.base.items()}
    with files.new_folder(folder) as draft:
        files.write_tree(draft, contents)
        try:
            lock = locker.lock(
                draft,
                go=settings.go,
                runs=settings.runs,
                flaky_contract=failing_tests,
                compare_paths=not is_one_of_many or _is_sampled(definition.id),
            ).lock
        except Refusal as error:
            # The draft is gone by the time that anyone reads this.
            message = error.message.replace(str(draft.absolute()), definition.id).replace(
                str(draft), definition.id
            )
            raise Refusal(error.code, message, error.remedy) from error.__cause__
        _require_passing(lock, must_pass)
    return lock


def _require_passing(lock: Lock, names: Collection[str]) -> None:
    required = {name for tests in lock.required_tests.values() for name in tests}
    excluded = {name for tests in lock.excluded_tests.values() for name in tests}
    for name in names:
        if name in excluded or name.partition("/")[0] in excluded:
            raise Refusal("reference_fails", f"{name} fails or varies with the reference")
        # A subtest whose name varies is required through its parent.
        if name.partition("/")[0] not in required:
            raise Refusal("required_test_missing", f"the reference passes no test named {name}")
