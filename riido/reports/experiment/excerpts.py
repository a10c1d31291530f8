"""Fit an attempt's texts into so many characters. This is the one way by which they reach a report."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from riido.reports.experiment.redaction import without_secrets

# What an entry's markup counts for.
_FRAME = 60
# With fewer characters than this for each, it is better to show fewer entries.
_LEAST_FOR_AN_ENTRY = 240
_LEAST_FOR_A_FILE = 900
_MOST_OF_A_NAME = 200
_DIFFS = ("file", "edit")


class Entry(NamedTuple):
    """A failing test, a changed file or a step. Its title and its body are untrusted."""

    kind: str
    title: str
    body: str = ""
    # In riido's own words.
    remark: str = ""
    failed: bool = False


class Excerpt(NamedTuple):
    """A text without its secrets, and without `cut` characters between its start and its end."""

    start: str
    cut: int = 0
    end: str = ""

    def __bool__(self) -> bool:
        return bool(self.start or self.cut)

    def __str__(self) -> str:
        if not self.cut:
            return self.start
        return f"{self.start}\n[{self.cut:,} characters cut]\n{self.end}".strip("\n")


class ShownEntry(NamedTuple):
    # How many entries just before it are cut.
    cut_before: int
    kind: str
    title: Excerpt
    body: Excerpt
    remark: str
    failed: bool

    @property
    def is_diff(self) -> bool:
        return self.kind in _DIFFS

    @property
    def lacks_something(self) -> bool:
        return bool(self.cut_before or self.title.cut or self.body.cut)


def excerpt(text: str, most: int, *, keeps_end: bool = False) -> Excerpt:
    """It cuts between lines, where that costs less than half of what it may show."""
    text = text.rstrip("\n")
    if len(text) <= most:
        return Excerpt(without_secrets(text))
    for_end = most // 2 if keeps_end else 0
    stop, resume = most - for_end, len(text) - for_end
    if (line_end := text.rfind("\n", stop // 2, stop)) >= 0:
        stop = line_end
    if (line_end := text.find("\n", resume, resume + for_end // 2)) >= 0:
        resume = line_end + 1
    return Excerpt(without_secrets(text, 0, stop), resume - stop, without_secrets(text, resume))


def name(text: str) -> str:
    """A name that an agent gave, such as its model's."""
    return str(excerpt(text, _MOST_OF_A_NAME))


def fair_share(sizes: Sequence[int], total: int) -> int:
    """The most that each may take of `total`, where what the small ones leave goes to the large."""
    for taken, size in enumerate(sorted(sizes)):
        share = total // (len(sizes) - taken)
        if size > share:
            return max(share, 0)
        total -= size
    return max(sizes, default=0)


def size_of(entries: Sequence[Entry]) -> int:
    return sum(_FRAME + len(entry.title) + len(entry.body) for entry in entries)


def _chosen(entries: Sequence[Entry], characters: int) -> Sequence[int]:
    """The indexes of all, or else of the first and the last few."""
    if size_of(entries) <= characters:
        return range(len(entries))
    room = max(2, characters // (_LEAST_FOR_A_FILE if entries[0].kind == "file" else _LEAST_FOR_AN_ENTRY))
    if len(entries) <= room:
        return range(len(entries))
    return [*range(room - room // 2), *range(len(entries) - room // 2, len(entries))]


def fit(entries: Sequence[Entry], characters: int) -> list[ShownEntry]:
    chosen = _chosen(entries, characters)
    sizes = [len(text) for index in chosen for text in (entries[index].title, entries[index].body)]
    most = fair_share(sizes, characters - _FRAME * len(chosen))
    shown = []
    for previous, index in pairwise([-1, *chosen]):
        kind, title, body, remark, failed = entries[index]
        cut_before = index - previous - 1
        # A command's last lines say how it went.
        body_shown = excerpt(body, most, keeps_end=kind not in _DIFFS)
        shown.append(ShownEntry(cut_before, kind, excerpt(title, most), body_shown, remark, failed))
    return shown
