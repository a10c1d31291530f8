"""Fixtures for every test. Tests share riido's ordinary cache, so Go's library is built once."""

import signal

import pytest
from hypothesis import settings

from riido.golang.toolchain import releases
from riido.verify.locking.locker import lock
from tests.samples import make_task

# A shell starts a background job with Ctrl-C ignored, and every command under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _state_apart(tmp_path_factory):
    """An import notes its clones there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def toolchain():
    return releases.find()


@pytest.fixture(scope="session")
def twice(tmp_path_factory):
    """The locked task of `tests.samples`. Copy it before changing it."""
    return lock(make_task(tmp_path_factory.mktemp("tasks") / "twice", seconds=1))
