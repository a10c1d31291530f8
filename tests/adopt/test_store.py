import pytest

from riido.adopt.store import ProposalStore
from riido.core.errors import Unavailable
from tests.support import git


def test_a_state_folder_that_exists_but_cannot_be_written_names_its_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    git(tmp_path, "init")
    store = ProposalStore(tmp_path / "PLAN.md", tmp_path)
    store.folder.parent.mkdir(parents=True)
    # Not even root can make a file in /proc.
    store.folder.symlink_to("/proc")
    with pytest.raises(Unavailable) as caught:
        store.prepare()
    assert "XDG_STATE_HOME" in caught.value.remedy
