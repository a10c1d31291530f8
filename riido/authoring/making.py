"""Turn solved work into a locked task folder, whole or not at all."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import tomli_w

from riido.authoring.building import must_pass, refusals, whole_module
from riido.authoring.building.release_choice import Failure, NoReleaseWorks, ReleaseChoice, failed_check
from riido.authoring.building.tags import Tags
from riido.authoring.prompts import conditions, drafting, prompt_file, required_api
from riido.authoring.solved import solution
from riido.authoring.solved.solution import Solution
from riido.authoring.solved.split import SolvedWork
from riido.core import files, records
from riido.core.digests import key
from riido.core.errors import Refusal
from riido.core.progress import stage
from riido.golang.toolchain import at_hand, releases
from riido.task.definition import TASK_ID, Definition, TaskSource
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
    # The request is the whole prompt, byte for byte.
    as_published: bool = False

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

    # Each is `Name` or `import/path Name`.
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


def _changed_tests(parsed: Solution) -> set[str]:
    """The tests that the work adds or changes."""
    found = set()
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
    states_conditions: bool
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
        # A string of several lines would lose its carriage returns.
        is_multiline = "\r" not in (definition.source.patch or "")
        toml = tomli_w.dumps(definition.model_dump(), multiline_strings=is_multiline)
        self._write(DEFINITION_FILE, toml.encode())
        prompt = self._with_conditions(definition, release) if self.states_conditions else self.prompt
        self._write("prompt.md", prompt.encode())

    def _with_conditions(self, definition: Definition, release: str) -> str:
        stand_ins = definition.source.stand_ins()
        base, solved = {**self.work.base, **stand_ins}, {**self.work.solved, **stand_ins}
        paragraph = prompt_file.paragraph_for(
            releases.find(release), definition, base, solved, self.work.contract
        )
        return conditions.with_conditions(self.prompt, paragraph)

    def lock(self, tags: list[str], release: str) -> Lock:
        stage(f"preparing to lock with {release}")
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
        must_pass.require_passing(locked.lock, self.must_pass)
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
    if "packages" not in keys:
        keys = {**keys, "packages": work.packages()}
    if "mutable" not in keys:
        stand_ins = records.convert(keys["source"], TaskSource, "the task").stand_ins()
        mutable = whole_module.mutable(toolchain, work, keys["packages"], stand_ins)
        keys = {**keys, "mutable": mutable, "scope": "module"}
    definition = settings.definition(keys)
    if settings.as_published:
        prompt, own_tests = request, must_pass.functions(definition.required_tests or ())
    else:
        stage("drafting the prompt")
        parsed = solution.parse(toolchain, work.base, work.solved, work.contract)
        prompt = drafting.draft(request, required_api.find(parsed))
        own_tests = _changed_tests(parsed) | must_pass.functions(named.must_pass)
    if failing_anyway is None:
        failing_anyway = set()
    choice = ReleaseChoice(
        work.solved | work.contract, own_tests, failing_anyway, names_tests=bool(definition.required_tests)
    )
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
            prompt=prompt,
            states_conditions=not settings.as_published,
            runs=settings.runs,
            failing_tests=failing_tests,
            # A lock holds a task to its essential tests by itself.
            must_pass=() if definition.essential_tests else named.must_pass,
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
