"""The steps in the output of `claude -p --output-format stream-json`."""

import json
import re
from typing import Any

from pydantic import Field

from riido.core.records import ForeignRecord
from riido.experiments.analysis.steps.step import FAILED, UNFINISHED, Step, events_and_output

_EXIT_CODE = re.compile(r"Exit code (\d{1,3})(?:\n|$)")
# The model of a message that Claude Code wrote itself.
_NO_MODEL = "<synthetic>"


class _ResultPart(ForeignRecord):
    type: str
    text: str = ""


class _Block(ForeignRecord):
    type: str
    text: str = ""
    thinking: str = ""
    # Of a call of a tool.
    id: str = ""
    name: str = ""
    input: dict[str, Any] = Field(default_factory=dict)
    # Of its result.
    tool_use_id: str = ""
    content: str | list[_ResultPart] = ""
    is_error: bool = False

    @property
    def result(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(part.text or f"({part.type})" for part in self.content)


class _Message(ForeignRecord):
    model: str = ""
    content: str | list[_Block] = ""


class _Event(ForeignRecord):
    type: str
    subtype: str = ""
    message: _Message | None = None
    is_error: bool = False
    result: str | None = None
    error_status: int | None = None


def _marked(mark: str, text: str) -> str:
    """Each line after the mark, as in a diff."""
    if not text:
        return ""
    return mark + text.removesuffix("\n").replace("\n", f"\n{mark}") + "\n"


def _call(block: _Block) -> Step:
    match block.name, block.input:
        case "Bash", {"command": str(command)}:
            return Step("command", command, fault=UNFINISHED)
        case "Edit", {"file_path": str(path), "old_string": str(old), "new_string": str(new)}:
            return Step("edit", path, _marked("-", old) + _marked("+", new), UNFINISHED)
        case "Write", {"file_path": str(path), "content": str(content)}:
            return Step("edit", path, _marked("+", content), UNFINISHED)
        case "Read", {"file_path": str(path)}:
            return Step("tool", f"Read {path}", fault=UNFINISHED)
    return Step("tool", f"{block.name} {json.dumps(block.input, ensure_ascii=False)}", fault=UNFINISHED)


def _answered(call: Step, answer: _Block) -> Step:
    text = answer.result
    if not answer.is_error:
        # The change says more than the word that it was made.
        return call._replace(text=call.text if call.kind == "edit" else text, fault="")
    if call.kind == "command" and (code := _EXIT_CODE.match(text)):
        return call._replace(text=text[code.end() :], fault=f"exit {code[1]}")
    return call._replace(text=call.text + text, fault=FAILED)


def _add_message(event: _Event, message: _Message, steps: list[Step], open_calls: dict[str, int]) -> None:
    content = message.content
    for block in [_Block(type="text", text=content)] if isinstance(content, str) else content:
        if block.type == "tool_use":
            open_calls[block.id] = len(steps)
            steps.append(_call(block))
        elif block.tool_use_id in open_calls:
            index = open_calls.pop(block.tool_use_id)
            steps[index] = _answered(steps[index], block)
        elif block.thinking:
            steps.append(Step("reasoning", text=block.thinking))
        elif block.text and event.type == "assistant":
            steps.append(Step("error" if message.model == _NO_MODEL else "message", text=block.text))
        elif text := block.text or block.result:
            steps.append(Step("output", text=text))


def read(stdout: bytes) -> list[Step]:
    steps: list[Step] = []
    open_calls: dict[str, int] = {}
    for event in events_and_output(stdout, _Event):
        if isinstance(event, Step):
            steps.append(event)
        elif event.message:
            _add_message(event, event.message, steps, open_calls)
        elif event.subtype == "api_retry":
            steps.append(Step("error", text=f"Trying the service again ({event.error_status or 'no reply'})"))
        elif event.type == "result" and event.is_error:
            error = Step("error", text=event.result or event.subtype)
            # The result repeats the last message.
            if steps[-1:] != [error]:
                steps.append(error)
    return steps
