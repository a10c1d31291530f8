"""Turn solved work into a locked task folder, whole or not at all."""

import re
from collections.abc import Collection, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

import tomli_w

from riido.authoring.prompts import conditions, drafting, required_api
from riido.authoring.solved import scope, solution
from riido.authoring.solved.split import SolvedWork
from riido.core import files, records
from riido.core.digests import key
from riido.core.errors import Refusal
from riido.golang.modules import go_mod
from riido.golang.toolchain import releases
from riido.golang.toolchain.releases import Toolchain
from riido.patch import diffs
from riido.task.definition import TASK_ID, Definition
from riido.task.loading import DEFINITION_FILE
from riido.task.lock import Lock
from riido.verify.locking import locker

_SAMPLE_ONE_IN = 8


class TaskSettings(NamedTuple):
    """What a person can choose for every task of one command."""

    partition: str = "development"
    timeout_seconds: float = 30
    race: bool = False
    runs: int = 3
    go: str | None = None

    def definition(self, keys: Mapping[str, Any]) -> Definition:
        shared = {"partition": self.partition, "timeout_seconds": self.timeout_seconds, "race": self.race}
        return records.convert({"schema": "riido.task/1", **shared, **keys}, Definition, "the task")

    def require_valid(self) -> None:
        """Refuse a bad choice once, before it can be recorded as each item's fault."""
        self.definition({"id": "any", "mutable": ["*.go"], "source": {"path": "source"}})
        releases.find(self.go)


def _require_valid_id(task_id: str) -> None:
    if not re.match(TASK_ID, task_id):
        remedy = "Choose an id of ASCII letters, digits, `.`, `_`, `+` and `-`."
        raise Refusal("invalid_id", f"{task_id!r} cannot be a task's id", remedy)


def _prompt(toolchain: Toolchain, work: SolvedWork, request: str, definition: Definition) -> str:
    parsed = solution.parse(toolchain, work.base, work.solved, work.contract)
    base = {**work.base, **definition.source.stand_ins()}
    language = go_mod.read(toolchain, base["go.mod"]).language
    return conditions.with_conditions(
        drafting.draft(request, required_api.find(parsed)), definition, language
    )


def _contents(work: SolvedWork, definition: Definition, prompt: str) -> dict[str, bytes]:
    contents = {
        DEFINITION_FILE: tomli_w.dumps(definition.model_dump(), multiline_strings=True).encode(),
        "prompt.md": prompt.encode(),
        "reference.patch": diffs.diff(work.base, work.solved),
    }
    for name, content in work.contract.items():
        contents[f"contract/{name}"] = content
    if definition.source.path:
        for name, content in work.base.items():
            contents[f"{definition.source.path}/{name}"] = content
    return contents


def _is_sampled(task_id: str) -> bool:
    """Of many tasks, these are also built by the go command, as a check on riido's own build."""
    return int(key(task_id), 16) % _SAMPLE_ONE_IN == 0


def _naming_task(refusal: Refusal, draft: Path, task_id: str) -> Refusal:
    """The draft is gone by the time that anyone reads the message."""
    message = refusal.message
    for path in draft.absolute(), draft:
        message = message.replace(str(path), task_id)
    return Refusal(refusal.code, message, refusal.remedy)


def _require_passing(lock: Lock, names: Collection[str]) -> None:
    required = set(chain.from_iterable(lock.required_tests.values()))
    excluded = set(chain.from_iterable(lock.excluded_tests.values()))
    for name in names:
        # A subtest whose name varies is required through its parent.
        top_level = name.partition("/")[0]
        if name in excluded or top_level in excluded:
            raise Refusal("reference_fails", f"{name} fails or varies with the reference")
        if top_level not in required:
            raise Refusal("required_test_missing", f"the reference passes no test named {name}")


def make(
    folder: Path,
    work: SolvedWork,
    request: str,
    settings: TaskSettings,
    keys: Mapping[str, Any],
    *,
    failing_tests: Literal["refuse", "exclude"] = "exclude",
    must_pass: Collection[str] = (),
    is_one_of_many: bool = True,
) -> Lock:
    """`keys` are those of task.toml. A source that is a `path` is filled with the work's base.

    If the reference fails a check, the refusal's `__cause__` is that `CheckFailed`.
    """
    _require_valid_id(keys["id"])
    files.require_utf8_names([*work.contract, *work.reference])
    toolchain = releases.find(settings.go)
    defaults = {"mutable": scope.mutable_patterns(work.reference), "packages": work.packages()}
    definition = settings.definition({**defaults, **keys})
    contents = _contents(work, definition, _prompt(toolchain, work, request, definition))
    with files.new_folder(folder) as draft:
        files.write_tree(draft, contents)
        try:
            locked = locker.lock(
                draft,
                go=settings.go,
                runs=settings.runs,
                flaky_contract=failing_tests,
                compare_paths=not is_one_of_many or _is_sampled(definition.id),
            )
        except Refusal as error:
            raise _naming_task(error, draft, definition.id) from error.__cause__
        _require_passing(locked.lock, must_pass)
    return locked.lock
