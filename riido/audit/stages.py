"""`all`: prepare, freeze and run in one process. Each stage checks what it would check alone."""

import shlex
from pathlib import Path

from riido.audit import preparing
from riido.audit.run import running
from riido.audit.run.running import Audited
from riido.core import files
from riido.core.errors import Refusal, RiidoError
from riido.core.git import freezing
from riido.core.progress import Progress


def run_all(
    recipe_name: str, out: Path, *, source_commit: str | None, go: str | None, progress: Progress
) -> Audited:
    files.require_new(out)
    repository = freezing.locate(preparing.recipe_path(recipe_name))[0]
    if not out.resolve().is_relative_to(repository.resolve()):
        message = f"{out} is outside {repository}, where the prepared files must be committed"
        raise Refusal("not_a_repository", message, "Name a new folder in that repository.")
    prepared, results = out / "input", out / "results"
    preparing.prepare(recipe_name, prepared, source_commit=source_commit, go=go)
    try:
        commit = freezing.freeze([prepared]).commit
        return running.run(prepared, results, input_commit=commit, progress=progress)
    except RiidoError as error:
        folder, rest = (shlex.quote(str(path.absolute())) for path in (prepared, results))
        steps = f"`riido freeze {folder}` and `riido audit run --in {folder} --out {rest}`"
        raise type(error)(error.code, error.message, f"{error.remedy} Go on with {steps}.".strip()) from error
