"""Draft a prompt from a request in a person's words, and from what the contract needs."""

import re

from riido.authoring.prompts.conditions import HEADING
from riido.authoring.prompts.required_api import RequiredApi
from riido.authoring.prompts.wording import is_mentioned

_TRAILER = re.compile(
    r"(?im)^[ \t]*([\w-]+-by:|change-id:|reviewed-on:|git-svn-id:|\(cherry picked from commit ).*\n?"
)


def from_commit_message(message: str) -> str:
    """Leave out the lines that are about people and tools, not the change."""
    without_trailers = _TRAILER.sub("", message.replace("\r\n", "\n"))
    return re.sub(r"\n{3,}", "\n\n", without_trailers).strip()


def quoted(text: str) -> str:
    """Other people's words, changed so that the task's conditions cannot take the place of a part of them."""
    return re.sub(rf"(?m)^{HEADING}[ \t]*$", f"#{HEADING}", text)


def _declarations(required: RequiredApi) -> list[str]:
    by_folder: dict[str, list[str]] = {}
    for name in *required.new, *required.changed:
        signatures = by_folder.setdefault(name.folder, [])
        if name.signature not in signatures:
            signatures.append(name.signature)
    if not by_folder:
        return []
    sections = ["## Declarations\n\nThe tests use these, which are new or have a new signature."]
    for folder in sorted(by_folder):
        place = f"`{folder}`" if folder else "the module's root"
        code = "\n".join(by_folder[folder])
        sections.append(f"In {place}:\n\n```go\n{code}\n```")
    return sections


def draft(request: str, required: RequiredApi) -> str:
    sections = []
    if request.strip():
        sections.append(request.strip())
    sections += _declarations(required)
    messages = [message for message in required.messages if not is_mentioned(message, request)]
    if messages:
        listed = "\n".join(f"- `{message}`" for message in messages)
        sections.append(f"## Messages\n\nThe tests look for these exact words.\n\n{listed}")
    return "\n\n".join(sections) + "\n"
