"""`task.lock.json`: the digests and the tests that a task is held to."""

from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from riido.core.records import Record, SparseRecord
from riido.core.special_files import NONE, SpecialFiles
from riido.golang.testing.surroundings import Surroundings
from riido.task.build_needs import NOTHING_MORE, BuildNeeds
from riido.task.set_aside import SetAside

LOCK_FILE = "task.lock.json"
# Test names by the import path of their package.
Tests = dict[str, list[str]]
SetAsideTests = dict[str, dict[str, SetAside]]


class Fixes(NamedTuple):
    """The keys of a lock that say what the change has to do."""

    must_fix: Tests
    tried_first: Tests


class TaskRecipe(Record):
    """How a candidate is built. The language and the toolchain are different things."""

    module: str
    module_digest: str
    language: str
    toolchain: str
    race: bool


class Digests(Record):
    prompt: str
    spec: str
    definition: str
    contract: str
    reference: str
    recipe: str
    source: str
    licences: dict[str, str]
    wrong: dict[str, str]


class Protection(Record):
    """What belongs to the contract besides its own files, and what a candidate may do all the same."""

    # Test support: files of the source, and whole packages by their folder with a final slash.
    support: list[str]
    # For each package's folder, what the guard lets pass because the base or the reference does it there.
    allowed: dict[str, list[str]]
    # For each test binary, what the reference does at run time to the things that the tests rely on.
    acts: dict[str, list[str]]


class Lock(SparseRecord):
    schema: Literal["riido.lock/1", "riido.lock/2"] = "riido.lock/2"
    id: str
    digests: Digests
    recipe: TaskRecipe
    required_tests: Tests
    # Those of them that the untouched source does not pass. Without it, that is found on opening the task.
    must_fix: Tests | None = None
    # The top-level tests among those, in each package where the reference passes them without the rest.
    tried_first: Tests = Field(default_factory=dict)
    # Original tests that fail or vary with the reference. They are neither run nor counted.
    # `*` stands for all of a package's.
    excluded_tests: Tests
    # Why each is excluded, and which tests skip themselves, by package and name.
    set_aside: SetAsideTests = Field(default_factory=dict)
    # What each package's tests get, where that is more than all get.
    surroundings: dict[str, Surroundings] = Field(default_factory=dict)
    build: BuildNeeds = NOTHING_MORE
    # Of the source with the contract laid over it. They are taken from here, since many copies lose them.
    special_files: SpecialFiles = NONE
    # Version 2 alone. For version 1 it is worked out when the task is opened.
    protection: Protection | None = None
    # How the fast path differed from the plain one, if it did. The go command then builds each candidate.
    plain_because: str | None = None
    # Version 1 alone: allowances for the whole module. They count only in the lock's digest.
    allowed: list[str] | None = None

    @model_validator(mode="after")
    def _require_keys_of_version(self) -> Self:
        if self.schema == "riido.lock/1":
            fits = self.allowed is not None and self.protection is None
        else:
            fits = self.allowed is None and self.protection is not None
        if not fits:
            raise ValueError("version 1 has `allowed`, and version 2 has `protection` in its place")
        return self
