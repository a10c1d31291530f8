"""Find where a file's hunks belong, and apply them. Context must match: there is no fuzz.

Git's rules come first, so a patch that `git apply` takes gives the same bytes. Only where they
find no place are line ends overlooked, and a hunk allowed away from the file's start or end.
"""

from collections.abc import Iterator, Sequence
from hashlib import sha1, sha256
from io import BytesIO

from riido.patch.hunks import Hunk, PatchMismatch, SearchBudget, Sides, marked_lines, sides_of
from riido.patch.layout import HunkLayout, PlacedHunk
from riido.patch.lines import NumberedText, with_plain_ends
from riido.patch.prose import true_body


def _git_line(layout: HunkLayout, hunk: Hunk, sides: Sides) -> int | None:
    """Git holds a hunk to the file's start if its number says so, and to the end if no context ends it."""
    is_at_start = hunk.old_start in (0, 1)
    if sides.ends_in_context:
        if is_at_start:
            return layout.at_row(0, sides)
        return layout.nearest(hunk.new_start - 1, sides)
    if is_at_start and layout.rows != sides.old_lines:
        return None
    return layout.at_end(sides)


def _as_git_does(
    text: NumberedText, hunks: Sequence[tuple[Hunk, Sides]], budget: SearchBudget
) -> bytes | None:
    layout = HunkLayout(text, budget)
    for hunk, sides in hunks:
        line = _git_line(layout, hunk, sides)
        if line is None:
            return None
        layout.add(line, hunk, sides)
    result = BytesIO()
    done = 0
    for placed in layout.placed:
        result.write(text.between(done, placed.start))
        result.write(placed.sides.new)
        done = placed.end
    result.write(text.between(done, text.lines))
    return result.getvalue()


def _only_line(layout: HunkLayout, hunk: Hunk, sides: Sides) -> int | None:
    """The one place for a hunk that has no line numbers."""
    unnumbered = f"the hunk at line {hunk.line} of the patch has no line numbers"
    if not sides.old:
        if layout.text.lines:
            raise PatchMismatch(f"{unnumbered} and no context")
        return 0
    found = layout.matches(0, layout.text.lines, sides.old)
    first = next(found, None)
    if first is None:
        return None
    second = next(found, None)
    if second is not None:
        places = f"lines {first + 1} and {second + 1}"
        raise PatchMismatch(f"{unnumbered}, and is ambiguous: it matches at {places}. Give it more context")
    return first if layout.fits(first, sides) else None


def _likeliest_line(layout: HunkLayout, line: int, sides: Sides, *, may_end_file: bool) -> int | None:
    if line == 0 and layout.fits(0, sides):
        return 0
    if may_end_file and not sides.ends_in_context:
        last = layout.at_end(sides)
        if last is not None:
            return last
    if not sides.old:
        line = min(line, layout.text.lines)
        return line if layout.fits(line, sides) else None
    return layout.nearest(layout.row(line), sides)


def _place_leniently(
    plain: NumberedText, hunks: Sequence[tuple[Hunk, Sides]], budget: SearchBudget
) -> list[PlacedHunk]:
    layout = HunkLayout(plain, budget)
    # How far the last numbered hunk was from its stated line.
    drift = 0
    has_context = any(sides.has_context for _, sides in hunks)
    for hunk, exact in hunks:
        sides = exact._replace(old=with_plain_ends(exact.old).removeprefix(b"\n"))
        if hunk.old_start is None:
            line = _only_line(layout, hunk, sides)
            if line is None:
                raise PatchMismatch(f"the hunk at line {hunk.line} of the patch does not match")
        else:
            # A hunk with no old lines names the line before it.
            stated = hunk.old_start - 1 if sides.old else hunk.old_start
            line = _likeliest_line(layout, max(stated + drift, 0), sides, may_end_file=has_context)
            if line is None:
                raise PatchMismatch(f"the hunk for line {hunk.old_start} does not match")
            drift = line - stated
        layout.add(line, hunk, sides)
    return layout.placed


def _pieces(text: NumberedText, placed: Sequence[PlacedHunk]) -> Iterator[bytes | memoryview]:
    """The patched file, in which context keeps the line ends that the original has."""
    original = BytesIO(text.data)
    done = 0
    for each in placed:
        yield text.between(done, each.start)
        original.seek(text.offset(each.start))
        for mark, line in marked_lines(each.hunk.body):
            if mark == b"+":
                yield line
                continue
            old_line = original.readline()
            if mark != b"-":
                yield old_line
        done = each.end
    yield text.between(done, text.lines)


def _joined(pieces: Iterator[bytes | memoryview]) -> bytes:
    """Only the last line may lack its end."""
    result = BytesIO()
    is_line_open = False
    for piece in pieces:
        if not piece:
            continue
        if is_line_open:
            result.write(b"\n")
        result.write(piece)
        is_line_open = piece[-1:] != b"\n"
    return result.getvalue()


def _is_blob(data: bytes, name: str) -> bool:
    """Whether Git, with either of its hashes, gives the data this abbreviated name."""
    blob = b"blob %d\0%s" % (len(data), data)
    return any(digest(blob, usedforsecurity=False).hexdigest().startswith(name) for digest in (sha1, sha256))


def _follows_git(original: bytes, hunks: Sequence[tuple[Hunk, Sides]], old_blob: str) -> bool:
    if any(hunk.old_start is None for hunk, _ in hunks):
        return False
    if any(sides.has_context for _, sides in hunks):
        return True
    # Git moves an insertion without context to the end, even one that `git diff -U0` made of this very file.
    is_counted = all(hunk.counted == len(hunk.body) for hunk, _ in hunks)
    return is_counted and not (old_blob and _is_blob(original, old_blob))


def _with_crlf(sides: Sides) -> Sides:
    return sides._replace(old=sides.old.replace(b"\n", b"\r\n"), new=sides.new.replace(b"\n", b"\r\n"))


def apply_text(
    original: bytes,
    hunks: Sequence[Hunk],
    budget: SearchBudget,
    *,
    old_blob: str = "",
    had_crlf: bool = False,
) -> bytes:
    """`old_blob` is from the patch's `index` line. `had_crlf` says that all its lines ended in CRLF."""
    text = NumberedText(b"\n" + original)
    plain = text
    if b"\r" in original or not text.data.endswith(b"\n"):
        plain = NumberedText(with_plain_ends(original))
    trimmed = []
    for hunk in hunks:
        body = true_body(hunk, plain.data, budget)
        if body:
            trimmed.append((hunk._replace(body=body), sides_of(body)))
    if _follows_git(original, trimmed, old_blob):
        exact = trimmed
        if had_crlf and b"\r\n" in original:
            exact = [(hunk, _with_crlf(sides)) for hunk, sides in trimmed]
        result = _as_git_does(text, exact, budget)
        if result is not None:
            return result
    placed = _place_leniently(plain, trimmed, budget)
    return _joined(_pieces(text, placed))
