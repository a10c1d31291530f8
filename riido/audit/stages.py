"""`all`: prepare, freeze and run in one process. Each stage checks what it would check alone."""

import shlex
from pathlib import Path

from riido.audit.prepare import preparing
from riido.audit.run import running
from riido.audit.run.running import Audited
from riido.core import files
from riido.core.errors import Refusal, RiidoError
from riido.core.git import freezing
from riido.core.progress import Progress


def _remaining_steps(prepared: Path, results: Path) -> str:
    folder = shlex.quote(str(prepared.absolute()))
    out = shlex.quote(str(results.absolute()))
    return f"`riido freeze {folder}` and `riido audit run --in {folder} --out {out}`"


def run_all(
    recipe_name: str, out: Path, *, source_commit: str | None, go: str | None, progress: Progress
) -> Audited:
    files.require_new(out)
    repository, _ = freezing.locate(preparing.recipe_path(recipe_name))
    if not out.resolve().is_relative_to(repository.resolve()):
        message = f"{out} is outside {repository}, where the prepared files must be committed"
        raise Refusal("not_a_repository", message, "Name a new folder in that repository.")
    prepared = out / "input"
    results = out / "results"
    preparing.prepare(recipe_name, prepared, source_commit=source_commit, go=go)
    try:
        commit = freezing.freeze([prepared]).commit
        return running.run(prepared, results, input_commit=commit, progress=progress)
    except RiidoError as error:
        remedy = f"{error.remedy} Go on with {_remaining_steps(prepared, results)}.".strip()
        raise type(error)(error.code, error.message, remedy) from error
