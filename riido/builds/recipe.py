"""A build recipe, and the go command that it stands for.

The command and its environment are stored in records, so they are fixed for this schema.
"""

import posixpath
import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from riido.builds import limits
from riido.core import files, records
from riido.core.records import SparseRecord

_ALWAYS = ("-trimpath", "-buildvcs=false")
# Every setting of the go command that can reach an executable. An empty one is at its default.
_PINNED = {
    "CGO_ENABLED": "0",
    "GO111MODULE": "on",
    "GOAMD64": "v1",
    "GOARM64": "v8.0",
    "GOCOMPILEDEBUG": "",
    "GODEBUG": "",
    "GOENV": "off",
    "GOEXPERIMENT": "",
    "GOFIPS140": "off",
    "GOFLAGS": "",
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "GOWORK": "off",
    "GO_EXTLINK_ENABLED": "",
    "GO_LDSO": "",
}
# Those that a recipe may set.
_VARIABLES = (
    "GO386",
    "GOAMD64",
    "GOARM",
    "GOARM64",
    "GOEXPERIMENT",
    "GOFIPS140",
    "GOMIPS",
    "GOMIPS64",
    "GOPPC64",
    "GORISCV64",
    "GOWASM",
)
_FLAGS = ("-asmflags", "-buildmode", "-gcflags", "-ldflags", "-p", "-pgo", "-tags")
# Go honours a quote only at the start of a word, and reads a word that starts with @ as a file of flags.
_DEFINITION = r"""-X[ =][^\s'"@]\S*|-X '[^'@][^']*'|-X "[^"@][^"]*["]"""
_PLAIN_TOOL_FLAGS = re.compile(rf"(?:all=)?(?:(?:-[swNl]|-buildid=[\w.-]*|{_DEFINITION})(?: +|\Z))*")


def _is_allowed_flag(flag: str) -> bool:
    name, equals, _ = flag.partition("=")
    return flag in _ALWAYS or (equals == "=" and name in _FLAGS)


class BuildRecipe(SparseRecord):
    """What to build. Defaults are left out of records, so a key added later changes none."""

    schema: Literal["riido.build/1"]
    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+-]*$(?!\n)", max_length=200)]
    # The folder of go.mod, from the repository's root.
    module: str = "."
    # From the module's folder: `.`, `./cmd/tool` or `./cmd/...`.
    package: str
    toolchain: Annotated[str, Field(min_length=1)]
    targets: Annotated[list[str], Field(min_length=1)]
    flags: list[str] = Field(default_factory=list)
    environment: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _require_valid(self) -> Self:
        limits.TARGETS.check(len(self.targets), "the recipe")
        limits.FLAGS.check(sum(map(len, self.flags)), "the recipe")
        if "\0" in "".join([self.module, self.package, *self.flags, *self.environment.values()]):
            raise ValueError("a value holds a NUL character")
        if self.folder and not files.is_inside(self.folder):
            raise ValueError("`module` is a folder inside the repository, named from its root")
        if not re.match(r"\.(/|\Z)", self.package) or ".." in self.package.split("/"):
            raise ValueError("`package` is a path inside the module, such as `.` or `./cmd/tool`")
        for target in self.platforms:
            if not re.fullmatch("[a-z0-9]+-[a-z0-9]+", target):
                raise ValueError(f"the target {target!r} is not written as `linux/amd64`")
        for flag in self.flags:
            if not _is_allowed_flag(flag):
                raise ValueError(f"the flag {flag!r} is not NAME=VALUE with one of {', '.join(_FLAGS)}")
        for name, value in self.environment.items():
            if name not in _VARIABLES and _PINNED.get(name) != value:
                raise ValueError(f"{name}={value} cannot be set; a recipe may set {', '.join(_VARIABLES)}")
        return self

    @property
    def folder(self) -> str:
        """The module's folder as Git names it: the root's name is empty."""
        folder = posixpath.normpath(self.module)
        return "" if folder == "." else folder

    @property
    def platforms(self) -> list[str]:
        """The targets as riido names platforms, such as `linux-amd64`."""
        return sorted({target.lower().replace("/", "-") for target in self.targets})

    @property
    def arguments(self) -> list[str]:
        """What goes between `go build` and the package."""
        return [*_ALWAYS, *(flag for flag in self.flags if flag not in _ALWAYS)]

    @property
    def variables(self) -> dict[str, str]:
        return _PINNED | self.environment

    @property
    def ignores_workspace(self) -> bool:
        return self.environment.get("GOWORK") == "off"

    @property
    def is_plain(self) -> bool:
        """False if a flag might make a tool write files or run programs, as `-ldflags=-o=FILE` does."""
        for flag in self.flags:
            name, _, value = flag.partition("=")
            if name.endswith("flags") and not _PLAIN_TOOL_FLAGS.fullmatch(value):
                return False
        return True


def parse(data: bytes, place: object) -> BuildRecipe:
    """Read a recipe from a blob, which may have been committed with a byte-order mark."""
    return records.parse_toml(data.decode("utf-8-sig", errors="replace"), BuildRecipe, place)
