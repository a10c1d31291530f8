"""A plan as items. Each line belongs to the innermost item around it, or to none."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from riido.core.digests import sha256

# The pattern of an item's id, such as T1, ITEM-3 or P0.1.
ID = r"[A-Z]{1,20}(?:-[A-Z]{1,20}){0,3}-?[0-9]{1,12}(?:\.[0-9]{1,6}){0,6}[a-z]?(?![^\W_]|[.-][0-9])"


@dataclass(eq=False)
class PlanItem:
    id: str
    title: str
    ticked: bool
    # Lines count from 0 here. `start` to `end` takes in the items nested in this one.
    start: int
    end: int
    # The Markdown that opens the item, without its bullet or heading marks.
    opening: str
    # A heading with `===` or `---` on its second line.
    underlined: bool = False
    parent: "PlanItem | None" = None
    commands: list[str] = field(default_factory=list)
    # Its own, without those of nested items.
    lines: list[str] = field(default_factory=list)

    @property
    def line(self) -> int:
        """Where it starts, as people count."""
        return self.start + 1

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()

    @property
    def digest(self) -> str:
        return sha256(self.text.encode())

    def ancestors(self) -> Iterator["PlanItem"]:
        outer = self.parent
        while outer:
            yield outer
            outer = outer.parent


def _left_as_a_frame(item: PlanItem, number: int, line: str) -> str | None:
    """What stays of one line of a dropped item that has work left inside it."""
    if number == item.start:
        marks = line.partition(item.opening)[0]
        return f"{marks}(dropped) {item.id} {item.title}".rstrip()
    is_underline = item.underlined and number == item.start + 1
    return line if is_underline or not line.strip() else None


class ParsedPlan(NamedTuple):
    lines: list[str]
    # The item of each line.
    owners: list[PlanItem | None]
    items: list[PlanItem]
    notices: list[str]

    def without(self, dropped: Collection[str]) -> str:
        """The plan less these items. One that has work left inside it stays, as a line that is no item."""
        frames: set[PlanItem] = set()
        for item in self.items:
            if item.id not in dropped:
                frames.update(item.ancestors())
        kept = []
        for number, (line, owner) in enumerate(zip(self.lines, self.owners, strict=True)):
            if owner is None or owner.id not in dropped:
                kept.append(line)
            elif owner in frames:
                left = _left_as_a_frame(owner, number, line)
                if left is not None:
                    kept.append(left)
            else:
                is_closing_blank = number == owner.end - 1 and not line.strip()
                # It still has to set apart the text before the item from the text after it.
                if is_closing_blank and kept and kept[-1].strip():
                    kept.append(line)
        return "\n".join(kept)
