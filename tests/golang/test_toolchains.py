"""A toolchain is found or installed, and used only if it is the pinned build."""

import hashlib
import http.server
import io
import shutil
import tarfile
import threading
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.core import files
from riido.core.errors import Refusal, Unavailable
from riido.core.records.circumstance import host_platform
from riido.golang.modules import downloads
from riido.golang.testing.channel import read_events
from riido.golang.toolchain import install, pins, releases
from riido.golang.toolchain.identity import identity_of
from tests.damage import DAMAGES
from tests.support import write

SMALL = {
    "VERSION": "go1.27.3\n",
    "bin/go": "go",
    "pkg/tool/x/compile": "compile",
    "src/fmt/print.go": "package fmt",
    "src/go.mod": "module std",
}


def test_the_default_release_has_its_pinned_identity(toolchain):
    assert (toolchain.release, toolchain.pinned) == ("go1.27.3", True)
    assert pins.pin_for("go1.27.3").identity in (None, toolchain.identity)
    assert list(pins.table().releases) == ["go1.27.1", "go1.27.3"]


@pytest.mark.parametrize(
    "name", ["pkg/tool/x/compile", "src/fmt/print.go", "src/fmt/new.go", "src/new/new.go"]
)
def test_any_changed_file_changes_the_identity(tmp_path, name):
    before = identity_of(write(tmp_path, SMALL))
    assert identity_of(write(tmp_path, {name: "changed fmt"})) != before


def test_the_archive_and_the_module_have_one_identity(tmp_path):
    archive = write(tmp_path / "archive", SMALL | {"api/go1.txt": "", "test/bug.go": ""})
    module = write(
        tmp_path / "module", {name.replace("go.mod", "_go.mod"): text for name, text in SMALL.items()}
    )
    assert identity_of(archive) == identity_of(module)


def test_a_changed_standard_library_is_refused(toolchain, tmp_path):
    shutil.copytree(toolchain.root, tmp_path / "go", ignore=shutil.ignore_patterns("testdata", "*_test.go"))
    assert releases.find.__wrapped__("go1.27.3", tmp_path / "go").identity == toolchain.identity
    (tmp_path / "go/src/fmt/print.go").chmod(0o644)
    (tmp_path / "go/src/fmt/print.go").write_text("package fmt\n")
    with pytest.raises(Refusal, match="toolchain_changed"):
        releases.find.__wrapped__("go1.27.3", tmp_path / "go")


@pytest.fixture
def served_archive(tmp_path, monkeypatch):
    """Serve a small archive on loopback, and return its hash."""
    path = tmp_path / f"go1.27.3.{host_platform()}.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for name, text in SMALL.items():
            member = tarfile.TarInfo(f"go/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    with http.server.HTTPServer(
        ("127.0.0.1", 0), partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("RIIDO_GO_ARCHIVES", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield hashlib.sha256(path.read_bytes()).hexdigest()
        server.shutdown()


def test_an_archive_is_installed_only_with_its_pinned_hash(served_archive, tmp_path):
    with pytest.raises(Refusal, match="pinned SHA-256"):
        install.install("go1.27.3", pins.Pin(archive="0" * 64), tmp_path / "refused")
    assert not (tmp_path / "refused").exists()
    install.install("go1.27.3", pins.Pin(archive=served_archive), tmp_path / "taken")
    assert (tmp_path / "taken/identity").read_text() == identity_of(write(tmp_path / "same", SMALL))


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["go/pkg/tool/x/compile", "go/VERSION", "identity"])
def test_a_damaged_installation_is_repaired(served_archive, tmp_path, monkeypatch, damage, name):
    monkeypatch.setenv("RIIDO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(pins, "pin_for", lambda _: pins.Pin(archive=served_archive))
    first = releases.find.__wrapped__("go1.27.3")
    whole = files.read_tree(first.held.path)
    for path in first.held.path / name, *(tmp_path / "cache/stamps").iterdir():
        damage(path)
    assert releases.find.__wrapped__("go1.27.3").identity == first.identity
    assert files.read_tree(first.held.path) == whole


def test_an_unpinned_release_is_never_downloaded():
    with pytest.raises(Unavailable, match="not pinned"):
        releases.find("go1.3.3")


def test_a_module_with_another_sum_is_refused(toolchain):
    with pytest.raises(Refusal, match="module_changed"):
        downloads.module_tree(toolchain, "github.com/dustin/go-humanize", "v1.1.0", "h1:" + "A" * 43 + "=")


@given(st.lists(st.sampled_from([b"P", b"F", b"\0\0\0", b"\1", b"\xff", b"\0"]), max_size=40).map(b"".join))
def test_damaged_events_give_no_more_than_they_hold(data):
    assert sum(9 + len(name) + len(text) for _, name, text in read_events(data)) <= len(data)
