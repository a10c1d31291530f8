"""Show that a task is sound, and write the lock that holds it still."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

from riido.core import git, records
from riido.core.digests import sha256, tree_digest
from riido.core.errors import Refusal
from riido.core.threads import in_order, processors
from riido.golang import command
from riido.golang.build.listing import go_command, list_packages
from riido.golang.build.plan import Binary
from riido.golang.build.project import Changes
from riido.golang.layout import folder_of, is_test_file
from riido.golang.modules import go_mod
from riido.golang.modules.go_mod import GoMod
from riido.golang.toolchain import releases
from riido.golang.toolchain.releases import Toolchain
from riido.task import sources
from riido.task.licences import licence_digests
from riido.task.loading import Draft, Task, bind, read
from riido.task.lock import LOCK_FILE, Digests, Lock, Protection, TaskRecipe, Tests
from riido.verify.candidate_build import Trial, trial_of
from riido.verify.locking import protection
from riido.verify.locking.agreement import Disagreement, require_agreement
from riido.verify.locking.stable_tests import Survey, survey
from riido.verify.pipeline import check_changes, check_source
from riido.verify.prepared_task import Workbench
from riido.verify.rules import CheckFailed, Ruling
from riido.verify.testing.decision import ancestors
from riido.verify.testing.luck import other_orders
from riido.verify.testing.suite import Demands, Suite, require_machine, suite_of


def _require_old_enough(module: GoMod, toolchain: Toolchain) -> None:
    needed, given = ([*map(int, re.findall(r"(?:^|go|\.)(\d+)", v))] for v in (module.go, toolchain.release))
    if needed > given:
        message = f"the module needs Go {module.go}, which is newer than {toolchain.release}"
        raise Refusal("needs_newer_go", message, "Use an older revision of the source.")


def _require_no_cgo(bench: Workbench, changes: Changes, *, in_dependencies: bool) -> None:
    """A package that has files for builds without cgo does not need it."""
    project = bench.project
    names = (name for name in {*project.source, *changes} if name.endswith(".go"))
    texts = (changes[name] if name in changes else project.source[name] for name in names)
    if not in_dependencies and not any(b'"C"' in (text or b"") for text in texts):
        return
    with project.workspace(changes) as workspace:
        with_cgo = list_packages(project, go_command(project, workspace, cgo=True))
        without = list_packages(project, go_command(project, workspace, cgo=False))
    if isinstance(with_cgo, str) or isinstance(without, str):
        return
    plain = {package.import_path: {*package.go_files} for package in without}
    for package in with_cgo:
        is_own = f"{package.dir}/".startswith(f"{command.SOURCE}/")
        has_fallback = not project.race and plain.get(package.import_path, set()) - {*package.go_files}
        if package.cgo_files and package.module and (is_own or in_dependencies) and not has_fallback:
            message = f"{package.import_path} needs cgo ({package.cgo_files[0]}), which riido does not build"
            raise Refusal("needs_cgo", message, "Leave that package out with `packages`.")


def _reference_fails(ruling: Ruling, ignored: Collection[str]) -> Refusal:
    lines = "".join(f"\n  {diagnostic}" for diagnostic in ruling.diagnostics[:5])
    if ignored:
        lines += (
            f"\n  Its changes to these are ignored (tests belong in contract/): {', '.join([*ignored][:5])}"
        )
    message = f"the reference is {ruling.rule.status} ({ruling.rule.reason}):{lines}"
    return Refusal("reference_fails", message, "Correct reference.patch, or the task's conditions.")


def _split(entry: str) -> tuple[str, str]:
    """A required test is `Name` or `import/path Name`. Go writes no space in a test's name."""
    package, _, name = entry.strip().rpartition(" ")
    return package.strip(), name


def _survey_all(trial: Trial, runs: int, spares_contract: bool) -> dict[str, Survey]:
    bench, project = trial.bench, trial.bench.project
    hidden = bench.describe(project.hidden.folder, project.hidden)
    named = [_split(entry) for entry in bench.definition.required_tests or ()]

    def survey_one(binary: Binary) -> Survey:
        folder = trial.folder_of(binary.package)
        beside = (file for name, file in hidden.items() if folder_of(name) == folder and spares_contract)
        protected = {
            declared.name for file in beside for declared in file.declarations if not declared.receiver
        }
        protected |= {name for package, name in named if package in ("", binary.package)}
        tests = (
            name
            for name in {*project.source, *project.hidden}
            if folder_of(name) == folder and is_test_file(name)
        )
        return survey(
            partial(trial.run, binary.package),
            runs,
            lambda test: not protected.isdisjoint({test, *ancestors(test)}),
            counts_processors=any(
                re.search(rb"NumCPU|GOMAXPROCS", project.text_of(name) or b"") for name in tests
            ),
        )

    binaries = trial.plan.binaries
    return dict(
        zip((each.package for each in binaries), in_order(survey_one, binaries, processors()), strict=True)
    )


def _required(surveys: Mapping[str, Survey], named: Collection[str] | None) -> Tests:
    passing = {package: found.passing for package, found in surveys.items() if found.passing}
    if named is None:
        return passing
    required: dict[str, set[str]] = {}
    for wanted, name in map(_split, named):
        owners = [package for package, names in passing.items() if wanted in ("", package) and name in names]
        if not owners:
            message = (
                f"the required test {f'{wanted} {name}'.strip()} does not exist, or does not run and pass"
            )
            raise Refusal("required_test_missing", message, "Correct `required_tests` in task.toml.")
        for package in owners:
            required.setdefault(package, set()).add(name)
    return {package: sorted(names) for package, names in required.items()}


def _build_both(reference: Trial) -> None:
    """What is built from the untouched source is kept, so a spare processor can build it now."""

    def check_reference() -> None:
        check_source(reference, None)
        reference.build()

    def build_untouched() -> None:
        with suppress(CheckFailed), trial_of(reference.bench, {}, 1) as trial:
            trial.build()

    steps = [check_reference, build_untouched][: processors()]
    list(in_order(lambda step: step(), steps, len(steps)))


def _in_every_order(suite: Suite) -> Ruling:
    """The fault to be mended may be one of order, which shows only when a map is walked another way."""
    runs = suite.run_all()
    if (ruling := suite.decide(runs)).is_accepted:
        for first in runs:
            for order, _ in other_orders(first):
                if suite.failing(run := suite.run(first.package, order)):
                    return suite.decide([run])
    return ruling


def _require_source_fails(bench: Workbench, demands: Demands, runs: int) -> None:
    with suppress(CheckFailed), suite_of(bench, {}, demands, processors()) as suite:
        for attempt in range(runs):
            ruling = _in_every_order(suite)
            require_machine(ruling)
            if ruling.is_accepted:
                code, when = ("contract_unstable", "sometimes") if attempt else ("source_passes", "already")
                message = f"the untouched source of {bench.definition.id} {when} passes every required test"
                raise Refusal(code, message, "Add a test to contract/ that always needs the change.")
            # Waiting for a limit again would show nothing new.
            if ruling.rule.reason.endswith("_limit"):
                return


def _require_unnamed(draft: Draft, new: Lock) -> None:
    """Evidence must go on meaning what it meant, so a lock that it names is never replaced."""
    try:
        old = records.read(draft.folder / LOCK_FILE, Lock)
        repository = git.repository_root(draft.folder)
    except Refusal:
        return
    if old != new and old.id == new.id:
        search = ["grep", "-lF", "--untracked", "-e", records.digest(old), "--", "*.json", "*.jsonl"]
        if found := git.git(repository, *search, check=False, env={"GIT_LITERAL_PATHSPECS": "0"}).stdout:
            message = f"{found.decode(errors='replace').splitlines()[0]} names the present lock of {old.id}"
            remedy = f'Copy the task, and give the copy a new id and previous_task_id = "{old.id}".'
            raise Refusal("lock_in_evidence", message, remedy)


def _try_reference(
    bench: Workbench, runs: int, spares_contract: bool, *, compares_paths: bool
) -> tuple[Demands, Protection]:
    check_changes(bench.reference)
    _require_no_cgo(bench, bench.reference.taken, in_dependencies=False)
    supports = protection.Supports(bench)
    with trial_of(supports.least, bench.reference.taken, processors()) as trial:
        try:
            _build_both(trial)
        except CheckFailed as failure:
            if failure.ruling.rule.check == "build":
                _require_no_cgo(bench, trial.changes, in_dependencies=True)
            raise
        surveys = _survey_all(trial, runs, spares_contract)
        if not (required := _required(surveys, bench.definition.required_tests)):
            message = f"the reference of {bench.definition.id} passes no test"
            raise Refusal("required_test_missing", message, "Add a _test.go file to contract/.")
        demands = Demands(
            required, {package: found.excluded for package, found in surveys.items() if found.excluded}
        )
        _require_source_fails(supports.least, demands, runs)
        if compares_paths:
            require_agreement(trial, surveys)
        if (most := supports.most(demands)) is not supports.least:
            return demands, protection.observe(most, demands)[0]
        return demands, protection.of_reference(
            trial, (run for found in surveys.values() for run in found.runs)
        )


def _try_both_paths(
    bench: Workbench, runs: int, spares_contract: bool
) -> tuple[Demands, Protection, str | None]:
    """The plain path is the oracle. A task gets the fast one only if the two agree on the reference."""
    try:
        return *_try_reference(bench, runs, spares_contract, compares_paths=True), None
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
    return *_try_reference(bench.on_plain_path(), runs, spares_contract, compares_paths=False), why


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
    draft, toolchain = read(folder), releases.find(go)
    source = sources.source_tree(draft, toolchain.release)
    go_mod_text = sources.with_module(draft, source)["go.mod"]
    module = go_mod.read(toolchain, go_mod_text)
    _require_old_enough(module, toolchain)
    bench = Workbench(draft, toolchain, tree_digest(source))
    ignored: list[str] = []
    spares_contract = flaky_contract == "refuse"
    plain_because: str | None = None
    try:
        ignored = bench.reference.ignored
        if compare_paths:
            demands, protecting, plain_because = _try_both_paths(bench, runs, spares_contract)
        else:
            demands, protecting = _try_reference(bench, runs, spares_contract, compares_paths=False)
    except CheckFailed as failure:
        raise _reference_fails(failure.ruling, ignored) from failure
    recipe = TaskRecipe(
        module=module.path,
        module_digest=sha256(go_mod_text),
        language=bench.language,
        toolchain=toolchain.release,
        race=draft.definition.race,
    )
    digests = draft.own_digests()
    digests.update(source=tree_digest(source), recipe=records.digest(recipe))
    made = Lock(
        id=draft.id,
        digests=Digests(**digests, licences=licence_digests(source)),
        recipe=recipe,
        required_tests=demands.required,
        excluded_tests=demands.excluded,
        protection=protecting,
        plain_because=plain_because,
    )
    _require_unnamed(draft, made)
    records.write(draft.folder / LOCK_FILE, made, replace=True)
    return bind(draft, made)
