"""Show that a task is sound, and write the lock that holds it still."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from riido.core import git, records
from riido.core.digests import sha256, tree_digest
from riido.core.errors import Refusal, Unavailable
from riido.core.threads import in_order, processors
from riido.golang import command, toolchains
from riido.golang.listing import list_packages
from riido.golang.plan import Binary
from riido.golang.project import Changes
from riido.golang.toolchains import Toolchain
from riido.tasks import allowances, sources
from riido.tasks.decision import ancestors, decide
from riido.tasks.lock import LOCK_FILE, Digests, Lock, Recipe, Tests
from riido.tasks.ruling import Ruling, Stop
from riido.tasks.scope import folder_of
from riido.tasks.survey import Survey, survey
from riido.tasks.task import Draft, Task, bind, read
from riido.tasks.trial import Trial
from riido.tasks.verifier import trial_of
from riido.tasks.workbench import Workbench, declared_go, require_scope


def _require_old_enough(go_mod: bytes, toolchain: Toolchain) -> None:
    language, rest = declared_go(go_mod)
    needed, given = (
        [*map(int, re.findall(r"(?:^|go|\.)(\d+)", v))] for v in (language + rest, toolchain.release)
    )
    if needed > given:
        message = f"the module needs Go {language}{rest}, which is newer than {toolchain.release}"
        raise Refusal("needs_newer_go", message, "Use an older revision of the source.")


def _require_no_cgo(bench: Workbench, changes: Changes, *, in_dependencies: bool) -> None:
    """A package that has files for builds without cgo does not need it."""
    project = bench.project
    names = (name for name in {*project.source, *changes} if name.endswith(".go"))
    texts = (changes[name] if name in changes else project.source[name] for name in names)
    if not in_dependencies and not any(b'"C"' in (text or b"") for text in texts):
        return
    gocache = command.build_cache(project.toolchain)
    with project.workspace(changes) as workspace:
        with_cgo, without = (
            list_packages(project, workspace, gocache.path, cgo=cgo) for cgo in (True, False)
        )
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
    message = f"the reference is {ruling.status} ({ruling.reason}):{lines}"
    return Refusal("reference_fails", message, "Correct reference.patch, or the task's conditions.")


def _split(entry: str) -> tuple[str, str]:
    """A required test is `Name` or `import/path Name`. Go writes no space in a test's name."""
    package, _, name = entry.strip().rpartition(" ")
    return package.strip(), name


def _survey_all(bench: Workbench, trial: Trial, runs: int, spares_contract: bool) -> dict[str, Survey]:
    project = bench.project
    hidden = bench.describe(project.hidden.folder, project.hidden)
    named = [_split(entry) for entry in bench.definition.required_tests or ()]

    def survey_one(binary: Binary) -> Survey:
        folder = binary.folder.removeprefix(command.SOURCE).lstrip("/")
        beside = (file for name, file in hidden.items() if folder_of(name) == folder and spares_contract)
        protected = {
            declared.name for file in beside for declared in file.declarations if not declared.receiver
        }
        protected |= {name for package, name in named if package in ("", binary.package)}
        tests = (
            name
            for name in {*project.source, *project.hidden}
            if folder_of(name) == folder and name.endswith("_test.go")
        )
        return survey(
            lambda excluded: trial.run({binary.package: excluded}, [binary.package])[0],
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


def _build_both(bench: Workbench, reference: Trial) -> None:
    """What is built from the untouched source is kept, so a spare processor can build it now."""

    def check_reference() -> None:
        reference.inspect(None)
        reference.build()

    def build_untouched() -> None:
        with suppress(Stop), trial_of(bench, {}, 1) as trial:
            trial.build()

    steps = [check_reference, build_untouched][: processors()]
    list(in_order(lambda step: step(), steps, len(steps)))


def _require_source_fails(bench: Workbench, required: Tests, excluded: Tests, runs: int) -> None:
    with suppress(Stop), trial_of(bench, {}, processors()) as trial:
        trial.build()
        only_required = bench.definition.required_tests is not None
        for attempt in range(runs):
            ruling = decide(trial.run(excluded), required, only_required=only_required)
            if ruling.cause == "environment":
                raise Unavailable(ruling.reason, "the tests were killed from outside", "Try again.")
            if ruling.status == "accepted":
                code, when = ("contract_unstable", "sometimes") if attempt else ("source_passes", "already")
                message = f"the untouched source of {bench.definition.id} {when} passes every required test"
                raise Refusal(code, message, "Add a test to contract/ that always needs the change.")
            # Waiting for a limit again would show nothing new.
            if ruling.reason.endswith("_limit"):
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


def lock(
    folder: str | Path,
    *,
    go: str | None = None,
    runs: int = 3,
    flaky_contract: Literal["refuse", "exclude"] = "refuse",
) -> Task:
    """With `exclude`, contract tests that fail or vary are set aside as original ones are."""
    draft, toolchain = read(folder), toolchains.find(go)
    source = sources.source_tree(draft, toolchain.release)
    go_mod = sources.with_module(draft, source)["go.mod"]
    _require_old_enough(go_mod, toolchain)
    bench = Workbench(draft, toolchain, tree_digest(source))
    changes: Changes = {}
    ignored: list[str] = []
    try:
        found = bench.read(draft.reference)
        changes, ignored = found.taken, found.ignored
        require_scope(found)
        _require_no_cgo(bench, changes, in_dependencies=False)
        with trial_of(bench, changes, processors()) as trial:
            _build_both(bench, trial)
            surveys = _survey_all(bench, trial, runs, flaky_contract == "refuse")
            allowed = allowances.of_task(bench, trial, changes)
    except Stop as stop:
        if stop.ruling.check == "build":
            _require_no_cgo(bench, changes, in_dependencies=True)
        raise _reference_fails(stop.ruling, ignored) from stop
    required = _required(surveys, draft.definition.required_tests)
    if not required:
        message = f"the reference of {draft.id} passes no test"
        raise Refusal("required_test_missing", message, "Add a _test.go file to contract/.")
    excluded = {package: found.excluded for package, found in surveys.items() if found.excluded}
    _require_source_fails(bench, required, excluded, runs)
    module = re.search(rb'(?m)^\s*module\s+(?:\(\s*)?"?([^\s"]+)', go_mod)
    recipe = Recipe(
        module=module[1].decode() if module else "",
        module_digest=sha256(go_mod),
        language=bench.language,
        toolchain=toolchain.release,
        race=draft.definition.race,
    )
    digests = draft.own_digests()
    digests.update(source=tree_digest(source), recipe=records.digest(recipe))
    made = Lock(
        id=draft.id,
        digests=Digests(**digests, licences=sources.licence_digests(source)),
        recipe=recipe,
        required_tests=required,
        excluded_tests=excluded,
        allowed=allowed,
    )
    _require_unnamed(draft, made)
    records.write(draft.folder / LOCK_FILE, made, replace=True)
    return bind(draft, made)
