"""Fixtures for every test. Tests share riido's ordinary cache, so Go's library is built once."""

import pytest
from hypothesis import settings

from riido.golang import toolchains

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def toolchain():
    return toolchains.find()
