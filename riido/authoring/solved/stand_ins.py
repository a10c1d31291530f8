"""The go.mod and go.sum that a task is built with, where the base has none or the tests need others."""

from collections.abc import Collection, Sequence
from functools import cache as remembered
from typing import NamedTuple

from riido.authoring.solved import import_paths, modules
from riido.authoring.solved.split import SolvedWork, no_source_change
from riido.authoring.solved.trees import Tree
from riido.core.errors import Refusal, RiidoError
from riido.golang import layout
from riido.golang.modules import downloads, go_mod
from riido.golang.modules.go_mod import DEFAULT_LANGUAGE, GoMod
from riido.golang.toolchain import releases

_FILES = ("go.mod", "go.sum")


class _StandIns(NamedTuple):
    go_mod: bytes
    go_sum: bytes


def _rewritten() -> Refusal:
    message = "no one go.mod serves both the base and the solution"
    return Refusal("module_rewritten", message, "Change the module first, in a step of its own.")


def _read_go_mod(tree: Tree, go: str | None) -> GoMod:
    return go_mod.read(releases.find(go), tree["go.mod"])


def _sums(tree: Tree) -> set[bytes]:
    return set(tree.get("go.sum", b"").splitlines())


def _solution_needs_more(before: Tree, after: Tree, go: str | None) -> bool:
    """Whether the solution's go.mod or go.sum says anything that the base's does not."""
    if "go.mod" not in after:
        return False
    if "go.mod" not in before or not _sums(after) <= _sums(before):
        return True
    if before["go.mod"] == after["go.mod"]:
        return False
    old, new = _read_go_mod(before, go), _read_go_mod(after, go)
    return bool(new.complaint) or not set(new.statements) <= set(old.statements)


def _imports_any(tree: Tree, paths: Collection[str]) -> bool:
    """Whether the code imports a package of one of these modules."""
    imported = set[str]().union(*import_paths.by_folder(tree).values())
    return any(import_paths.folder_in(module, path) is not None for module in paths for path in imported)


def _require_serves_base(old: GoMod, new: GoMod, base: Tree) -> None:
    if old.complaint or new.complaint:
        # The build will say what is wrong with it.
        return
    if new.path != old.path:
        raise _rewritten()
    dropped = set(old.required_paths) - set(new.required_paths)
    if _imports_any(base, dropped):
        raise _rewritten()


def _from_solution(before: Tree, after: Tree, go: str | None) -> _StandIns:
    if "go.mod" in before:
        _require_serves_base(_read_go_mod(before, go), _read_go_mod(after, go), before)
    sums = sorted(_sums(before) | _sums(after))
    return _StandIns(after["go.mod"], b"".join(line + b"\n" for line in sums))


@remembered
def _requiring(path: str, imports: frozenset[str], go: str | None) -> _StandIns | RiidoError:
    """Many commits import the same, so the proxy is asked once, also if it says no."""
    text = f"module {path}\n\ngo {DEFAULT_LANGUAGE}\n".encode()
    if not imports:
        return _StandIns(text, b"")
    try:
        return _StandIns(*downloads.requirements(releases.find(go), text, sorted(imports)))
    except RiidoError as error:
        return error


def _from_imports(
    before: Tree, after: Tree, known_path: str, go: str | None, packages: Sequence[str] | None
) -> _StandIns:
    path = import_paths.own_path(after, known_path)
    imports = import_paths.third_party(before, path, packages)
    imports |= import_paths.third_party(after, path, packages)
    if import_paths.own_path(before, known_path) in imports:
        raise _rewritten()
    if any(map(layout.is_vendored, before)):
        # With no requirement, the go command builds from vendor/.
        imports = set()
    answer = _requiring(path, frozenset(imports), go)
    if isinstance(answer, RiidoError):
        raise answer.with_traceback(None)
    return answer


def source_keys(
    before: Tree, after: Tree, known_path: str, go: str | None, packages: Sequence[str] | None = None
) -> dict[str, str]:
    """The keys `go_mod` and `go_sum` of a task's source, or nothing if the base's own files serve."""
    if _solution_needs_more(before, after, go):
        found = _from_solution(before, after, go)
    elif "go.mod" not in before:
        found = _from_imports(before, after, known_path, go, packages)
    else:
        return {}
    return {key: text.decode(errors="replace") for key, text in found._asdict().items() if text}


def _is_for_tests_alone(work: SolvedWork, go: str | None) -> bool:
    """Whether go.mod only gains modules, which the tests import and the solution does not."""
    old, new = _read_go_mod(work.base, go), _read_go_mod(work.solved, go)
    added = set(new.required_paths) - set(old.required_paths)
    sources = {name: text for name, text in work.reference.items() if text}
    only_gains = set(old.statements) <= set(new.statements)
    return only_gains and _imports_any(work.contract, added) and not _imports_any(sources, added)


def _needs_stand_ins(work: SolvedWork, go: str | None, tests: Collection[str]) -> bool:
    changed = [name for name in _FILES if name in work.reference]
    if "go.mod" not in work.base:
        touched = (*work.contract, *work.reference)
        return any(modules.holding(name, work.solved) == "" for name in touched if name != "go.work")
    if not changed or "go.mod" not in work.solved:
        return False
    if _read_go_mod(work.base, go).path != _read_go_mod(work.solved, go).path:
        raise _rewritten()
    if any(map(layout.is_vendored, work.reference)):
        return False
    if tests:
        return all(name in tests for name in changed)
    return _is_for_tests_alone(work, go)


def settle(
    work: SolvedWork,
    known_path: str,
    go: str | None,
    packages: Sequence[str] | None = None,
    tests: Collection[str] = (),
) -> tuple[SolvedWork, dict[str, str]]:
    """The work, and the keys of its source. A change to go.mod is the reference's, or else a stand-in's.

    No candidate could know what only the hidden tests need. `tests` are the files of a row's test patch.
    """
    if not _needs_stand_ins(work, go, tests):
        return work, {}
    keys = source_keys(work.base, work.solved | work.contract, known_path, go, packages)
    reference = {name: content for name, content in work.reference.items() if name not in _FILES}
    if not reference:
        raise no_source_change()
    return work._replace(reference=reference), keys
