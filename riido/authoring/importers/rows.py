"""Read SWE-bench and Multi-SWE-bench rows, and bring them to one form."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from riido.authoring import limits
from riido.core import records
from riido.core.errors import Refusal

# An array, a string that holds one, or an object keyed by test.
_Tests = list[str] | str | dict[str, Any] | None


class Row(NamedTuple):
    dataset: str
    repo: str
    commit: str
    patch: str
    test_patch: str
    statement: str
    fail_to_pass: list[str]
    pass_to_pass: list[str]


class _SweBench(Struct):
    """`hints_text` is never read, since it can give away the fix."""

    repo: str
    base_commit: str
    patch: str
    test_patch: str
    problem_statement: str
    FAIL_TO_PASS: _Tests = None
    PASS_TO_PASS: _Tests = None


class _Base(Struct):
    sha: str


class _Issue(Struct):
    title: str | None = None
    body: str | None = None


class _MultiSweBench(Struct):
    """The pull request's own title and body are never read, since they describe the fix."""

    org: str
    repo: str
    base: _Base
    fix_patch: str
    test_patch: str
    resolved_issues: list[_Issue]
    f2p_tests: _Tests = None
    s2p_tests: _Tests = None
    n2p_tests: _Tests = None
    p2p_tests: _Tests = None


def _names(place: str, *sets: _Tests) -> list[str]:
    lists = (
        records.decode(each or "[]", list[str], place) if isinstance(each, str) else each for each in sets
    )
    return [name for names in lists for name in names or ()]


def parse(value: object, place: str) -> Row:
    if isinstance(value, dict) and "fix_patch" in value:
        multi = records.convert(value, _MultiSweBench, place)
        statement = "\n\n".join(
            text for each in multi.resolved_issues for text in (each.title, each.body) if text
        )
        failing = _names(place, multi.f2p_tests, multi.s2p_tests, multi.n2p_tests)
        change = (multi.base.sha, multi.fix_patch, multi.test_patch, statement)
        return Row(
            "Multi-SWE-bench", f"{multi.org}/{multi.repo}", *change, failing, _names(place, multi.p2p_tests)
        )
    row = records.convert(value, _SweBench, place)
    change = (row.base_commit, row.patch, row.test_patch, row.problem_statement)
    return Row(
        "SWE-bench", row.repo, *change, _names(place, row.FAIL_TO_PASS), _names(place, row.PASS_TO_PASS)
    )


def identifier(value: object) -> str | None:
    if not isinstance(value, dict):
        return None
    if "instance_id" not in value and {"org", "repo", "number"} <= value.keys():
        return f"{value['org']}__{value['repo']}-{value['number']}"
    return None if value.get("instance_id") is None else str(value["instance_id"])


def _decoded(data: bytes, place: str) -> object:
    try:
        return records.decode(data, object, place)
    except Refusal as error:
        return error


def _members(place: str, value: Any) -> Iterator[tuple[str, object]]:
    """A value is one row, an array of rows, or an object that holds rows by their ids."""
    if isinstance(value, dict) and value and all(isinstance(row, dict) for row in value.values()):
        value = [{"instance_id": name, **row} for name, row in value.items()]
    if isinstance(value, list):
        yield from ((f"row {number}", row) for number, row in enumerate(value, 1))
    else:
        yield place, value


def read(path: Path) -> Iterator[tuple[str, object]]:
    """Yield each row with its place; one that is no JSON comes as its refusal. JSON Lines are streamed."""
    if not path.is_file():
        raise Refusal("bad_path", f"{path} is not a file or a folder", "Check the path.")
    limits.DATASET.check(path.stat().st_size, path)
    with path.open("rb") as file:
        start = file.read(4096)
        if start.startswith((b"PAR1", b"ARROW", b"\x1f\x8b", b"PK\3\4", BOM_UTF16_LE, BOM_UTF16_BE)):
            raise Refusal(
                "invalid_file", f"{path} is not UTF-8 JSON", "Save the rows as JSON Lines in UTF-8."
            )
        file.seek(len(BOM_UTF8) * start.startswith(BOM_UTF8))
        # Any other opening is that of JSON Lines.
        if re.match(rb"\s*(\[|\{\s*\n)", start.removeprefix(BOM_UTF8)):
            limits.ROWS.check(path.stat().st_size, path)
            yield from _members("row 1", records.decode(file.read(), object, path))
            return
        for number, line in enumerate(iter(lambda: file.readline(limits.ROWS.most + 1), b""), 1):
            limits.ROWS.check(len(line), f"{path}, line {number},")
            if line.strip():
                yield from _members(f"line {number}", _decoded(line, f"{path}, line {number},"))
