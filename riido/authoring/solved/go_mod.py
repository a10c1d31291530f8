"""The go.mod that a task is built with, where the base has none or the solution needs another."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache as remembered
from posixpath import basename, dirname

from riido.authoring.solved.split import Tree, role
from riido.core.errors import Refusal, RiidoError
from riido.golang import layout
from riido.golang.modules import downloads, go_mod
from riido.golang.modules.go_mod import DEFAULT_LANGUAGE, GoMod
from riido.golang.toolchain import releases

_IMPORTS = re.compile(rb'(?m)^import\s*(?:\([^)]*\)|[\w.]*\s*"[^"]*")|^package \w+ // import "[^"]*"')
# Only the path of a package outside Go's library has a dot in its first part.
_HOSTED = re.compile(rb'(?m)(?:^|import|;)[ \t(]*[\w.]*[ \t]*"([\w-]+\.[\w.-]+/[\w./~-]+)"')


def _imports(tree: Tree) -> dict[str, set[str]]:
    """By folder. This only proposes a go.mod: the go command then decides whether it serves."""
    found: dict[str, set[str]] = {}
    for name, source in tree.items():
        if layout.is_code(name) and role(name) in ("source", "test"):
            paths = _HOSTED.findall(b"\n".join(_IMPORTS.findall(source)))
            found.setdefault(dirname(name), set()).update(map(bytes.decode, paths))
    return found


def _own_path(tree: Tree, known_path: str) -> str:
    """The path under which the code finds itself, also if the project has moved since."""
    known_path = re.sub(r"/v\d+$", "", known_path)
    imports = _imports(tree)
    endings = {f"/{folder}".rstrip("/") for folder in imports}
    at_root = (source for name, source in tree.items() if "/" not in name and name.endswith(".go"))
    names = {name.decode() for source in at_root for name in re.findall(rb"(?m)^package (\w+)", source)}
    votes = Counter(
        path.removesuffix(ending)
        for paths in imports.values()
        for path in sorted(paths)
        for ending in endings
        if path.endswith(ending)
        and basename(path.removesuffix(ending)).partition(".")[0] in {basename(known_path), *names}
    )
    return votes.most_common(1)[0][0] if votes else known_path


def _third_party(tree: Tree, own_path: str, packages: Sequence[str] | None) -> set[str]:
    imports, found = _imports(tree), set()
    pending = [package.removeprefix(".").lstrip("/") for package in packages] if packages else [*imports]
    while pending:
        for path in imports.pop(pending.pop(), ()):
            if f"{path}/".startswith(f"{own_path}/"):
                pending.append(path.removeprefix(own_path).lstrip("/"))
            else:
                found.add(path)
    return found


@remembered
def _stand_in(path: str, imports: frozenset[str], go: str | None) -> tuple[bytes, bytes] | RiidoError:
    """Many commits import the same, so the proxy is asked once, also if it says no."""
    text = f"module {path}\n\ngo {DEFAULT_LANGUAGE}\n".encode()
    try:
        return downloads.requirements(releases.find(go), text, sorted(imports)) if imports else (text, b"")
    except RiidoError as error:
        return error


def _rewritten() -> Refusal:
    message = "no one go.mod serves both the base and the solution"
    return Refusal("module_rewritten", message, "Change the module first, in a step of its own.")


def _require_serves_base(old: GoMod, new: GoMod, base: Tree) -> None:
    if new.path != old.path:
        raise _rewritten()
    dropped = set(old.required_paths) - set(new.required_paths)
    imported = {path for paths in _imports(base).values() for path in paths}
    if any(f"{path}/".startswith(f"{module}/") for module in dropped for path in imported):
        raise _rewritten()


def _says_more(before: Tree, after: Tree, go: str | None) -> bool:
    if "go.mod" not in before:
        return True
    if before["go.mod"] == after["go.mod"]:
        return False
    old, new = (go_mod.read(releases.find(go), tree["go.mod"]) for tree in (before, after))
    return bool(new.complaint) or not set(new.statements) <= set(old.statements)


def _successor(before: Tree, after: Tree, go: str | None) -> tuple[bytes, bytes] | None:
    """The solution's own files, if it needs more than the base's give, and the base can live with them."""
    if "go.mod" not in after:
        return None
    old_sums, new_sums = (set(tree.get("go.sum", b"").splitlines()) for tree in (before, after))
    if new_sums <= old_sums and not _says_more(before, after, go):
        return None
    if "go.mod" in before:
        old, new = (go_mod.read(releases.find(go), tree["go.mod"]) for tree in (before, after))
        if not (old.complaint or new.complaint):
            _require_serves_base(old, new, before)
    return after["go.mod"], b"".join(line + b"\n" for line in sorted(old_sums | new_sums))


def source_keys(
    before: Tree, after: Tree, known_path: str, go: str | None, packages: Sequence[str] | None = None
) -> dict[str, str]:
    """The keys `go_mod` and `go_sum` of a task's source, or nothing if the base's own files serve."""
    found = _successor(before, after, go)
    if found is None and "go.mod" not in before:
        path = _own_path(after, known_path)
        imports = _third_party(before, path, packages) | _third_party(after, path, packages)
        if _own_path(before, known_path) in imports:
            raise _rewritten()
        if isinstance(answer := _stand_in(path, frozenset(imports), go), RiidoError):
            raise answer.with_traceback(None)
        found = answer
    texts = zip(("go_mod", "go_sum"), found or (), strict=False)
    return {key: text.decode(errors="replace") for key, text in texts if text}
