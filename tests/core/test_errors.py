import pytest

from riido.core.errors import Unavailable
from riido.task import clones


def test_a_message_holds_no_password_of_a_url(tmp_path, monkeypatch):
    monkeypatch.setenv("RIIDO_CACHE", str(tmp_path / "cache"))
    with pytest.raises(Unavailable, match="source_unavailable") as failure:
        clones.fetch(f"file://someone:p@ssword@localhost{tmp_path}/absent", "1" * 40)
    assert f"file://localhost{tmp_path}/absent" in failure.value.message
    assert "ssword" not in f"{failure.value!r} {failure.value}"
