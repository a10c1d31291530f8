"""Tell a row in another language from the row alone, with no clone."""

import re
from collections.abc import Mapping
from contextlib import suppress
from posixpath import splitext

from riido.authoring.importers.listed_tests import LOOKS_LIKE_GO
from riido.core.errors import Refusal
from riido.golang import layout
from riido.patch.hunks import PatchMismatch
from riido.patch.reader import read_patch

NOT_GO = "not_go"
_OTHER_SOURCE = re.compile(
    r"\.(py[xi]?|[cm]?[jt]sx?|java|kts?|scala|groovy|clj[sc]?|rb|php|rs|[ch](c|pp|xx)?|cs|fs|swift|mm?|dart"
    r"|exs?|erl|hs|mli?|lua|jl|[rR]|p[lm]|zig|vue|svelte)"
)


def _files_in(row: Mapping[str, object], *keys: str) -> list[str]:
    """A patch that cannot be read has none. It is refused when the row is read."""
    found = []
    for patch in map(row.get, keys):
        if isinstance(patch, str):
            with suppress(PatchMismatch, Refusal):
                found += [file.name for file in read_patch(patch.encode(errors="replace"))]
    return found


def _lists_go_tests(row: Mapping[str, object]) -> bool:
    listed = row.get("FAIL_TO_PASS") or row.get("fail_to_pass") or row.get("f2p_tests") or ""
    return any(map(LOOKS_LIKE_GO.fullmatch, re.split(r"""["']""", str(listed))))


def why_not_go(row: Mapping[str, object]) -> str | None:
    stated = row.get("language") or row.get("repo_language")
    if isinstance(stated, str):
        return None if stated.strip().lower() in ("go", "golang") else f"the row's language is {stated}"
    fixed, tested = _files_in(row, "patch", "fix_patch"), _files_in(row, "test_patch")
    if not fixed or any(layout.is_code(name) or layout.is_go_mod(name) for name in fixed):
        return None
    if any(map(layout.is_test_file, tested)) or row.get("log_parser") == "parse_log_gotest":
        return None
    suffixes = {splitext(name)[1] for name in fixed}
    if others := sorted(filter(_OTHER_SOURCE.fullmatch, suffixes)):
        return f"the row's patch changes {', '.join(others)} files, and no Go"
    # A Go project's fix and its tests may both be data.
    return None if _lists_go_tests(row) else "the row changes no Go file, and lists no Go test"


def require_go(row: object) -> None:
    if isinstance(row, dict) and (why := why_not_go(row)):
        raise Refusal(NOT_GO, why)
