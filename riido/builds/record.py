"""`build.json`: what was built from what. All but `circumstance` is deterministic."""

from typing import Literal

from riido.builds.recipe import BuildRecipe
from riido.core.git import CommitId
from riido.core.records import Record, SparseRecord
from riido.core.records.circumstance import Circumstance
from riido.core.records.seals import ATTRIBUTES, SEAL

BUILD_FILE, PROVENANCE_FILE = "build.json", "provenance.json"
RECORD_FILES = (BUILD_FILE, PROVENANCE_FILE, ATTRIBUTES, SEAL)
SCHEMA = "riido.build-record/1"
EVIDENCE = "evidence/builds"


class RecipeFile(Record):
    commit: CommitId
    path: str


class BuildSource(SparseRecord):
    commit: CommitId
    # The folders of the modules that are built and of their local replacements, from the repository's root.
    folders: list[str]
    tree: str
    # The go.work that applied. A record without one was built with GOWORK=off, and replays so.
    workspace: str | None = None


class BuildToolchain(Record):
    """The toolchain that ran. Its release is not the recipe's if `--go` tried another."""

    release: str
    platform: str
    identity: str


class Executable(Record):
    target: str
    name: str
    sha256: str
    size: int
    # The lines of `go version -m`, with spaces for tabs.
    build_info: list[str]

    @property
    def path(self) -> str:
        return f"{self.target}/{self.name}"

    @property
    def modules(self) -> list[str]:
        """The lines that name the package and its modules, which no toolchain changes."""
        return [line for line in self.build_info if line.startswith(("path ", "mod ", "dep ", "=> "))]


class BuildRecord(Record):
    schema: Literal["riido.build-record/1"] = "riido.build-record/1"
    recipe: BuildRecipe
    recipe_file: RecipeFile
    source: BuildSource
    toolchain: BuildToolchain
    # With GOOS and GOARCH from the target, these repeat the build by hand in the module's folder.
    command: list[str]
    environment: dict[str, str]
    executables: list[Executable]
    circumstance: Circumstance

    def observation(self) -> dict[str, object]:
        return self.model_dump(exclude={"circumstance"})
