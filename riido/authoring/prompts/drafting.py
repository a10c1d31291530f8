"""Draft a prompt from a request in a person's words, and from what the contract needs."""

import re

from riido.authoring.prompts.fairness import is_mentioned
from riido.authoring.prompts.required_api import Needs

_TRAILER = re.compile(
    r"(?im)^[ \t]*([\w-]+-by:|change-id:|reviewed-on:|git-svn-id:|\(cherry picked from commit ).*\n?"
)


def from_commit_message(message: str) -> str:
    """Leave out the lines that are about people and tools, not the change."""
    return re.sub(r"\n{3,}", "\n\n", _TRAILER.sub("", message.replace("\r\n", "\n"))).strip()


def draft(request: str, needs: Needs) -> str:
    sections = [request.strip()] if request.strip() else []
    names = [*needs.new, *needs.changed]
    if names:
        sections.append("## Declarations\n\nThe tests use these, which are new or have a new signature.")
    for folder in sorted({name.folder for name in names}):
        signatures = "\n".join(dict.fromkeys(name.signature for name in names if name.folder == folder))
        place = f"`{folder}`" if folder else "the module's root"
        sections.append(f"In {place}:\n\n```go\n{signatures}\n```")
    if messages := [message for message in needs.messages if not is_mentioned(message, request)]:
        listed = "\n".join(f"- `{message}`" for message in messages)
        sections.append(f"## Messages\n\nThe tests look for these exact words.\n\n{listed}")
    return "\n\n".join(sections) + "\n"
