"""The steps in the output of `codex exec --json`."""

import json
import re
from typing import Any

from pydantic import Field

from riido.core.records import ForeignRecord
from riido.experiments.analysis.steps.step import FAILED, UNFINISHED, Step, events_and_output

_QUOTED = r"""'(?P<single>[^']*+)' | "(?P<double>(?:[^"\\]++|\\.)*+)" | \\(?P<escaped>.)"""
_QUOTED_PART = re.compile(_QUOTED, re.VERBOSE | re.DOTALL)
_SHELL_CALL = re.compile(
    rf"""[\w/]*sh\ -l?c\ (?P<word>(?:{_QUOTED} | [^\s'"\\]++)++)""", re.VERBOSE | re.DOTALL
)
_ESCAPE_IN_DOUBLE_QUOTES = re.compile(r'\\([\\"$`])')
_FAULTS = {"in_progress": UNFINISHED, "failed": FAILED, "declined": "declined"}


class _Change(ForeignRecord):
    path: str
    kind: str


class _Item(ForeignRecord, extra="allow"):
    id: str
    type: str
    text: str = ""
    message: str = ""
    command: str = ""
    aggregated_output: str = ""
    exit_code: int | None = None
    status: str = ""
    changes: list[_Change] = Field(default_factory=list)


class _Error(ForeignRecord):
    message: str = ""


class _Event(ForeignRecord):
    type: str
    item: _Item | None = None
    message: str = ""
    error: _Error | None = None


def _unquoted(part: re.Match[str]) -> str:
    if part["double"]:
        return _ESCAPE_IN_DOUBLE_QUOTES.sub(r"\1", part["double"])
    return part["single"] or part["escaped"] or ""


def _as_the_model_wrote_it(command: str) -> str:
    """Codex prints `bash -c` and the command in quotes. `shlex` takes too long over a long one."""
    call = _SHELL_CALL.fullmatch(command)
    return _QUOTED_PART.sub(_unquoted, call["word"]) if call else command


def _other_fields(fields: dict[str, Any] | None) -> str:
    return json.dumps(fields, ensure_ascii=False) if fields else ""


def _step(item: _Item) -> Step:
    fault = f"exit {item.exit_code}" if item.exit_code else _FAULTS.get(item.status, "")
    match item.type:
        case "agent_message":
            return Step("message", text=item.text)
        case "reasoning":
            return Step("reasoning", text=item.text)
        case "command_execution":
            return Step("command", _as_the_model_wrote_it(item.command), item.aggregated_output, fault)
        case "file_change":
            # Codex names the files, and does not print the change.
            changes = ", ".join(f"{change.path} ({change.kind})" for change in item.changes)
            return Step("edit", changes, fault=fault)
        case "error":
            return Step("error", text=item.message)
    return Step("tool", item.type, item.text or _other_fields(item.model_extra), fault)


def read(stdout: bytes) -> list[Step]:
    steps: list[Step] = []
    # An item is printed when it starts, and again when it changes or ends.
    open_items: dict[str, int] = {}
    for event in events_and_output(stdout, _Event):
        if isinstance(event, Step):
            steps.append(event)
        elif event.item:
            if event.item.id in open_items:
                steps[open_items[event.item.id]] = _step(event.item)
            else:
                open_items[event.item.id] = len(steps)
                steps.append(_step(event.item))
            if event.type == "item.completed":
                del open_items[event.item.id]
        elif event.type in ("error", "turn.failed"):
            error = Step("error", text=event.error.message if event.error else event.message)
            # A failed turn repeats its last error.
            if steps[-1:] != [error]:
                steps.append(error)
    return steps
