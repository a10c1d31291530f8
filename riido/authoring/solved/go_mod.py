"""The go.mod that a task is built with, where the base has none or the solution needs another."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache as remembered
from posixpath import basename, dirname

from riido.authoring.solved.split import Tree, role
from riido.core.errors import Refusal, RiidoError
from riido.golang.build.plan import DEFAULT_LANGUAGE
from riido.golang.modules import downloads
from riido.golang.toolchain import releases

_IMPORTS = re.compile(rb'(?m)^import\s*(?:\([^)]*\)|[\w.]*\s*"[^"]*")|^package \w+ // import "[^"]*"')
# Only the path of a package outside Go's library has a dot in its first part.
_HOSTED = re.compile(rb'(?m)(?:^|import|;)[ \t(]*[\w.]*[ \t]*"([\w-]+\.[\w.-]+/[\w./~-]+)"')


def module_path(go_mod: bytes) -> str | None:
    found = re.search(rb'(?m)^\s*module\s+"?([^\s"]+)', go_mod)
    return found[1].decode(errors="replace") if found else None


def _imports(tree: Tree) -> dict[str, set[str]]:
    """By folder. This only proposes a go.mod: the go command then decides whether it serves."""
    found: dict[str, set[str]] = {}
    for name, source in tree.items():
        if name.endswith(".go") and role(name) in ("source", "test") and "testdata/" not in name:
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
    go_mod = f"module {path}\n\ngo {DEFAULT_LANGUAGE}\n".encode()
    try:
        return (
            downloads.requirements(releases.find(go), go_mod, sorted(imports)) if imports else (go_mod, b"")
        )
    except RiidoError as error:
        return error


def _words(go_mod: bytes) -> set[tuple[bytes, ...]]:
    lines = (line.partition(b"//")[0].replace(b'"', b"").split() for line in go_mod.split(b"\n"))
    return {tuple(word for word in line if word not in (b"require", b"(", b")")) for line in lines} - {()}


def _rewritten() -> Refusal:
    message = "no one go.mod serves both the base and the solution"
    return Refusal("module_rewritten", message, "Change the module first, in a step of its own.")


def _successor(before: Tree, after: Tree) -> tuple[bytes, bytes] | None:
    """The solution's own files, if it needs more than the base's give, and the base can live with them."""
    if "go.mod" not in after:
        return None
    old, new = _words(before.get("go.mod", b"")), _words(after["go.mod"])
    old_sums, new_sums = (set(tree.get("go.sum", b"").splitlines()) for tree in (before, after))
    if new <= old and new_sums <= old_sums:
        return None
    renamed = "go.mod" in before and module_path(before["go.mod"]) != module_path(after["go.mod"])
    dropped = {line[0].decode(errors="replace") for line in old} - {
        line[0].decode(errors="replace") for line in new
    }
    imported = {path for paths in _imports(before).values() for path in paths}
    if renamed or any(f"{path}/".startswith(f"{module}/") for module in dropped for path in imported):
        raise _rewritten()
    return after["go.mod"], b"".join(line + b"\n" for line in sorted(old_sums | new_sums))


def source_keys(
    before: Tree, after: Tree, known_path: str, go: str | None, packages: Sequence[str] | None = None
) -> dict[str, str]:
    """The keys `go_mod` and `go_sum` of a task's source, or nothing if the base's own files serve."""
    found = _successor(before, after)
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
