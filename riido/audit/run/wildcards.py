"""Compare with an expected value that holds `{"any": true}` or `{"error": true}`."""

from typing import Any

from riido.audit.formats.cells import tagged


def has_wildcard(expected: bytes) -> bool:
    """A quote inside a string is escaped, so no string can look like one."""
    return b'{"any":true}' in expected or b'{"error":true}' in expected


def _members_match(expected: dict[str, Any], got: dict[str, Any]) -> bool:
    return expected.keys() == got.keys() and all(matches(expected[name], got[name]) for name in expected)


def _objects_match(expected: dict[str, Any], got: dict[str, Any]) -> bool:
    if expected.keys() != got.keys():
        return False
    if tagged(expected, "error") is True:
        return True
    if type(expected.get("struct")) is dict and type(got["struct"]) is dict:
        # Field names are not tags, even `any` and `error`.
        return _members_match(expected["struct"], got["struct"])
    return _members_match(expected, got)


def matches(expected: Any, got: Any) -> bool:
    """Both are canonical values."""
    if tagged(expected, "any") is True:
        return True
    if type(expected) is not type(got):
        return False
    if type(expected) is dict:
        return _objects_match(expected, got)
    if type(expected) is list:
        return len(expected) == len(got) and all(map(matches, expected, got))
    return bool(expected == got)
