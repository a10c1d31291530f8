import pytest

from riido import api


@pytest.fixture
def work(twice, tmp_path):
    api.checkout(twice, tmp_path / "work")
    return tmp_path / "work"


@pytest.fixture
def shell(twice, work):
    with api.Shell(twice, work) as opened:
        yield opened
