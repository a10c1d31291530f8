import shutil

import pytest

from riido.authoring.making import TaskSettings
from riido.authoring.new import new
from tests.authoring.samples import BASE, REQUEST, SOLUTION
from tests.support import write


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    root = write(tmp_path_factory.mktemp("made"), {"request.md": REQUEST})
    source, solved = write(root / "stats", BASE), write(root / "solved", BASE | SOLUTION)
    new(root / "clamp", str(source), TaskSettings(runs=1), solved=solved, prompt=root / "request.md")
    return root / "clamp"


@pytest.fixture
def task_folder(made, tmp_path):
    """A locked task that a test may edit."""
    return shutil.copytree(made, tmp_path / "clamp")
