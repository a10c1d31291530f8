"""Each kind of cache entry is found damaged, and made again."""

import os
import shutil
import zipfile

import pytest

from riido.core import cache, files, git
from riido.core.cache import inventory, trimming
from riido.core.digests import key
from riido.core.errors import Unavailable
from riido.golang import command, gocache
from riido.golang.modules import downloads
from riido.task import clones
from tests.damage import DAMAGES, empty, files_in, zero
from tests.support import commit, write

TREE = {"a": b"first", "deep/er/b": b"second"}
LIBRARY = {"go.mod": "module example.com/library\n", "library.go": "package library\n"}


@pytest.fixture(autouse=True)
def own_cache(toolchain, tmp_path, monkeypatch):
    monkeypatch.setenv("RIIDO_CACHE", str(tmp_path / "cache"))


def fill(folder):
    files.write_tree(folder, TREE)
    files.make_folder(folder / "later")


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", [*TREE, "../../inventories/tasks/one.inventory-2"])
def test_a_damaged_entry_is_repaired_while_it_is_held(damage, name):
    held = cache.entry("tasks", "one", fill)
    write(held.path, {"later/added": "kept"})
    damage(held.path / name)
    assert cache.entry("tasks", "one", fill).is_intact()
    assert files.read_tree(held.path) == TREE | {"later/added": b"kept"}
    assert trimming.trim(0) == []
    cache.entry("tasks", "one", pytest.fail)


def test_a_holder_learns_of_damage_even_after_its_repair():
    held = cache.entry("tasks", "one", fill)
    os.link(held.path / "a", held.path / "later/link")
    assert held.is_intact()
    os.utime(held.path / "a", (0, 0))
    held = cache.entry("tasks", "one", pytest.fail)
    empty(held.path / "a")
    assert not held.is_intact()
    cache.entry("tasks", "one", fill)
    assert not held.is_intact()


def test_a_lost_folder_is_made_again():
    shutil.rmtree(cache.entry("tasks", "one", fill).path / "later")
    assert (cache.entry("tasks", "one", fill).path / "later").is_dir()


def test_content_that_a_power_cut_lost_is_found_though_no_status_changed(monkeypatch):
    path = cache.entry("tasks", "one", fill).path
    before = os.lstat(path / "a")
    zero(path / "a")
    lstat = os.lstat
    monkeypatch.setattr(os, "lstat", lambda name: before if name == bytes(path / "a") else lstat(name))
    assert inventory.check(path, cache.record_of(path))
    monkeypatch.setattr(inventory, "boot_id", lambda: "the next boot")
    assert not inventory.check(path, cache.record_of(path))


def test_a_repair_that_fails_serves_nothing():
    empty(cache.entry("tasks", "one", fill).path / "a")
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            cache.entry("tasks", "one", lambda _: 1 / 0)
    with pytest.raises(Unavailable, match="cache_damaged"):
        cache.entry("tasks", "one", fill, is_sound=lambda _: False)


def test_a_trim_takes_the_inventory_too():
    cache.entry("tasks", "one", fill)
    trimming.trim(0)
    assert files_in(cache.root() / "inventories") == []


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_clone_is_fetched_again(tmp_path, damage):
    head, url = commit(tmp_path / "origin", TREE), (tmp_path / "origin").as_uri()
    clone = clones.fetch(url, head).path
    blob = git.list_tree(clone, head)["a"].oid
    for has_inventory in True, False:
        for name in "HEAD", f"objects/{blob[:2]}/{blob[2:]}":
            damage(clone / name)
            if not has_inventory:
                cache.forget(clone)
            assert git.read_tree(clones.fetch(url, head).path, head) == TREE


def test_a_whole_clone_with_no_inventory_opens_offline(tmp_path):
    head, url = commit(tmp_path / "origin", TREE), (tmp_path / "origin").as_uri()
    cache.forget(clones.fetch(url, head).path)
    shutil.rmtree(tmp_path / "origin")
    assert git.read_tree(clones.fetch(url, head).path, head) == TREE


@pytest.fixture
def user_of_library(toolchain, tmp_path, monkeypatch):
    """A go.mod and go.sum that require a module from a proxy in a folder."""
    served = {"list": "v1.0.0\n", "v1.0.0.info": '{"Version": "v1.0.0"}', "v1.0.0.mod": LIBRARY["go.mod"]}
    folder = write(tmp_path / "proxy/example.com/library/@v", served)
    with zipfile.ZipFile(folder / "v1.0.0.zip", "w") as archive:
        for name, text in LIBRARY.items():
            archive.writestr(f"example.com/library@v1.0.0/{name}", text)
    for name, value in {"GOPROXY": (tmp_path / "proxy").as_uri(), "GOPRIVATE": "", "GONOPROXY": ""}.items():
        monkeypatch.setenv(name, value)
    pins = downloads.requirements(toolchain, b"module user\n\ngo 1.21\n", ["example.com/library"])
    return dict(zip(["go.mod", "go.sum"], pins, strict=True))


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("suffix", [".zip", ".mod"])
def test_damaged_modules_are_fetched_again(toolchain, user_of_library, monkeypatch, damage, suffix):
    checksum = user_of_library["go.sum"].split()[2].decode()
    library = downloads.dependencies(toolchain, user_of_library).path / "example.com/library@v1.0.0"
    whole = {name: text.encode() for name, text in LIBRARY.items()}

    def damage_every(name):
        for path in list(cache.root().rglob(name)):
            damage(path)

    def damage_and_read():
        damage_every("library.go")
        downloads.dependencies(toolchain, user_of_library)
        return files.read_tree(library)

    damage_every(f"v1.0.0{suffix}")
    assert downloads.module_tree(toolchain, "example.com/library", "v1.0.0", checksum) == whole
    damage_every(f"v1.0.0{suffix}")
    assert damage_and_read() == whole
    monkeypatch.setenv("GOPROXY", "off")
    assert damage_and_read() == whole
    assert downloads.module_tree(toolchain, "example.com/library", "v1.0.0", checksum) == whole
    damage_every(f"v1.0.0{suffix}")
    with pytest.raises(Unavailable, match="module_unavailable"):
        damage_and_read()


def test_modules_with_the_inventory_of_an_earlier_release_open_offline(
    toolchain, user_of_library, monkeypatch
):
    path = downloads.dependencies(toolchain, user_of_library).path
    whole = files.read_tree(path)
    cache.forget(path)
    # MessagePack, after its checksum.
    body = b"\x92\xa4boot\x90"
    cache.record_of(path, "inventory").write_bytes(key(body).encode() + body)
    monkeypatch.setenv("GOPROXY", "off")
    assert downloads.dependencies(toolchain, user_of_library).is_intact()
    assert files.read_tree(path) == whole


@pytest.mark.parametrize("damage", DAMAGES)
def test_the_go_command_builds_on_a_damaged_build_cache(toolchain, tmp_path, damage):
    source = {
        "go.mod": "module m\n\ngo 1.21\n",
        "low/low.go": "package low\n\nconst N = 1\n",
        "m.go": 'package m\n\nimport "m/low"\n\nvar N = low.N\n',
    }

    def build():
        go = command.GoCommand(toolchain, tmp_path / "m", gocache.shared(toolchain))
        command.must_run(go.job(["build", "."]), "build")
        return go.build_cache.path

    files.write_tree(tmp_path / "m", {name: text.encode() for name, text in source.items()})
    for path in build().glob("*/*-d"):
        damage(path)
    write(tmp_path / "m", {"m.go": source["m.go"] + "var M = 2\n"})
    assert any(path.read_bytes().startswith(b"!<arch>") for path in build().glob("*/*-d"))
