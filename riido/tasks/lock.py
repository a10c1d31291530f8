"""`task.lock.json`: the digests and the tests that a task is held to."""

from typing import Literal

from riido.core.records import Record

LOCK_FILE = "task.lock.json"
# Test names by the import path of their package.
Tests = dict[str, list[str]]


class Recipe(Record, kw_only=True):
    """How a candidate is built. The language and the toolchain are different things."""

    module: str
    module_digest: str
    language: str
    toolchain: str
    race: bool


class Digests(Record, kw_only=True):
    prompt: str
    spec: str
    definition: str
    contract: str
    reference: str
    recipe: str
    source: str
    licences: dict[str, str]
    wrong: dict[str, str]


class Lock(Record, kw_only=True):
    schema: Literal["riido.lock/1"] = "riido.lock/1"
    id: str
    digests: Digests
    recipe: Recipe
    required_tests: Tests
    # Original tests that fail or vary with the reference. They are neither run nor counted.
    excluded_tests: Tests
    # What the guard lets pass, because the base or the reference does it too.
    allowed: list[str]
