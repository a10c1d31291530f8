"""Which part of a task a changed file can become, as far as its name tells."""

import re
from typing import Literal

from riido.golang import layout

Role = Literal["source", "test", "data", "module", "other"]

_PROSE = re.compile(
    r"(?i)(^|/)(readme|licen[cs]e|copying|change|authors|contribut|notice|makefile)[^/]*$|\.md$"
)


def _is_for_tools(name: str) -> bool:
    parts = name.split("/")
    return any(part.startswith(".") for part in parts) or parts[-1] in ("go.mod", "go.sum", "go.work")


def role(name: str) -> Role:
    if layout.is_testdata(name):
        return "test"
    if name in ("go.mod", "go.sum") or layout.is_vendored(name):
        return "module"
    if name.endswith((".go", ".s")):
        if layout.is_ignored(name) or layout.is_in_ignored_folder(name):
            return "other"
        return "test" if layout.is_test_file(name) else "source"
    if _is_for_tools(name) or _PROSE.search(name):
        return "other"
    return "data"
