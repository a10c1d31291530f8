"""One Harbor trial is judged, with a folder in place of the container. harbor_trials.py has the real ones."""

import asyncio
import json
import os
import shutil
import subprocess
import tarfile
import tomllib
from types import SimpleNamespace

import pytest

from riido.api import Refusal, Unavailable, checkout
from riido.authoring.harbor import export
from riido.integrations.harbor_trial import ExportedTask, reward_of
from riido.integrations.harbor_work import UnreadableWork, unpack
from riido.integrations.limits import HARBOR_WORK
from riido.integrations.rewards.judging import Judge
from tests.samples import RIGHT
from tests.support import write


class FolderAsContainer:
    """Its /app and /tmp lie in a folder. Its first `failures` commands fail, as an engine's can."""

    def __init__(self, root):
        self.root = root
        self.app = root / "app"
        self.failures = 0

    def _inside(self, text):
        return text.replace("/tmp", f"{self.root}/tmp").replace("cd /app", f"cd {self.app}")

    async def exec(self, command, **_):
        if self.failures:
            self.failures -= 1
            raise RuntimeError("the engine does not answer")
        done = subprocess.run(["bash", "-c", self._inside(command)], capture_output=True, text=True)
        return SimpleNamespace(return_code=done.returncode, stdout=done.stdout, stderr=done.stderr)

    async def download_file(self, source_path, target_path):
        shutil.copy(self._inside(source_path), target_path)


@pytest.fixture(scope="module")
def exported(twice, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported") / "twice"
    export(twice.folder, folder)
    return folder


@pytest.fixture
def container(twice, tmp_path):
    checkout(twice, tmp_path / "app")
    (tmp_path / "tmp").mkdir()
    write(tmp_path / "app", RIGHT)
    return FolderAsContainer(tmp_path)


@pytest.fixture
def judged(twice, exported, container, tmp_path):
    def run(**changed):
        metadata = tomllib.loads((exported / "task.toml").read_text())["metadata"] | changed
        judge = Judge(twice.folder.parent, None, "binary")
        return asyncio.run(reward_of(judge, ExportedTask(exported, metadata), container, tmp_path / "logs"))

    return run


def test_clutter_and_a_broken_repository_change_nothing(judged, container, tmp_path):
    write(
        container.app, {".git/HEAD": "broken", ".gitignore": "*", "-C": "", "new\nline": b"\xe9", "core": ""}
    )
    write(tmp_path, {"private.txt": "of the host"})
    os.truncate(container.app / "core", 2 * HARBOR_WORK.most)
    os.mkfifo(container.app / "pipe")
    os.link(container.app / "twice.go", container.app / "backup")
    (container.app / "link").symlink_to(tmp_path / "private.txt")
    assert judged() == 1
    assert json.loads((tmp_path / "logs/verdict.json").read_text())["changed"] == ["twice.go"]
    assert (tmp_path / "logs/left-behind.txt").read_text() == "core\n"
    assert b"of the host" not in (tmp_path / "logs/candidate.patch").read_bytes()


def test_a_link_to_a_solution_on_the_host_is_not_followed(judged, container, tmp_path):
    (container.app / "twice.go").rename(tmp_path / "solved.go")
    (container.app / "twice.go").symlink_to(tmp_path / "solved.go")
    assert judged() == 0


def test_work_that_is_gone_earns_nothing(judged, container, tmp_path):
    shutil.rmtree(container.app)
    assert judged() == 0
    assert "cannot be packed" in (tmp_path / "logs/refused.txt").read_text()


def test_a_fault_of_the_engine_is_never_a_zero(judged, container):
    container.failures = 1
    assert judged() == 1
    container.failures = 2
    with pytest.raises(Unavailable, match="the engine does not answer"):
        judged()


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"riido_lock": "another"}, "was exported with the lock another"),
        ({"riido_task": "thrice"}, "thrice"),
        ({"riido_lock": None}, "lacks `riido_task`"),
    ],
)
def test_another_task_is_refused_even_without_work(judged, container, changed, said):
    shutil.rmtree(container.app)
    with pytest.raises(Refusal, match=said):
        judged(**changed)


def member(name, kind=tarfile.REGTYPE, **fields):
    info = tarfile.TarInfo(name)
    info.type = kind
    for field, value in fields.items():
        setattr(info, field, value)
    return info


LINK_OUT = member("out", tarfile.SYMTYPE, linkname="../outside")
SPARSE = {"GNU.sparse.map": "0,0", "GNU.sparse.size": str(HARBOR_WORK.most + 1)}


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ([member("../outside/a")], "leads out"),
        ([LINK_OUT, member("out/a")], "behind a link"),
        ([LINK_OUT, member("out/a", tarfile.SYMTYPE, linkname="b")], "behind a link"),
        ([member("a", tarfile.SYMTYPE, linkname="../outside/a"), member("a")], "File exists"),
        ([member("a", tarfile.LNKTYPE, linkname="../outside/a")], "neither a file nor a link"),
        ([member("a", tarfile.FIFOTYPE)], "neither a file nor a link"),
        ([member("a" * 300)], "too long"),
        ([member("a/" * 200 + "a")], "100 folders"),
        ([member("a", pax_headers=SPARSE)], "1 GiB"),
        ([member("a", size=100_000)], "damaged"),
    ],
)
def test_a_bad_archive_is_refused_and_writes_nothing_outside(tmp_path, members, said):
    (tmp_path / "outside").mkdir()
    (tmp_path / "work.tar").write_bytes(b"".join(each.tobuf() for each in members))
    with pytest.raises(UnreadableWork, match=said):
        unpack(tmp_path / "work.tar", tmp_path / "work")
    assert os.listdir(tmp_path / "outside") == []
