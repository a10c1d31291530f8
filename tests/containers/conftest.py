"""These tests need root and Podman, so only the sessions `containers` and `deployments` run them."""

import shutil
from contextlib import contextmanager

import pytest

from riido.core import files
from tests.containers import podman
from tests.containers.cases import CANDIDATES, TOKEN
from tests.containers.running import USER, run_options, started
from tests.samples import patch
from tests.support import write


@pytest.fixture(scope="session")
def work(tmp_path_factory, twice):
    """The folder that containers see as /work: a locked task, and a patch for each candidate."""
    folder = files.make_folder(tmp_path_factory.mktemp("containers") / "work")
    shutil.copytree(twice.folder, folder / "tasks/twice")
    return write(folder, {f"{name}.patch": patch(edits) for name, edits in CANDIDATES.items()})


@pytest.fixture(scope="session")
def default(work):
    """The image as it starts by itself: the server, as an ordinary user."""
    options = [*run_options(USER), "--volume", f"{work}:/work:ro", "--env", f"RIIDO_TOKEN={TOKEN}"]
    with started(*options, podman.image()) as container:
        yield container


@pytest.fixture(scope="session")
def start(default, work):
    """Start a container with other options. It borrows the first one's files, which vfs is slow to copy."""
    root = podman.podman("mount", default.name).stdout.strip()

    @contextmanager
    def starting(user, *options):
        usual = [*run_options(user), "--volume", f"{work}:/work:ro", "--workdir", "/work"]
        as_image = ["--user", f"{user}:{user}", "--env", "RIIDO_CACHE=/cache/riido"]
        with started(*usual, *as_image, *options, "--rootfs", root, "tini", "sleep", "infinity") as container:
            yield container

    return starting
