"""Symbolic links and executable bits, from a task's folder to its tests."""

import os
import shutil

import pytest

from riido.batch.workers import bundles
from riido.batch.workers.candidates import Settings
from riido.core import files
from riido.core.errors import Refusal
from riido.core.shipped import code_digest
from riido.core.special_files import SpecialFiles
from riido.patch.apply import LINK
from riido.patch.diffs import diff
from riido.task import loading, special_files
from riido.task.checkout import checkout
from riido.verify.candidate import reading
from riido.verify.locking.locker import lock
from riido.verify.verifier import Verifier
from tests.samples import CONTRACT, RIGHT, SOURCE, WRONG, encoded, go, make_task, patch
from tests.support import commit, git, write

BASE = SOURCE | {"testdata/real.txt": "real", "testdata/run.sh": "", "shared/one.go": go("const One = 1")}
LINKS = {"testdata/link.txt": "real.txt", "data": "testdata", "loop": "loop", "one.go": "shared/one.go"}
SOLUTION = RIGHT | {"tool.sh": "#!/bin/sh\n"}
TEST = """
func TestFiles(t *testing.T) {
	for _, name := range []string{"testdata/link.txt", "data/real.txt", "testdata/hidden.txt", "added"} {
		if data, err := os.ReadFile(name); string(data) != "real" {
			t.Error(name, err, One)
		}
	}
	for _, name := range []string{"testdata/run.sh", "testdata/hidden.sh", "tool.sh"} {
		if info, err := os.Stat(name); err != nil || info.Mode()&0o100 == 0 {
			t.Error(name, err)
		}
	}
}
"""


def linked_task(folder, **parts):
    contract = CONTRACT | {"files_test.go": go(TEST, "os", "testing"), "testdata/hidden.sh": ""}
    make_task(folder, source=BASE, contract=contract, mutable='["/*.go", "/*.sh"]', **parts)
    SpecialFiles(links=LINKS, executables=["testdata/run.sh"]).write_to(folder / "source")
    (folder / "source/out").symlink_to("../prompt.md")
    hidden = SpecialFiles(links={"testdata/hidden.txt": "link.txt"}, executables=["testdata/hidden.sh"])
    hidden.write_to(folder / "contract")
    added = SpecialFiles(links={"added": "data/real.txt"}, executables=["tool.sh"])
    reference = diff(encoded(BASE), encoded(BASE | SOLUTION), special_after=added)
    return write(folder, {"reference.patch": reference})


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return lock(linked_task(tmp_path_factory.mktemp("tasks") / "linked"))


def test_the_tests_see_them_and_the_lock_names_what_is_left_out(task):
    assert "TestFiles" in task.lock.required_tests["example.com/twice"]
    assert list(task.lock.special_files.left_out) == ["out"]
    verifier = Verifier(task)
    assert verifier.verify(patch(SOLUTION, BASE)).status == "accepted"
    assert verifier.verify(patch(SOLUTION | WRONG, BASE)).reason == "tests_failed"
    assert verifier.verify(task.reference).ignored == []


def test_a_checkout_has_the_sources_alone_and_is_unchanged(task, tmp_path):
    checkout(task, tmp_path)
    assert {name: os.readlink(each) for name, each in files.walk(tmp_path) if each.is_symlink()} == LINKS
    assert git(tmp_path, "ls-tree", "main", "testdata/run.sh").startswith("100755")
    assert git(tmp_path, "status", "--porcelain") == ""
    assert reading.capture(encoded(BASE), tmp_path, LINKS) == b""
    verdict = Verifier(task).verify(write(tmp_path, SOLUTION))
    assert (verdict.status, verdict.ignored) == ("accepted", [])


def as_on_windows(source, target):
    for name, entry in files.walk(source):
        write(target, {name: os.readlink(entry) if entry.is_symlink() else (source / name).read_bytes()})


def following_links(source, target):
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("loop", "hidden.txt", ".git"))


@pytest.mark.parametrize("copy", [as_on_windows, following_links])
def test_a_copy_that_lost_them_is_the_same(task, tmp_path, copy):
    copy(task.folder, tmp_path / "linked")
    copied = loading.load(tmp_path / "linked")
    assert (copied.source_files, copied.contract) == (task.source_files, task.contract)
    checkout(copied, tmp_path / "work")
    copy(tmp_path / "work", tmp_path / "candidate")
    assert reading.read(encoded(BASE), tmp_path / "candidate", lambda _: False, LINKS) == {}


def test_a_worker_gives_the_same_verdict(task):
    verdict = bundles.verify(bundles.pack(task), task.lock_digest, code_digest(), Settings(), task.reference)
    assert verdict.status == "accepted"


def test_no_file_takes_the_place_of_a_link(task, tmp_path):
    over = patch({"one.go": go("const One = 2"), "data/new.go": go("", package="data")}, BASE)
    assert reading.read(encoded(BASE), over, lambda _: True, LINKS) == {"one.go": LINK, "data/new.go": LINK}
    checkout(task, tmp_path)
    (tmp_path / "one.go").unlink()
    (tmp_path / "one.go").symlink_to("twice.go")
    assert Verifier(task).verify(tmp_path).reason == "out_of_scope"


def test_a_commit_gives_what_its_folder_gives(task, tmp_path):
    shutil.copytree(task.folder / "source", tmp_path / "repository/module", symlinks=True)
    head = commit(tmp_path / "repository", {})
    origin = f'git = "../repository"\ncommit = "{head}"\nfolder = "module"'
    draft = loading.read(linked_task(tmp_path / "linked", origin=origin))
    assert special_files.find(draft) == task.lock.special_files


def test_the_contract_is_laid_over_the_source(tmp_path):
    folder = linked_task(tmp_path / "linked")
    write(folder / "contract", {"data/own.txt": "", "testdata/run.sh": ""})
    (folder / "contract/LICENSE").symlink_to("go.mod")
    found = special_files.find(loading.read(folder))
    assert ("data" in found.links, "data" in found.of_source.links) == (False, True)
    assert found.executables == ["testdata/hidden.sh", "tool.sh"]
    assert list(found.left_out) == ["LICENSE", "out"]
    (folder / "contract/again_test.go").symlink_to("files_test.go")
    with pytest.raises(Refusal, match=r"again_test\.go is a link"):
        special_files.find(loading.read(folder))
