"""Tasks from exercises laid out as Exercism's are."""

from functools import partial
from pathlib import Path

from pydantic import Field

from riido.authoring import journal, making
from riido.authoring.importers import shared_functions
from riido.authoring.journal import Summary
from riido.authoring.making import Settings, Work
from riido.authoring.solved import go_mod, split
from riido.core import files, records
from riido.core.errors import Refusal
from riido.core.progress import Progress, no_progress
from riido.core.records import ForeignRecord
from riido.golang.toolchain import releases

_CONFIG = ".meta/config.json"
_INSTRUCTIONS = ("introduction.md", "instructions.md", "instructions.append.md")


class _Files(ForeignRecord):
    solution: list[str]
    test: list[str]
    # Practice exercises have an example, and concept exercises an exemplar.
    example: list[str] = Field(default_factory=list)
    exemplar: list[str] = Field(default_factory=list)


class _Config(ForeignRecord):
    files: _Files
    authors: list[str] = Field(default_factory=list)
    contributors: list[str] = Field(default_factory=list)


def find(root: Path) -> list[Path]:
    """The Go exercises in or below a folder. A benchmark keeps other languages' beside them."""
    found = [root / name for name, _ in files.walk(root) if f"/{name}".endswith(f"/{_CONFIG}")]
    folders = sorted(path.parent.parent for path in found)
    return [folder for folder in folders if any(folder.glob("*.go")) or (folder / "go.mod").exists()]


def _make(exercise: Path, settings: Settings, destination: Path) -> None:
    tree = files.read_tree(exercise)
    config = records.decode(files.read_text(exercise / _CONFIG), _Config, _CONFIG)
    solutions, examples = config.files.solution, config.files.example or config.files.exemplar
    if missing := next((name for name in (*examples, *config.files.test) if name not in tree), None):
        raise Refusal("invalid_file", f"{_CONFIG} names {missing}, which is not there")
    if not examples or len(examples) != len(solutions) or not all(map(files.is_inside, solutions)):
        raise Refusal("no_example", f"{_CONFIG} does not name one example for each solution file")
    shown = {name: content for name, content in tree.items() if not name.startswith(".")}
    contract = {
        n: content for n, content in shown.items() if split.role(n) == "test" or n in config.files.test
    }
    if not any(b"\nfunc Test" in content or b"\nfunc Example" in content for content in contract.values()):
        raise Refusal("no_tests", "the exercise has no test")
    base = {name: content for name, content in shown.items() if name not in contract}
    work = Work(
        base, contract, {name: tree[example] for name, example in zip(solutions, examples, strict=True)}
    )
    if work.solved == base:
        raise Refusal("source_passes", "the example is the code that the exercise starts with")
    pages = [exercise / ".docs" / name for name in _INSTRUCTIONS if f".docs/{name}" in tree]
    if not pages:
        raise Refusal("no_statement", "the exercise has no .docs/instructions.md")
    credit = {"authors": ", ".join(config.authors), "contributors": ", ".join(config.contributors)}
    keys = {
        "id": destination.name,
        "source": {"path": "source"} | go_mod.source_keys(base, base, destination.name, settings.go),
        "mutable": [f"/{split.escaped(name)}" for name in solutions],
        "format": "off",
        "origin": {"dataset": "Exercism", **{role: names for role, names in credit.items() if names}},
    }
    request = "\n\n".join(files.read_text(page).strip() for page in pages)
    work = shared_functions.returned(releases.find(settings.go), work)
    making.make(destination, work, request, settings, keys, failing_tests="refuse")


def import_exercises(
    root: Path,
    out: Path,
    settings: Settings,
    *,
    most: int | None = None,
    jobs: int = 1,
    progress: Progress = no_progress,
) -> Summary:
    """Each exercise becomes a task named after its folder, or a reason."""
    settings.check()
    exercises: dict[str, Path] = {}
    for exercise in find(root):
        if (other := exercises.setdefault(exercise.resolve().name, exercise)) != exercise:
            raise Refusal("duplicate_id", f"{other} and {exercise} share a name", "Import them apart.")
    if not exercises:
        raise Refusal("no_exercises", f"{root} holds no Go exercise with a {_CONFIG}", "Check the path.")
    with journal.opened(out, settings.partition) as log, progress("importing", len(exercises)) as advance:

        def attempt(name: str) -> None:
            log.attempt(name, name, partial(_make, exercises[name], settings))

        log.work_through(exercises, attempt, advance, jobs=jobs, most=most)
        return log.summary(exercises)
