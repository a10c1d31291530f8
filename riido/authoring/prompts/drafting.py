"""Draft a prompt from a request in a person's words, and from what the contract needs."""

import re
from collections.abc import Sequence

from riido.authoring.prompts import templates
from riido.authoring.prompts.conditions import HEADING
from riido.authoring.prompts.required_api import DeclaredName, RequiredApi
from riido.authoring.prompts.wording import is_mentioned

_TRAILER = re.compile(
    r"(?im)^[ \t]*([\w-]+-by:|change-id:|reviewed-on:|git-svn-id:|\(cherry picked from commit ).*\n?"
)


def from_commit_message(message: str) -> str:
    """Leave out the lines that are about people, tools and forms, not the change."""
    without_trailers = _TRAILER.sub("", message.replace("\r\n", "\n"))
    return templates.without_blanks(without_trailers)


def quoted(text: str) -> str:
    """Other people's words, changed so that the task's conditions cannot take the place of a part of them."""
    return re.sub(rf"(?m)^{HEADING}[ \t]*$", f"#{HEADING}", text)


def _as_code(names: Sequence[DeclaredName]) -> str:
    """Each struct or interface stands once, with all of its members that the tests use."""
    members: dict[str, list[str]] = {}
    for name in names:
        lines = members.setdefault(name.type_head or name.signature, [])
        if name.type_head and not lines:
            lines.append("// ...")
        if name.member and name.member not in lines:
            lines.append(name.member)
    return "\n".join(
        "\n\t".join([first, *lines]) + "\n}" if lines else first for first, lines in members.items()
    )


def _declarations(required: RequiredApi) -> list[str]:
    by_folder: dict[str, list[DeclaredName]] = {}
    for name in *required.new, *required.changed:
        by_folder.setdefault(name.folder, []).append(name)
    if not by_folder:
        return []
    sections = ["## Declarations\n\nThe tests use these, which are new or have a new signature."]
    for folder in sorted(by_folder):
        place = f"`{folder}`" if folder else "the module's root"
        sections.append(f"In {place}:\n\n```go\n{_as_code(by_folder[folder])}\n```")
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
