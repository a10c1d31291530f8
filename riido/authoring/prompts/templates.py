"""What a pull request's template leaves in a message where nobody filled it in."""

import re

_BLANKS = [
    # Advice. A comment within a line, or one that never ends, may be what the message is about.
    re.compile(r"(?ms)^[ \t]*<!--(?:(?!<!--).)*?-->[ \t]*$"),
    # A choice that was not taken, with the lines that it was wrapped onto.
    re.compile(r"(?m)^[-*] \[ \] .*(?:\n(?![ \t]*[-*#]|[ \t]*$).*)*"),
    # A place for the number of an issue.
    re.compile(r"(?im)^(?:[-*] )?(?:closes|fixes|resolves|related issue):? #[ \t]*$"),
    # GitHub's line above the trailers of a squash.
    re.compile(r"(?m)^-{9}\s*\Z"),
]
_HEADING = re.compile(r"(#{1,6}) .*")
_FENCED = re.compile(r"(?ms)(^```.*?(?:^```[ \t]*$|\Z))")


def _without_empty_sections(paragraphs: list[str]) -> list[str]:
    kept: list[str] = []
    # The level of the heading that follows, and 0 at the end. None if text follows.
    next_level: int | None = 0
    for paragraph in reversed(paragraphs[1:]):
        heading = _HEADING.fullmatch(paragraph)
        level = len(heading[1]) if heading else None
        if level is None or next_level is None or next_level > level:
            kept.append(paragraph)
            next_level = level
    return [*paragraphs[:1], *reversed(kept)]


def without_blanks(message: str) -> str:
    """The subject and fenced code are kept, whatever they look like."""
    subject, newline, body = message.strip().partition("\n")
    parts = _FENCED.split(body)
    for blank in _BLANKS:
        parts[::2] = [blank.sub("", prose) for prose in parts[::2]]
    paragraphs = re.split(r"\n{2,}", (subject + newline + "".join(parts)).strip())
    return "\n\n".join(_without_empty_sections(paragraphs))
