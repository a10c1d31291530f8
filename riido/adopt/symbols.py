"""Where the names in an item occur. This is a lead for a person, and never evidence."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from riido.adopt.plan.items import PlanItem
from riido.adopt.proposal import SymbolOccurrence
from riido.adopt.snapshot import Snapshot, matches_in

_MOST_SYMBOLS_AN_ITEM = 8
_MOST_PLACES_A_SYMBOL = 3
_NAME = re.compile(r"[A-Za-z_][\w./-]{2,200}", re.ASCII)
_LOOKS_LIKE_CODE = re.compile(r"[a-z0-9][A-Z]|[A-Za-z]_[A-Za-z]|[a-z]{2}[./][A-Za-z]{2}|[a-z][0-9]")
# For `bytes.translate`: every byte that is no part of a word becomes a space.
_ONLY_WORDS = re.sub(rb"\W", b" ", bytes(range(256)))

_Places = dict[str, list[SymbolOccurrence]]


def named_in(item: PlanItem) -> list[str]:
    """Whatever is in backticks, called, or spelled as code."""
    text = item.text
    for command in item.commands:
        text = text.replace(f"`{command}`", "").replace(command, "")
    names = []
    for position, piece in enumerate(text.split("`")):
        is_in_backticks = position % 2 == 1
        for found in _NAME.finditer(piece):
            name = found[0].rstrip("./-")
            is_called = piece.startswith("(", found.end())
            if is_in_backticks or is_called or _LOOKS_LIKE_CODE.search(name):
                names.append(name)
    distinct = [name for name in dict.fromkeys(names) if name != item.id]
    return distinct[:_MOST_SYMBOLS_AN_ITEM]


def _has_room(places: list[SymbolOccurrence]) -> bool:
    return len(places) < _MOST_PLACES_A_SYMBOL


def _last_part(dotted: str) -> str:
    return dotted.rpartition(".")[2]


def _add_files_of_that_name(snapshot: Snapshot, places: _Places, skipped: Collection[str]) -> None:
    for path in snapshot.files:
        if path in skipped:
            continue
        for name in {path, path.rpartition("/")[2]}:
            if name in places and _has_room(places[name]):
                places[name].append(SymbolOccurrence(symbol=name, path=path))


def _unplaced_by_word(snapshot: Snapshot, places: _Places) -> dict[bytes, list[str]]:
    """The symbols to look for inside files, each under one word that such a file must have."""
    suffixes = {_last_part(path) for path in snapshot.files}
    by_word = defaultdict(list)
    for symbol, found in places.items():
        is_file_name = "/" in symbol or ("." in symbol and _last_part(symbol) in suffixes)
        if not found and not is_file_name:
            longest_word = max(_last_part(symbol).split("-"), key=len)
            by_word[longest_word.encode()].append(symbol)
    return by_word


def _first_occurrence(symbol: str, path: str, data: bytes) -> SymbolOccurrence | None:
    name = _last_part(symbol)
    whole = re.compile(rf"\b{re.escape(name)}\b")
    for match in matches_in(path, data, name.encode(), data):
        if whole.search(match.text):
            return SymbolOccurrence(symbol=symbol, path=path, line=match.line, text=match.text.strip())
    return None


def _add_lines(snapshot: Snapshot, places: _Places, skipped: Collection[str]) -> None:
    by_word = _unplaced_by_word(snapshot, places)
    if not by_word:
        # So the texts are never loaded.
        return
    wanted = set(by_word)
    for path, data in snapshot.texts.items():
        if path in skipped:
            continue
        for word in wanted.intersection(data.translate(_ONLY_WORDS).split()):
            for symbol in by_word[word]:
                if _has_room(places[symbol]) and (found := _first_occurrence(symbol, path, data)):
                    places[symbol].append(found)
            if not any(_has_room(places[symbol]) for symbol in by_word[word]):
                wanted.remove(word)


def locate(snapshot: Snapshot, symbols: Iterable[str], skipped: Collection[str]) -> _Places:
    """Find all symbols in one pass over the files. `pkg.Name` is looked for as `Name`."""
    places: _Places = {symbol: [] for symbol in symbols}
    _add_files_of_that_name(snapshot, places, skipped)
    _add_lines(snapshot, places, skipped)
    return places
