"""Tasks as a dataset's rows. A model that answers in one turn cannot open files, so the prompt has them."""

import logging
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from riido.core import files
from riido.core.limits import KIB
from riido.golang import layout
from riido.integrations.services import open_service
from riido.task.spec import Spec
from riido.verify.candidate.mutable import MutableFiles
from riido.verify.withholding import sealed_refusal

_log = logging.getLogger("riido.rewards")
_SOURCE_BYTES = 48 * KIB
_MOST_NAMES = 50
# A model that has been trained on one of these can no longer be measured by it.
_HELD_OUT = ("selection", "calibration", "final")
_HOW_TO_ANSWER = (
    "Answer with one unified diff in a fenced `diff` block, as `git diff` would print it at the root of the"
    " source. Copy the lines of context exactly, with their tabs."
)


def _open_to_change(spec: Spec, folder: Path) -> list[str]:
    """The mutable files but tests. Those that the prompt names come first, and then Go's."""
    mutable = MutableFiles(spec.mutable)
    names = [
        name
        for name, entry in files.walk(folder)
        if name in mutable and entry.is_file(follow_symlinks=False) and not layout.is_test(name)
    ]
    return sorted(names, key=lambda name: (name not in spec.prompt, not name.endswith(".go"), name))


def _text_within(path: Path, most: int) -> str | None:
    if path.stat().st_size > most:
        return None
    try:
        text = path.read_bytes().decode()
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text


def _listing(name: str, text: str) -> str:
    fence = "`" + max(re.findall("`{2,}", text), key=len, default="``")
    language = "go" if name.endswith(".go") else ""
    lines = text.removesuffix("\n")
    return f"`{name}`:\n\n{fence}{language}\n{lines}\n{fence}"


def _prompt(spec: Spec, folder: Path, source_bytes: int) -> str:
    parts = [spec.prompt.rstrip()]
    left_out = []
    room = source_bytes
    for name in _open_to_change(spec, folder):
        text = _text_within(folder / name, room)
        if text is None:
            left_out.append(name)
        else:
            parts.append(_listing(name, text))
            room -= len(text.encode())
    if left_out:
        named = ", ".join(left_out[:_MOST_NAMES])
        if len(left_out) > _MOST_NAMES:
            named += f" and {len(left_out) - _MOST_NAMES} more"
        parts.append(f"These files may change too, and are not shown: {named}.")
        _log.warning("The prompt of %s leaves out files past `source_bytes`, or not text: %s", spec.id, named)
    return "\n\n".join([*parts, _HOW_TO_ANSWER])


def _require_trainable(task_id: str, partition: str | None) -> None:
    if partition in _HELD_OUT:
        remedy = (
            "Choose other tasks with `ids=`, or pass `show_sealed=True` for rows that nothing is trained on."
        )
        raise sealed_refusal(task_id, partition, "a row holds its prompt", remedy)


def _chats(
    tasks: str | Path | None,
    server: str | None,
    ids: Iterable[str] | None,
    source_bytes: int,
    show_sealed: bool,
) -> Iterator[tuple[str, list[dict[str, str]]]]:
    with open_service(tasks, server, show_sealed=show_sealed) as service:
        for task_id in service.task_ids() if ids is None else ids:
            if not show_sealed:
                _require_trainable(task_id, service.partition(task_id))
            with tempfile.TemporaryDirectory(prefix="riido-row-") as folder:
                service.checkout(task_id, Path(folder))
                prompt = _prompt(service.spec(task_id), Path(folder), source_bytes)
            yield task_id, [{"role": "user", "content": prompt}]


def trl_rows(
    tasks: str | Path | None = None,
    *,
    server: str | None = None,
    ids: Iterable[str] | None = None,
    source_bytes: int = _SOURCE_BYTES,
    show_sealed: bool = False,
) -> list[dict[str, Any]]:
    """A row for each task, or for each of `ids`. A prompt shows up to `source_bytes` of mutable files.

    A task that is held out from training is refused, unless `show_sealed` is set.
    """
    chats = _chats(tasks, server, ids, source_bytes, show_sealed)
    return [{"prompt": chat, "task_id": task_id} for task_id, chat in chats]


def verl_rows(
    tasks: str | Path | None = None,
    *,
    server: str | None = None,
    ids: Iterable[str] | None = None,
    source_bytes: int = _SOURCE_BYTES,
    show_sealed: bool = False,
) -> list[dict[str, Any]]:
    """As `trl_rows`, with the columns that verl reads."""
    return [
        {
            "data_source": "riido",
            "prompt": chat,
            "reward_model": {"style": "rule", "ground_truth": task_id},
            "extra_info": {"index": index},
        }
        for index, (task_id, chat) in enumerate(_chats(tasks, server, ids, source_bytes, show_sealed))
    ]
