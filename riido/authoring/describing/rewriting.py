"""Give a locked task a new prompt. No test depends on a prompt, so the lock needs only new digests."""

import re
from contextlib import suppress
from dataclasses import replace

import tomli_w

from riido.authoring.describing import swapping
from riido.core import files, records
from riido.core.errors import Refusal
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE, Task, bind, load
from riido.task.lock import LOCK_FILE

ORIGINAL_PROMPT = "prompt.original.md"
_MARKS = re.compile(r"(?m)^[ \t]*(?:prompt_is_draft|prompt_writer)[ \t]*=.*\n")
_ORIGIN = re.compile(r"(?m)^[ \t]*\[[ \t]*origin[ \t]*\].*\n")


def _definition_text(old: str, wanted: Definition) -> str:
    """A person's comments and order are kept, wherever an edit of lines gives the wanted keys."""
    line = tomli_w.dumps({"prompt_writer": wanted.origin["prompt_writer"]})
    text = _MARKS.sub("", old.rstrip("\n") + "\n")
    if header := _ORIGIN.search(text):
        text = text[: header.end()] + line + text[header.end() :]
    else:
        text += f"\n[origin]\n{line}"
    with suppress(Refusal):
        if records.digest(records.parse_toml(text, Definition, DEFINITION_FILE)) == records.digest(wanted):
            return text
    return tomli_w.dumps(wanted.model_dump())


def _new_files(task: Task, prompt: str, writer: str) -> dict[str, bytes]:
    """In an order that leaves no mark of the writer on the old prompt, if they land one by one."""
    origin = {**task.definition.origin, "prompt_writer": writer}
    definition = task.definition.model_copy(update={"prompt_is_draft": False, "origin": origin})
    described = replace(task, definition=definition, prompt=prompt.encode())
    own = described.own_digests()
    digests = task.lock.digests.model_copy(
        update={part: own[part] for part in ("prompt", "definition", "spec")}
    )
    lock = bind(described, task.lock.model_copy(update={"digests": digests})).lock
    new = {}
    if "prompt_writer" not in task.definition.origin or not (task.folder / ORIGINAL_PROMPT).exists():
        new[ORIGINAL_PROMPT] = task.prompt
    new["prompt.md"] = described.prompt
    new[DEFINITION_FILE] = _definition_text(
        files.read_text(task.folder / DEFINITION_FILE), definition
    ).encode()
    new[LOCK_FILE] = records.canonical(lock)
    return new


def rewrite(task: Task, prompt: str, writer: str) -> None:
    """The task is refused if anyone has changed it since it was loaded."""
    with swapping.alone_beside(task.folder):
        if load(task.folder).lock_digest != task.lock_digest:
            raise Refusal(
                "task_changed", f"{task.folder} was locked again while the model wrote", "Run this again."
            )
        swapping.replace_files(task.folder, _new_files(task, prompt, writer))
