"""Find the patch in what a model wrote. The patch reader then deals with miscounts and nearby prose."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from riido.core.errors import Refusal
from riido.patch import limits
from riido.patch.hunks import PatchMismatch, marked_lines, sides_of
from riido.patch.reader import read_patch

# Plain text, or chat messages.
Completion = str | Sequence[Mapping[str, Any]]

_THOUGHT_START = re.compile(rb"\s*<think(?:ing)?>")
_THOUGHT_END = re.compile(rb"</think(?:ing)?>")
# On a line that starts as a hunk's do, the tag may be part of the code. A list's item is no such line.
_THOUGHT_END_OUTSIDE_HUNK = re.compile(rb"(?m)^(?:(?![-+ ])|- \S).*</think(?:ing)?>")
_ANSWER_TAG = re.compile(rb"(?m)^(?:<(?:answer|patch|diff|solution)>)+")
# At the start of a line, or with a language after a sentence.
_OPENING_FENCE = re.compile(
    rb"(?P<indent> *+)(?P<fence>`{3,}+|~{3,}+)[^`]*|[^-+ ].*?(?<!`)(?P<late>`{3,}+)(?:diff|patch)\s*"
)
_GIT_HEADER = re.compile(rb"(?m)^diff --git ")
_NAMES = re.compile(rb"(?m)^--- .*\n\+\+\+ ")


def _without_thoughts(text: bytes) -> bytes:
    """A chat template may have put the opening tag in the prompt. A thought that never ends is no answer."""
    ends = [found.end() for found in _THOUGHT_END_OUTSIDE_HUNK.finditer(text)]
    if ends:
        return text[ends[-1] :].lstrip(b" ")
    if not _THOUGHT_START.match(text):
        return text
    end = _THOUGHT_END.search(text)
    return text[end.end() :].lstrip(b" ") if end else b""


def _fenced_blocks(text: bytes) -> Iterator[bytes]:
    """Unlike in Markdown, a fence that is indented further ends no block: it is a hunk's context."""
    lines = iter(text.removesuffix(b"\n").split(b"\n"))
    for line in lines:
        opening = _OPENING_FENCE.fullmatch(line)
        if not opening:
            continue
        indent = opening["indent"] or b""
        fence = opening["fence"] or opening["late"]
        block = []
        for inner in lines:
            inner = inner.removeprefix(indent)
            if inner.startswith(fence) and not inner.rstrip().strip(fence[:1]):
                break
            block.append(inner + b"\n")
        yield b"".join(block)


def _header_in(text: bytes) -> re.Pattern[bytes] | None:
    """What starts each file's part, if the text holds a diff."""
    for header in _GIT_HEADER, _NAMES:
        if header.search(text):
            return header
    return None


def _diff_blocks(text: bytes) -> list[list[bytes]]:
    """Each diff, with the later blocks that hold only more hunks for it."""
    found: list[list[bytes]] = []
    for block in _fenced_blocks(text):
        if _header_in(block):
            found.append([block])
        elif found and block.startswith(b"@@"):
            found[-1].append(block)
    return found


def _file_parts(block: bytes) -> list[bytes]:
    header = _header_in(block)
    starts = [found.start() for found in header.finditer(block)] if header else []
    return [block[start:end] for start, end in zip(starts, [*starts[1:], len(block)], strict=True)]


def _places(part: bytes) -> set[tuple[object, ...]] | None:
    """Marks of what a part changes, of which a second attempt at it shares one. None if it is damaged."""
    try:
        patched = read_patch(part)
    except (PatchMismatch, Refusal):
        return None
    places: set[tuple[object, ...]] = set()
    for file in patched:
        if file.creates or not file.hunks:
            places.add((file.name, "whole"))
        for hunk in file.hunks:
            deleted = b"".join(line for mark, line in marked_lines(hunk.body) if mark == b"-")
            marks = {"start": hunk.old_start, "old": sides_of(hunk.body).old, "deleted": deleted}
            places.update((file.name, kind, value) for kind, value in marks.items() if value)
    return places


def _joined(blocks: list[bytes]) -> bytes:
    """Blocks add up, but a file's part gives way to a later block that changes the same place."""
    kept: list[bytes] = []
    taken: set[tuple[object, ...]] = set()
    for age, block in enumerate(reversed(blocks)):
        parts = [(part, _places(part)) for part in _file_parts(block)]
        for part, places in reversed(parts):
            is_last_block = age == 0
            if is_last_block or (places is not None and taken.isdisjoint(places)):
                kept.append(part)
        for _, places in parts:
            taken.update(places or ())
    return b"".join(reversed(kept))


def _patch_in_text(text: str) -> bytes:
    data = text.encode(errors="replace")
    if len(data) > limits.PATCH.most:
        # The verifier refuses it, and names the limit.
        return data
    answer = _ANSWER_TAG.sub(b"", _without_thoughts(data))
    blocks = [b"".join(pieces) for pieces in _diff_blocks(answer)]
    if len(blocks) > 1:
        return _joined(blocks)
    if blocks:
        return blocks[0]
    return answer if _header_in(answer) else b""


def _text_of(message: Mapping[str, Any]) -> str:
    """A message that only calls tools has no content, and a multimodal one has a list of parts."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part.get("type") == "text")


def _patch_in_chat(messages: Sequence[Mapping[str, Any]]) -> bytes:
    if not isinstance(messages, Sequence) or not all(isinstance(each, Mapping) for each in messages):
        raise Refusal("invalid_row", f"a completion must be text or a list of messages: {messages!r:.80}")
    for message in reversed(messages):
        if message.get("role") == "assistant" and (patch := _patch_in_text(_text_of(message))):
            return patch
    return b""


def patch_in(completion: Completion) -> bytes:
    """The patch in a text, or in the assistant's last message that has one. Empty if there is none."""
    return _patch_in_text(completion) if isinstance(completion, str) else _patch_in_chat(completion)
