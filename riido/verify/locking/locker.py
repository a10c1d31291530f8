"""Show that a task is sound, and write the lock that holds it still."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from riido.core import records
from riido.core.digests import tree_digest
from riido.core.errors import Refusal
from riido.core.system.threads import in_background, processors
from riido.golang.toolchain import releases
from riido.task import sources, special_files
from riido.task.licences import licence_digests
from riido.task.loading import Task, bind, read
from riido.task.lock import LOCK_FILE, Digests, Lock, Protection
from riido.verify.candidate_build import CandidateBuild, open_build
from riido.verify.locking import build_needs, protection
from riido.verify.locking.agreement import Disagreement, require_agreement
from riido.verify.locking.preconditions import (
    require_unnamed,
    require_utf8_names,
)
from riido.verify.locking.required_tests import required_of, stable_tests_of
from riido.verify.locking.untouched_source import require_source_fails
from riido.verify.pipeline import check_changes, check_source
from riido.verify.prepared_task import PreparedTask
from riido.verify.rules import CheckFailed, Ruling
from riido.verify.testing.suite import Demands


def _reference_fails(ruling: Ruling, ignored: list[str]) -> Refusal:
    lines = "".join(f"\n  {diagnostic}" for diagnostic in ruling.diagnostics[:5])
    if ignored:
        names = ", ".join(ignored[:5])
        lines += f"\n  Its changes to these are ignored (tests belong in contract/): {names}"
    message = f"the reference is {ruling.rule.status} ({ruling.rule.reason}):{lines}"
    return Refusal("reference_fails", message, "Correct reference.patch, or the task's conditions.")


def _build_both(reference: CandidateBuild) -> None:
    """What is built from the untouched source is kept, so a spare processor can build it now."""

    def check_reference() -> None:
        check_source(reference, None)
        reference.compile()

    def build_untouched() -> None:
        with suppress(CheckFailed), open_build(reference.prepared, {}, 1) as build:
            build.compile()

    if processors() == 1:
        check_reference()
        return
    with in_background(build_untouched):
        check_reference()


def _try_reference(
    prepared: PreparedTask, runs: int, spares_contract: bool, *, compares_paths: bool
) -> tuple[Demands, Protection]:
    check_changes(prepared.reference)
    supports = protection.Supports(prepared)
    with open_build(supports.least, prepared.reference.taken, processors()) as build:
        _build_both(build)
        stable = stable_tests_of(build, runs, spares_contract)
        required = required_of(stable, prepared.definition.required_tests)
        if not required:
            message = f"the reference of {prepared.definition.id} passes no test"
            raise Refusal("required_test_missing", message, "Add a _test.go file to contract/.")
        excluded = {package: found.excluded for package, found in stable.items() if found.excluded}
        demands = Demands(required, excluded)
        require_source_fails(supports.least, demands, runs)
        if compares_paths:
            require_agreement(build, stable)
        most = supports.most(demands)
        if most is supports.least:
            clean_runs = [run for found in stable.values() for run in found.runs]
            return demands, protection.of_reference(build, clean_runs)
        observed, _ = protection.observe(most, demands)
        return demands, observed


def _try_both_paths(
    prepared: PreparedTask, runs: int, spares_contract: bool
) -> tuple[Demands, Protection, str | None]:
    """The plain path is the oracle. A task gets the fast one only if the two agree on the reference."""
    try:
        demands, protecting = _try_reference(prepared, runs, spares_contract, compares_paths=True)
        return demands, protecting, None
    except Disagreement as disagreement:
        why = str(disagreement)
    except Refusal as refusal:
        if refusal.code != "reference_fails":
            raise
        why = f"on the fast path, {refusal.message}"
    except CheckFailed as failure:
        if failure.ruling.rule.check != "build":
            raise
        why = f"the fast path does not build the reference: {failure.ruling.diagnostics[0]}"
    plain = prepared.on_plain_path()
    demands, protecting = _try_reference(plain, runs, spares_contract, compares_paths=False)
    return demands, protecting, why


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
    special = special_files.find(draft)
    ignored: list[str] = []
    spares_contract = flaky_contract == "refuse"
    plain_because: str | None = None
    try:
        prepared = build_needs.prepare(draft, toolchain, source, special)
        ignored = prepared.reference.ignored
        if compare_paths:
            demands, protecting, plain_because = _try_both_paths(prepared, runs, spares_contract)
        else:
            demands, protecting = _try_reference(prepared, runs, spares_contract, compares_paths=False)
    except CheckFailed as failure:
        raise _reference_fails(failure.ruling, ignored) from failure
    recipe = build_needs.recipe_of(draft, source, prepared)
    digests = draft.own_digests()
    digests.update(source=tree_digest(source), recipe=records.digest(recipe))
    made = Lock(
        id=draft.id,
        digests=Digests(**digests, licences=licence_digests(source)),
        recipe=recipe,
        required_tests=demands.required,
        excluded_tests=demands.excluded,
        build=prepared.needs,
        special_files=special,
        protection=protecting,
        plain_because=plain_because,
    )
    require_unnamed(draft, made)
    records.write(draft.folder / LOCK_FILE, made, replace=True)
    return bind(draft, made)
