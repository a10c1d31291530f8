"""Which part of a task a changed file can become, as far as its name tells."""

import re
from typing import Literal

from riido.golang import layout

Role = Literal["source", "test", "data", "module", "other"]

_PROSE = re.compile(
    r"(?i)(^|/)(readme|licen[cs]e|copying|change|authors|contribut|notice|makefile)[^/]*$|\.md$"
)
_TEST_FOLDER = re.compile(r"(^|/)(tests?|fixtures?|golden)/")


def is_fixture(name: str) -> bool:
    """Whether it is no Go, and lies in a folder that is named for tests."""
    return not name.endswith(".go") and bool(_TEST_FOLDER.search(name))


def _is_for_tools(name: str) -> bool:
    return any(part.startswith(".") for part in name.split("/"))


def role(name: str) -> Role:
    if layout.is_vendored(name):
        return "module"
    if layout.is_testdata(name):
        return "test"
    if layout.is_module_file(name):
        return "module"
    if name.endswith((".go", ".s")):
        if layout.is_ignored(name) or layout.is_in_ignored_folder(name):
            return "other"
        return "test" if layout.is_test_file(name) else "source"
    if _is_for_tools(name) or _PROSE.search(name):
        return "other"
    return "data"
