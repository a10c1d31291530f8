"""The cache stays under its cap, and keeps what is in use."""

import os
import subprocess
import time

import pytest

from riido.core import cache, files
from riido.core.cache import trimming, usage
from riido.core.cache.pool import TreeWriter
from riido.core.cache.uses import Uses
from riido.core.errors import Refusal
from riido.core.limits import GIB, MIB
from riido.golang import command, gocache
from riido.golang.build.storage.store import HashedFile, ObjectStore
from riido.sandbox import Mount
from tests.damage import DAMAGES
from tests.support import riido_json, write

DAY = 24 * 3600


@pytest.fixture(autouse=True)
def own_cache(toolchain, tmp_path, monkeypatch):
    monkeypatch.setenv("RIIDO_CACHE", str(tmp_path / "cache"))


def add(kind, name, *texts, days_ago=0):
    """An entry with a file of 1 MiB for each text, or else for its name."""

    def fill(folder):
        writer = TreeWriter(folder)
        for text in texts or [name]:
            writer.write(text, text.encode().ljust(MIB))

    held = cache.entry(kind, name, fill)
    if days_ago:
        os.utime(held.path, (time.time() - days_ago * DAY,) * 2)
    return held


def put(store, name):
    with cache.scratch() as folder:
        files.write_new(folder / name, name.encode().ljust(MIB))
        return store.put(name, HashedFile.of(folder / name))


def on_disk():
    return int(subprocess.check_output(["du", "-sB1", cache.root()]).split()[0])


def names(kind):
    return sorted(os.listdir(cache.root() / kind))


def test_the_oldest_idle_entries_go_and_downloads_only_on_request():
    held = add("tasks", "held", days_ago=3)
    add("tasks", "old", days_ago=2)
    add("tasks", "new", days_ago=1)
    add("repositories", "clone", days_ago=4)
    assert [item.name for item in trimming.trim(int(2.5 * MIB))] == ["old"]
    kinds = riido_json("cache", "trim", "--to", "0")["kinds"]
    assert (kinds["tasks"]["entries"], kinds["repositories"]["entries"]) == (1, 1)
    assert riido_json("cache", "trim", "--to", "0", "--downloads")["bytes"] < 1.5 * MIB
    assert (held.path / "held").exists()


def test_a_shared_file_is_stored_and_counted_once_and_goes_with_its_last_entry():
    add("tasks", "old", "both", "first", days_ago=2)
    add("tasks", "new", "both", "second", days_ago=1)
    write(cache.root(), {"files/not-riido's": "kept", "objects/pack/one": "kept"})
    shown = riido_json("cache")
    assert 3 * MIB < shown["bytes"] < 3.5 * MIB
    assert abs(shown["bytes"] - on_disk()) < 0.05 * MIB
    assert riido_json("cache", "trim", "--to", 2.5 * MIB / GIB)["freed_bytes"] // MIB == 1
    assert on_disk() // MIB == 2
    trimming.trim(0)
    assert (on_disk() // MIB, names("files"), names("objects")) == (0, ["not-riido's"], ["pack"])


@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_to_a_shared_file_reaches_no_new_entry(damage):
    first = add("tasks", "first", "both")
    damage(first.path / "both")
    second = add("tasks", "second", "both")
    add("tasks", "first", "both")
    assert (first.path / "both").read_bytes() == b"both".ljust(MIB)
    assert (first.path / "both").samefile(second.path / "both")


def test_equal_files_of_one_tree_are_two_files(tmp_path):
    writer = TreeWriter(tmp_path / "tree")
    assert writer.write("a", b"same") == writer.write("b", b"same")
    assert not (tmp_path / "tree/a").samefile(tmp_path / "tree/b")


def test_what_was_built_goes_before_downloads_unless_they_are_stale_or_it_is_recent():
    add("repositories", "stale", days_ago=40)
    add("repositories", "clone", days_ago=9)
    add("toolchains", "go", days_ago=8)
    for days_ago, name in enumerate(["last", "second", "third", "built"], 1):
        add("tasks", name, days_ago=days_ago)
    order = [item.name for item in trimming.trim(0, downloads=True)]
    assert order == ["stale", "built", "clone", "third", "second", "last", "go"]


def test_many_tasks_stay_under_the_cap_and_keep_what_they_share(monkeypatch):
    monkeypatch.setenv("RIIDO_CACHE_GIB", str(40 * MIB / GIB))
    measure, measurements = usage.measure, []
    monkeypatch.setattr(usage, "measure", lambda: measurements.append(1) or measure())
    for number in range(40):
        held = add("tasks", f"task{number}")
        store = ObjectStore.shared("", Uses(held))
        assert store.get("library") if number else put(store, "library")
        put(store, f"own{number}")
        cache.trim_when_due()
        assert on_disk() <= 40 * MIB
    assert "task0" not in names("tasks")
    assert len(measurements) < 12


def test_a_task_larger_than_the_cap_keeps_its_files_until_it_is_let_go(monkeypatch):
    monkeypatch.setenv("RIIDO_CACHE_GIB", "0")
    held = add("tasks", "large")
    store = ObjectStore.shared("", Uses(held))
    kept = put(store, "compiled")
    cache.trim_when_due()
    assert (store.get("compiled"), names("tasks")) == (kept, ["large"])
    del held, store
    held = add("tasks", "next")
    cache.trim_when_due()
    assert (names("objects"), names("tasks")) == ([], [held.path.name])


def test_a_lower_cap_applies_at_once_and_a_bad_one_is_refused(monkeypatch):
    add("tasks", "one")
    cache.trim_when_due()
    monkeypatch.setenv("RIIDO_CACHE_GIB", "0")
    cache.trim_when_due()
    assert names("tasks") == []
    for setting in "-1", "nan", "inf", "ten":
        monkeypatch.setenv("RIIDO_CACHE_GIB", setting)
        with pytest.raises(Refusal, match="RIIDO_CACHE_GIB"):
            cache.trim_when_due()


def test_a_build_cache_loses_only_the_files_that_no_running_command_has_used(toolchain, tmp_path):
    packages = {f"{name}/p.go": f"package {name}\n\nconst N = 1\n" for name in ("used", "unused")}
    write(tmp_path / "m", packages | {"go.mod": "module m\n\ngo 1.21\n"})

    def compiled(build_cache, pattern):
        go = command.GoCommand(toolchain, tmp_path / "m", build_cache)
        return command.must_run(go.job(["build", "-v", pattern]), "build").stderr.decode().split()

    assert sorted(compiled(gocache.shared(toolchain), "./...")) == ["m/unused", "m/used"]
    usage.measure()
    time.sleep(0.1)
    running = gocache.shared(toolchain)
    assert compiled(running, "./used") == []
    assert trimming.trim(0)
    assert compiled(running, "./...") == ["m/unused"]
    del running
    trimming.trim(0)
    assert names("gocache") == []


def test_the_copies_that_earlier_releases_made_of_modules_go_before_their_downloads():
    download = "modules/downloads/cache/download/m/@v/v1.0.0.zip"
    copies = ["modules/downloads/m@v1.0.0/m.go", f"modules/{'a' * 64}/m@v1.0.0/m.go"]
    write(cache.root(), dict.fromkeys([download, *copies], bytes(MIB)))
    trimming.trim(int(1.5 * MIB), downloads=True)
    assert [name for name in (download, *copies) if (cache.root() / name).exists()] == [download]
    trimming.trim(0, downloads=True)
    assert names("modules/downloads") == []


def test_two_lenders_that_were_given_the_same_build_share_its_files(toolchain, tmp_path):
    write(tmp_path / "m", {"go.mod": "module m\n\ngo 1.21\n", "m.go": "package m\n"})

    def compiled_in_loan(lender):
        with cache.scratch() as loan:
            gocache.lend(lender.path, "/lender", loan)
            go = command.GoCommand(toolchain, tmp_path / "m", gocache.BuildCache(loan))
            built = command.must_run(go.job(["build", "-v"], Mount(lender.path, "/lender")), "build")
            gocache.take_back(loan, lender.path)
        return built.stderr

    one, other = gocache.for_lending("one"), gocache.for_lending("other")
    assert [compiled_in_loan(lender) for lender in (one, other, one)] == [b"m\n", b"m\n", b""]
    kept = [path.relative_to(other.path) for path in other.path.glob("*/*")]
    assert {name.name[-2:] for name in kept} == {"-a", "-d"}
    assert all((one.path / name).samefile(other.path / name) for name in kept if (one.path / name).exists())
    assert any((one.path / name).exists() for name in kept)
