import shutil

import pytest

from tests.samples import make_task
from tests.server.support import serving


@pytest.fixture(scope="session")
def tasks(twice, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    shutil.copytree(twice.folder, folder / "twice")
    make_task(folder / "unlocked")
    return folder


@pytest.fixture(scope="session")
def server(tasks):
    """With the default settings."""
    with serving(tasks) as running:
        yield running
