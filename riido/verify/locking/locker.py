"""Show that a task is sound, and write the lock that holds it still."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal

from riido.core import records
from riido.core.digests import tree_digest
from riido.core.errors import Refusal
from riido.core.progress import stage
from riido.golang.toolchain import releases
from riido.task import sources, special_files
from riido.task.licences import licence_digests
from riido.task.loading import Task, bind, read, read_lock
from riido.task.lock import LOCK_FILE, Digests, Lock
from riido.verify.candidate.scope import SortedChanges
from riido.verify.locking import build_needs, trial
from riido.verify.locking.examining import named_tests
from riido.verify.locking.preconditions import require_unnamed, require_utf8_names
from riido.verify.rules import CheckFailed, Ruling


def _remedy(ruling: Ruling, changed: Collection[str]) -> str:
    rule = ruling.rule
    if rule.check == "build" and rule.reason != "build_failed":
        return "Go's tools pass riido's limits here. Build less with `packages`."
    if rule.check == "build" and not any(each.file in changed for each in ruling.diagnostics):
        return "If the reference is not the cause, leave that package out with `packages`, or try another Go."
    return "Correct reference.patch, or the task's conditions."


def _reference_fails(ruling: Ruling, changes: SortedChanges | None) -> Refusal:
    lines = "".join(f"\n  {diagnostic}" for diagnostic in ruling.diagnostics[:5])
    if changes and changes.ignored:
        names = ", ".join(changes.ignored[:5])
        lines += f"\n  Its changes to these are ignored (tests belong in contract/): {names}"
    message = f"the reference is {ruling.rule.status} ({ruling.rule.reason}):{lines}"
    return Refusal("reference_fails", message, _remedy(ruling, changes.taken if changes else ()))


def _with_earlier_output(folder: Path, made: Lock) -> Lock:
    """What a test prints may hold times and addresses. Those alone must not make a new lock."""
    without_output = {"set_aside": {"__all__": {"__all__": {"output"}}}}
    with suppress(Refusal):
        earlier = read_lock(folder)
        if earlier.model_dump(exclude=without_output) == made.model_dump(exclude=without_output):
            return earlier
    return made


def lock(
    folder: str | Path,
    *,
    go: str | None = None,
    runs: int = 3,
    flaky_contract: Literal["refuse", "exclude"] = "refuse",
    compare_paths: bool = True,
) -> Task:
    """With `exclude`, contract tests that fail or vary are set aside as original ones are.

    With `compare_paths`, the go command builds the reference too, as a check on the fast path.
    """
    draft = read(folder)
    toolchain = releases.find(go)
    source = sources.source_tree(draft, toolchain.release)
    require_utf8_names(draft, source)
    special = special_files.find(draft, source)
    try_reference = trial.on_both_paths if compare_paths else trial.on_one_path
    changes = None
    try:
        stage("fetching modules and listing packages")
        prepared = build_needs.prepare(draft, toolchain, source, special)
        prepared = prepared.running(named_tests.selection(draft.definition))
        changes = prepared.reference
        tried = try_reference(prepared, runs, flaky_contract == "refuse")
    except CheckFailed as failure:
        raise _reference_fails(failure.ruling, changes) from failure
    recipe = build_needs.recipe_of(draft, source, prepared)
    digests = draft.own_digests()
    digests.update(source=tree_digest(source), recipe=records.digest(recipe))
    made = Lock(
        id=draft.id,
        digests=Digests(**digests, licences=licence_digests(source)),
        recipe=recipe,
        required_tests=tried.demands.required,
        must_fix=tried.fixes.must_fix,
        tried_first=tried.fixes.tried_first,
        excluded_tests=tried.demands.excluded,
        set_aside=tried.set_aside,
        surroundings=dict(tried.demands.surroundings),
        build=prepared.needs,
        special_files=special,
        protection=tried.protection,
        plain_because=tried.plain_because,
    )
    made = _with_earlier_output(draft.folder, made)
    require_unnamed(draft, made)
    records.write(draft.folder / LOCK_FILE, made, replace=True)
    return bind(draft, made)
