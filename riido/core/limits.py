"""Named limits on untrusted input. Each feature keeps its own in a `limits` module."""

from typing import NamedTuple

from riido.core.errors import Refusal

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


class Limit(NamedTuple):
    what: str
    most: int
    unit: str

    @property
    def shown(self) -> str:
        if self.unit == "bytes":
            for name, size in ("GiB", GIB), ("MiB", MIB), ("KiB", KIB):
                if self.most % size == 0:
                    return f"{self.most // size} {name}"
        return f"{self.most:,} {self.unit}"

    def check(self, amount: int, place: object) -> None:
        if amount > self.most:
            message = f"{place} is past the limit of {self.shown} for {self.what}"
            raise Refusal("limit_exceeded", message, "Make it smaller, or split it.")


DOCUMENT = Limit("a TOML or Markdown file", 8 * MIB, "bytes")
RECORD = Limit("a JSON record", 512 * MIB, "bytes")
TREE_FILES = Limit("a source tree", 200_000, "files")
TREE_LINKS = Limit("a source tree", 20_000, "symbolic links")
TREE_BYTES = Limit("a source tree", 2 * GIB, "bytes")
TREE_DEPTH = Limit("the nesting of a source tree", 100, "folders")
# As the go command's own.
MODULE_BYTES = Limit("a module's files", 500 * MIB, "bytes")
