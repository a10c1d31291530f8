"""Turn solved work into a locked task folder, whole or not at all."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import tomli_w

from riido.authoring import set_aside
from riido.authoring.building import refusals
from riido.authoring.building.release_choice import Failure, NoReleaseWorks, ReleaseChoice, failed_check
from riido.authoring.building.tags import Tags
from riido.authoring.prompts import conditions, drafting, prompt_file, required_api
from riido.authoring.solved import scope, solution
from riido.authoring.solved.solution import Solution
from riido.authoring.solved.split import SolvedWork
from riido.core import files, records
from riido.core.digests import key
from riido.core.errors import Refusal
from riido.golang.toolchain import at_hand, releases
from riido.task.definition import TASK_ID, Definition
from riido.task.loading import DEFINITION_FILE
from riido.task.lock import LOCK_FILE, Lock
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

    def releases(self) -> list[str]:
        """Those that a task may be locked with, newest first."""
        return [releases.release_name(self.go)] if self.go else at_hand.newest_first()

    def require_valid(self) -> None:
        """Refuse a bad choice once, before it can be recorded as each item's fault."""
        self.definition({"id": "any", "mutable": ["*.go"], "source": {"path": "source"}})
        releases.find(self.go)


class NamedTests(NamedTuple):
    """What a dataset's row says of its tests."""

    must_pass: Collection[str] = ()
    # The files that declare those.
    files: Collection[str] = ()
    # Those of its test command.
    tags: Collection[str] = ()


_NONE_NAMED = NamedTests()


def _require_valid_id(task_id: str) -> None:
    if not re.match(TASK_ID, task_id):
        remedy = "Choose an id of ASCII letters, digits, `.`, `_`, `+` and `-`."
        raise Refusal("invalid_id", f"{task_id!r} cannot be a task's id", remedy)


def _write_work(folder: Path, work: SolvedWork, definition: Definition) -> None:
    files.write_tree(folder, {"reference.patch": work.patch()})
    files.write_tree(folder / "contract", work.contract)
    work.contract_special.write_to(folder / "contract")
    if definition.source.path:
        files.write_tree(folder / definition.source.path, work.base)
        work.base_special.write_to(folder / definition.source.path)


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
    required = {name for tests in lock.required_tests.values() for name in tests}
    left_out = {test.name: test for test in set_aside.tests_of(lock)}
    for name in names:
        # A subtest whose name varies is required through its parent.
        top_level = name.partition("/")[0]
        test = left_out.get(name) or left_out.get(top_level)
        if test and test.reason not in ("skips_itself", "never_runs"):
            message = f"with the reference, {test.full_name} is set aside ({test.reason}): {test.output}"
            raise Refusal("reference_fails", message)
        if top_level in required:
            continue
        if test:
            raise Refusal("contract_not_run", f"{test.full_name} does not run ({test.reason}): {test.output}")
        for whole in set_aside.tests_of(lock):
            if whole.is_whole_package:
                message = f"the reference passes no test named {name}, and sets aside {whole.full_name}"
                raise Refusal("reference_fails", f"{message} ({whole.reason}): {whole.output}")
        raise Refusal("required_test_missing", f"the reference passes no test named {name}")


def _own_tests(parsed: Solution, must_pass: Collection[str]) -> set[str]:
    """The tests that the work adds or changes, and those that it has to pass."""
    found = {name.partition("/")[0] for name in must_pass}
    for file in parsed.contract:
        before = parsed.base.get(file.name, b"")
        for declared in file.outline.declarations:
            if file.source[declared.start : declared.end] not in before:
                found.add(declared.name)
    return found


@dataclass
class _Draft:
    """A task's folder that can be locked in several ways, one after another."""

    folder: Path
    work: SolvedWork
    # With every package that the work touches, whether Go builds it or not.
    definition: Definition
    # Without its conditions.
    prompt: str
    runs: int
    failing_tests: Literal["refuse", "exclude"]
    must_pass: Collection[str]
    compare_paths: bool

    def _built_packages(self, tags: Sequence[str], release: str) -> list[str] | None:
        touched = self.definition.packages
        if touched is None:
            return None
        asking = Tags(releases.find(release), self.work, race=self.definition.race)
        if found := asking.built_packages(touched, tags):
            return found
        raise Refusal("contract_not_run", f"on this machine, Go builds no file of {', '.join(touched)}")

    def _write(self, name: str, content: bytes) -> None:
        files.write_atomic(self.folder / name, content, replace=True, durable=False)

    def _define(self, tags: list[str], release: str) -> None:
        chosen = {"tags": tags or None, "packages": self._built_packages(tags, release)}
        definition = self.definition.model_copy(update=chosen)
        self._write(DEFINITION_FILE, tomli_w.dumps(definition.model_dump(), multiline_strings=True).encode())
        stand_ins = definition.source.stand_ins()
        base, solved = {**self.work.base, **stand_ins}, {**self.work.solved, **stand_ins}
        paragraph = prompt_file.paragraph_for(
            releases.find(release), definition, base, solved, self.work.contract
        )
        self._write("prompt.md", conditions.with_conditions(self.prompt, paragraph).encode())

    def lock(self, tags: list[str], release: str) -> Lock:
        self._define(tags, release)
        try:
            locked = locker.lock(
                self.folder,
                go=release,
                runs=self.runs,
                flaky_contract=self.failing_tests,
                compare_paths=self.compare_paths,
            )
        except Refusal as error:
            raise _naming_task(error, self.folder, self.definition.id) from error.__cause__
        (self.folder / LOCK_FILE).unlink()
        _require_passing(locked.lock, self.must_pass)
        return locked.lock

    def keep(self, tags: list[str], lock: Lock) -> None:
        self._define(tags, lock.recipe.toolchain)
        records.write(self.folder / LOCK_FILE, lock)


def make(
    folder: Path,
    work: SolvedWork,
    request: str,
    settings: TaskSettings,
    keys: Mapping[str, Any],
    *,
    failing_tests: Literal["refuse", "exclude"] = "exclude",
    named: NamedTests = _NONE_NAMED,
    is_one_of_many: bool = True,
    failing_anyway: set[tuple[str, str]] | None = None,
) -> Lock:
    """`keys` are those of task.toml. A source that is a `path` is filled with the work's base.

    The Go release is found here, and so are the tags unless `keys` has them. `ReleaseChoice` explains
    `failing_anyway`.
    If the reference fails a check, the refusal's `__cause__` is that `CheckFailed`.
    """
    _require_valid_id(keys["id"])
    files.require_utf8_names([*work.contract, *work.reference])
    toolchain = releases.find(settings.go)
    defaults = {"mutable": scope.mutable_patterns(work.reference, work.solved), "packages": work.packages()}
    definition = settings.definition({**defaults, **keys})
    parsed = solution.parse(toolchain, work.base, work.solved, work.contract)
    own_tests = _own_tests(parsed, named.must_pass)
    if failing_anyway is None:
        failing_anyway = set()
    choice = ReleaseChoice(work.solved | work.contract, own_tests, failing_anyway)
    if "tags" in keys:
        tag_choices = [definition.tags or []]
    else:
        tag_choices = Tags(toolchain, work, race=settings.race).choices(named.tags, named.files)
    with files.new_folder(folder) as place:
        _write_work(place, work, definition)
        draft = _Draft(
            place,
            work,
            definition,
            prompt=drafting.draft(request, required_api.find(parsed)),
            runs=settings.runs,
            failing_tests=failing_tests,
            must_pass=named.must_pass,
            compare_paths=not is_one_of_many or _is_sampled(definition.id),
        )
        failures: list[Failure] = []
        for tags in tag_choices:
            try:
                lock = choice.lock(settings.releases(), partial(draft.lock, tags))
            except NoReleaseWorks as failed:
                # The likeliest tags give the reason.
                failures = failures or failed.failures
            else:
                draft.keep(tags, lock)
                return lock
        raise refusals.explain(toolchain, work, failures) from failed_check(failures[0].refusal)
