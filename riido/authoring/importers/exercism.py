"""Tasks from exercises laid out as Exercism's are."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from pydantic import Field

from riido.authoring import importing, making
from riido.authoring.importers import shared_functions
from riido.authoring.importing import ImportItem, ImportRun
from riido.authoring.making import TaskSettings
from riido.authoring.outcomes import OutcomeSummary
from riido.authoring.solved import scope, stand_ins
from riido.authoring.solved.roles import role
from riido.authoring.solved.split import SolvedWork
from riido.authoring.solved.trees import Tree
from riido.core import files, records
from riido.core.errors import Refusal
from riido.core.records import ForeignRecord
from riido.golang.toolchain import releases

_CONFIG = ".meta/config.json"
_INSTRUCTIONS = (".docs/introduction.md", ".docs/instructions.md", ".docs/instructions.append.md")


class _ExerciseFiles(ForeignRecord):
    solution: list[str]
    test: list[str]
    # Practice exercises have an example, and concept exercises an exemplar.
    example: list[str] = Field(default_factory=list)
    exemplar: list[str] = Field(default_factory=list)


class _ExerciseConfig(ForeignRecord):
    files: _ExerciseFiles
    authors: list[str] = Field(default_factory=list)
    contributors: list[str] = Field(default_factory=list)


def _find_exercises(root: Path) -> dict[str, Path]:
    """The Go exercises in or below a folder, by name. A benchmark keeps other languages' beside them."""
    configs = [root / name for name, _ in files.walk(root) if f"/{name}".endswith(f"/{_CONFIG}")]
    exercises: dict[str, Path] = {}
    for folder in sorted(config.parent.parent for config in configs):
        if not (any(folder.glob("*.go")) or (folder / "go.mod").exists()):
            continue
        name = folder.resolve().name
        if name in exercises:
            raise Refusal(
                "duplicate_id", f"{exercises[name]} and {folder} share a name", "Import them apart."
            )
        exercises[name] = folder
    return exercises


def _reference(tree: Tree, named: _ExerciseFiles) -> dict[str, bytes | None]:
    """Each solution file, with the text of its example."""
    solutions, examples = named.solution, named.example or named.exemplar
    for name in *examples, *named.test:
        if name not in tree:
            raise Refusal("invalid_file", f"{_CONFIG} names {name}, which is not there")
    if not examples or len(examples) != len(solutions) or not all(map(files.is_inside, solutions)):
        raise Refusal("no_example", f"{_CONFIG} does not name one example for each solution file")
    return {name: tree[example] for name, example in zip(solutions, examples, strict=True)}


def _solved_work(tree: Tree, named: _ExerciseFiles) -> SolvedWork:
    reference = _reference(tree, named)
    base, contract = {}, {}
    for name, content in tree.items():
        if name.startswith("."):
            continue
        if role(name) == "test" or name in named.test:
            contract[name] = content
        else:
            base[name] = content
    if not any(b"\nfunc Test" in content or b"\nfunc Example" in content for content in contract.values()):
        raise Refusal("no_tests", "the exercise has no test")
    work = SolvedWork(base, contract, reference)
    if work.solved == base:
        raise Refusal("source_passes", "the example is the code that the exercise starts with")
    return work


def _origin(config: _ExerciseConfig) -> dict[str, str]:
    origin = {
        "dataset": "Exercism",
        "authors": ", ".join(config.authors),
        "contributors": ", ".join(config.contributors),
    }
    return {key: value for key, value in origin.items() if value}


def _mutable(work: SolvedWork, solution: Collection[str]) -> list[str]:
    """The Go files that an exercise comes with, besides those of its solution, are there for the tests."""
    given = [name for name in sorted(work.base) if name.endswith(".go") and name not in solution]
    not_go = [name for name in solution if not name.endswith(".go")]
    return ["*.go", *map(scope.exact_pattern, not_go), *(f"!{scope.exact_pattern(name)}" for name in given)]


def _make(exercise: Path, settings: TaskSettings, destination: Path) -> None:
    tree = files.read_tree(exercise)
    config = records.decode(files.read_text(exercise / _CONFIG), _ExerciseConfig, _CONFIG)
    work = _solved_work(tree, config.files)
    pages = [exercise / name for name in _INSTRUCTIONS if name in tree]
    if not pages:
        raise Refusal("no_statement", "the exercise has no .docs/instructions.md")
    module_files = stand_ins.source_keys(work.base, work.base, destination.name, settings.go)
    work = shared_functions.move_to_source(releases.find(settings.go), work)
    keys = {
        "id": destination.name,
        "source": {"path": "source"} | module_files,
        "mutable": _mutable(work, config.files.solution),
        "scope": "module",
        # A tagged test is an optional extra of the exercise.
        "tags": None,
        "format": "off",
        "origin": _origin(config),
    }
    request = "\n\n".join(files.read_text(page).strip() for page in pages)
    making.make(destination, work, request, settings, keys, failing_tests="refuse")


def import_exercises(root: Path, out: Path, settings: TaskSettings, run: ImportRun) -> OutcomeSummary:
    """Each exercise becomes a task named after its folder, or a reason."""
    settings.require_valid()
    exercises = _find_exercises(root)
    if not exercises:
        raise Refusal("no_exercises", f"{root} holds no Go exercise with a {_CONFIG}", "Check the path.")
    items = [ImportItem(name, partial(_make, folder, settings)) for name, folder in exercises.items()]
    return importing.import_each(items, exercises, len(items), out, settings, run)
