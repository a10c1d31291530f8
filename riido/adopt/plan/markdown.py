"""Parse a Markdown plan: find its items, and give each its lines, its commands and an id."""

import re
from collections import Counter

from markdown_it import MarkdownIt

from riido.adopt import limits
from riido.adopt.plan import item_syntax, verify_syntax
from riido.adopt.plan.items import ParsedPlan, PlanItem
from riido.core.digests import key

# The parser counts a list and its item as a level each.
_TOKEN_LEVELS_A_LIST = 2
# Past its own limit the parser drops text in silence, so that limit must lie beyond riido's.
_PARSER_NESTING = _TOKEN_LEVELS_A_LIST * limits.PLAN_DEPTH.most + 10
_BLOCKS = MarkdownIt("commonmark", {"maxNesting": _PARSER_NESTING}).enable("table").disable("inline")


def _share_out_lines(lines: list[str], items: list[PlanItem]) -> list[PlanItem | None]:
    """Give each item its parent and its own lines, and return the owner of each line."""
    owners: list[PlanItem | None] = [None] * len(lines)
    for item in items:
        item.parent = owners[item.start]
        owners[item.start : item.end] = [item] * (item.end - item.start)
    for line, owner in zip(lines, owners, strict=True):
        if owner:
            owner.lines.append(line)
    return owners


def _why_unused(verify: verify_syntax.VerifyLine, owner: PlanItem | None) -> str:
    if verify.is_indented_code:
        return "is indented as code, and was not run"
    if owner is None:
        return "belongs to no item; indent it below one"
    return "has no command"


def _name_the_rest(items: list[PlanItem]) -> None:
    """An id from the title outlasts ticking and moving. Equal titles are told apart by what holds them."""
    unnamed = [item for item in items if not item.id]
    titles = Counter(item.title.casefold() for item in unnamed)
    taken = {item.id for item in items}
    tries: Counter[str] = Counter()
    for item in unnamed:
        seed = item.title.casefold()
        if titles[seed] > 1 and item.parent:
            seed += f"\n{item.parent.id}"
        while not item.id or item.id in taken:
            number = int(key(seed, str(tries[seed])), 16) % 10**8
            item.id = f"AUTO-{number:08}"
            tries[seed] += 1
        taken.add(item.id)


def parse(text: str, place: object = "the plan") -> ParsedPlan:
    # Markdown's own line ends, and its replacement for a zero byte.
    lines = re.split(r"\r\n?|\n", text.replace("\0", "\ufffd"))
    tokens = _BLOCKS.parse("\n".join(lines))
    deepest = max((token.level for token in tokens), default=0)
    limits.PLAN_DEPTH.check(deepest // _TOKEN_LEVELS_A_LIST, place)
    items = item_syntax.find_items(tokens, len(lines))
    limits.PLAN_ITEMS.check(len(items), place)
    owners = _share_out_lines(lines, items)
    notices = []
    for number in item_syntax.missed_boxes(tokens):
        notices.append(f"The checkbox on line {number} is no item; check the spaces around its bullet.")
    for verify in verify_syntax.find_lines(tokens, lines):
        owner = owners[verify.number]
        if owner and verify.command:
            owner.commands.append(verify.command)
        else:
            notices.append(f"The `verify:` on line {verify.number + 1} {_why_unused(verify, owner)}.")
    _name_the_rest(items)
    return ParsedPlan(lines, owners, items, notices)
