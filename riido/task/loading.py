"""Read a task's folder, and hold it to its lock."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from riido.core import files, records
from riido.core.digests import sha256, tree_digest
from riido.core.errors import Refusal
from riido.core.limits import DOCUMENT, TREE_BYTES
from riido.core.shipped import RECIPES
from riido.core.special_files import SpecialFiles, is_at_or_below
from riido.core.text import with_lf
from riido.patch.limits import PATCH
from riido.task import limits
from riido.task.definition import Definition
from riido.task.lock import LOCK_FILE, Lock
from riido.task.spec import Spec

DEFINITION_FILE = "task.toml"


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A task as its folder has it, locked or not."""

    folder: Path
    definition: Definition
    prompt: bytes
    contract: dict[str, bytes]
    reference: bytes
    wrong: dict[str, bytes]
    # A `path` source is read with the task. Any other is fetched only when the cache lacks it.
    source_files: dict[str, bytes] | None

    @property
    def id(self) -> str:
        return self.definition.id

    @property
    def logical_id(self) -> str:
        return self.definition.logical_task_id or self.id

    def spec(self) -> dict[str, Any]:
        definition = self.definition
        spec = Spec(
            id=self.id,
            logical_task_id=self.logical_id,
            previous_task_id=definition.previous_task_id,
            prompt=self.prompt.decode(),
            source=definition.source.model_copy(update={"patch": None}),
            mutable=definition.mutable,
            language=definition.language,
            format=definition.format,
            shape=definition.shape,
            tags=definition.tags,
            race=definition.race,
            timeout_seconds=definition.timeout_seconds,
            memory_mib=definition.memory_mib,
        )
        return spec.model_dump()

    def own_digests(self) -> dict[str, Any]:
        """The digests that need no more than the folder."""
        found = {
            "prompt": sha256(self.prompt),
            "definition": records.digest(self.definition),
            "spec": records.digest(self.spec()),
            "contract": tree_digest(self.contract),
            "reference": sha256(self.reference),
            "wrong": {name: sha256(patch) for name, patch in self.wrong.items()},
        }
        if self.source_files is not None:
            found["source"] = tree_digest(self.source_files)
        return found


@dataclass(frozen=True, kw_only=True)
class Task(Draft):
    lock: Lock
    lock_digest: str

    def controls(self) -> dict[str, bytes]:
        """Each patch that comes with the task. `controls/` holds examples of any status."""
        wrong = {f"wrong/{name}": patch for name, patch in self.wrong.items()}
        others = {f"controls/{name}": patch for name, patch in _patches(self.folder / "controls").items()}
        return {"reference": self.reference, "untouched": b"", **wrong, **others}


def shipped_ids() -> list[str]:
    return sorted(path.parent.name for path in (RECIPES / "tasks").glob(f"*/{DEFINITION_FILE}"))


def locate(name: str | Path) -> Path:
    """A folder (or its task.toml), or else a shipped id."""
    folder = Path(name)
    if folder.name == DEFINITION_FILE:
        folder = folder.parent
    if (folder / DEFINITION_FILE).is_file():
        return folder
    shipped = RECIPES / "tasks" / folder
    if "/" not in os.fspath(name) and (shipped / DEFINITION_FILE).is_file():
        return shipped
    message = f"{name} is neither a folder with {DEFINITION_FILE} nor a shipped task"
    raise Refusal("unknown_task", message, "See `riido task list`.")


def _patches(folder: Path) -> dict[str, bytes]:
    if not folder.is_dir():
        return {}
    paths = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in (".patch", ".diff")]
    return {path.stem: files.read_bytes(path, PATCH) for path in paths}


def walk_source(root: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Tasks are left out, since a checkout must not hold their answers."""
    return files.walk(root, skip=lambda name: os.path.exists(f"{root}/{name}/{DEFINITION_FILE}"))


def _read_source(root: Path) -> dict[str, bytes]:
    if not root.is_dir():
        raise Refusal("bad_path", f"the source {root} is not a folder", "Correct `path` in task.toml.")
    if (root / DEFINITION_FILE).exists():
        message = f"the source {root} is itself a task"
        raise Refusal("invalid_task", message, "Keep it in a folder of its own.")
    entries = {name: entry for name, entry in walk_source(root) if entry.is_file(follow_symlinks=False)}
    TREE_BYTES.check(sum(entry.stat().st_size for entry in entries.values()), root)
    return {name: Path(entries[name].path).read_bytes() for name in sorted(entries)}


def _read_contract(folder: Path) -> dict[str, bytes]:
    if not (folder / "contract").is_dir():
        return {}
    contract = files.read_tree(folder / "contract", skips_links=True)
    for name in "go.mod", "go.sum":
        if name in contract:
            raise Refusal("invalid_task", f"{folder}/contract holds {name}", "Keep that in the source.")
    return contract


def read(name: str | Path) -> Draft:
    folder = locate(name)
    definition = records.read_toml(folder / DEFINITION_FILE, Definition)
    if not files.read_text(folder / "prompt.md").strip():
        raise Refusal("invalid_task", f"{folder}/prompt.md is empty", "Write the request there.")
    contract = _read_contract(folder)
    return Draft(
        folder=folder,
        definition=definition,
        prompt=files.read_bytes(folder / "prompt.md", DOCUMENT),
        contract=contract,
        reference=files.read_bytes(folder / "reference.patch", PATCH),
        wrong=_patches(folder / "wrong"),
        source_files=_read_source(folder / definition.source.path) if definition.source.path else None,
    )


def _file_with_lf(data: bytes) -> bytes:
    """Git takes a file with a NUL byte for binary, and converts nothing in it."""
    return data if b"\0" in data else with_lf(data)


def _tree_with_lf(tree: dict[str, bytes]) -> dict[str, bytes]:
    return {name: _file_with_lf(data) for name, data in tree.items()}


def _draft_with_lf(draft: Draft, parts: list[str]) -> Draft:
    """Convert only these parts: another may have been locked with CRLF."""
    if "prompt" in parts:
        draft = replace(draft, prompt=_file_with_lf(draft.prompt))
    if "reference" in parts:
        draft = replace(draft, reference=_file_with_lf(draft.reference))
    if "contract" in parts:
        draft = replace(draft, contract=_tree_with_lf(draft.contract))
    if "wrong" in parts:
        draft = replace(draft, wrong=_tree_with_lf(draft.wrong))
    if "source" in parts and draft.source_files is not None:
        draft = replace(draft, source_files=_tree_with_lf(draft.source_files))
    return draft


def _without_copies(tree: dict[str, bytes], special: SpecialFiles) -> dict[str, bytes]:
    places = {*special.links, *special.left_out}
    return {name: data for name, data in tree.items() if not is_at_or_below(name, places)}


def _draft_without_copies(draft: Draft, special: SpecialFiles) -> Draft:
    """Drop the files that a copy of the task has in the place of links."""
    draft = replace(draft, contract=_without_copies(draft.contract, special))
    if draft.source_files is not None:
        draft = replace(draft, source_files=_without_copies(draft.source_files, special.of_source))
    return draft


def _edited(draft: Draft, lock: Lock) -> list[str]:
    """The parts whose digests differ from the lock's."""
    found = {**draft.own_digests(), "recipe": records.digest(lock.recipe)}
    return [part for part, digest in found.items() if digest != getattr(lock.digests, part)]


def bind(draft: Draft, lock: Lock) -> Task:
    """Join a draft to its lock, or refuse it as edited."""
    edited = _edited(draft, lock)
    if edited:
        draft = _draft_without_copies(draft, lock.special_files)
        edited = _edited(draft, lock)
    if edited:
        # A Windows checkout has other line ends. If undoing them gives the locked bytes, those are used.
        draft = _draft_with_lf(draft, edited)
        edited = _edited(draft, lock)
    if edited or lock.id != draft.id:
        # The spec is made of the prompt and the definition, so it is not named beside them.
        what = ", ".join(part for part in edited if part != "spec") or "lock"
        remedy = "Undo the edit, or run `riido task lock` (under a new id, if evidence names this lock)."
        raise Refusal("task_changed", f"{draft.folder} was edited after locking: its {what}", remedy)
    given = {field.name: getattr(draft, field.name) for field in fields(Draft)}
    return Task(**given, lock=lock, lock_digest=records.digest(lock))


def read_lock(folder: Path) -> Lock:
    path = folder / LOCK_FILE
    if not path.exists():
        raise Refusal("task_not_locked", f"{folder} has no lock", "Run `riido task lock` on it.")
    return records.decode(files.read_text(path, limits.LOCK), Lock, path)


def load(name: str | Path) -> Task:
    draft = read(name)
    return bind(draft, read_lock(draft.folder))
