"""Where the names in an item occur. This is a lead for a person, and never evidence."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from riido.adopt.plan.markdown import Item
from riido.adopt.proposal import Occurrence
from riido.adopt.snapshot import Snapshot, matches_in

_SYMBOLS_AN_ITEM, _PLACES_A_SYMBOL = 8, 3
_NAME = re.compile(r"[A-Za-z_][\w./-]{2,200}", re.ASCII)
_LOOKS_LIKE_CODE = re.compile(r"[a-z0-9][A-Z]|[A-Za-z]_[A-Za-z]|[a-z]{2}[./][A-Za-z]{2}|[a-z][0-9]")
_WORD_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))


def named_in(item: Item) -> list[str]:
    """Whatever is in backticks, called, or spelled as code."""
    text, names = item.text, []
    for command in item.commands:
        text = text.replace(f"`{command}`", "").replace(command, "")
    for position, piece in enumerate(text.split("`")):
        for found in _NAME.finditer(piece):
            name = found[0].rstrip("./-")
            if position % 2 or _LOOKS_LIKE_CODE.search(name) or piece.startswith("(", found.end()):
                names.append(name)
    return [name for name in dict.fromkeys(names) if name != item.id][:_SYMBOLS_AN_ITEM]


def locate(
    snapshot: Snapshot, symbols: Iterable[str], skipped: Collection[str]
) -> dict[str, list[Occurrence]]:
    """Find all symbols in one pass over the files. `pkg.Name` is looked for as `Name`."""
    places: dict[str, list[Occurrence]] = {symbol: [] for symbol in symbols}
    for path in snapshot.files if places else ():
        for name in {path, path.rpartition("/")[2]} & places.keys():
            if len(places[name]) < _PLACES_A_SYMBOL and path not in skipped:
                places[name].append(Occurrence(symbol=name, path=path))
    suffixes = {path.rpartition(".")[2] for path in snapshot.files}
    wanted = defaultdict(list)
    for symbol, found in places.items():
        last = symbol.rpartition(".")[2]
        if not found and "/" not in symbol and not ("." in symbol and last in suffixes):
            wanted[max(last.split("-"), key=len).encode()].append((symbol, last))
    words = set(wanted)
    for path, data in snapshot.texts.items() if words else ():
        if path in skipped:
            continue
        for word in words.intersection(data.translate(_ONLY_WORDS).split()):
            for symbol, last in wanted[word]:
                whole = re.compile(rf"\b{re.escape(last)}\b")
                hits = (hit for hit in matches_in(path, data, last.encode(), data) if whole.search(hit.text))
                if len(places[symbol]) < _PLACES_A_SYMBOL and (hit := next(hits, None)):
                    places[symbol].append(
                        Occurrence(symbol=symbol, path=path, line=hit.line, text=hit.text.strip())
                    )
            if all(len(places[symbol]) == _PLACES_A_SYMBOL for symbol, _ in wanted[word]):
                words.remove(word)
    return places
