"""Tasks share modules and files in the cache, and each still sees only its own."""

import os
import zipfile

import pytest

from riido.api import Verifier, lock_task
from riido.core import cache, files
from riido.core.special_files import SpecialFiles
from riido.golang.build.storage.trees import Layers, StoredLayers
from riido.golang.build.storage.workspaces import Workspaces
from riido.golang.modules import downloads
from riido.golang.modules.module_tree import ModuleTree, Root
from riido.golang.modules.pinned import PinnedModules
from tests.damage import DAMAGES
from tests.samples import CONTRACT, SOURCE, double, encoded, go, make_task, patch
from tests.support import write

# No other run has had these modules unpacked.
HOST = f"r{os.urandom(6).hex()}.example.com"
SEES = f"""func TestSees(t *testing.T) {{
	found, _ := filepath.Glob("/gomod/{HOST}/*")
	zips, _ := filepath.Glob("/gomod/cache/download/{HOST}/used/@v/*.zip")
	all := fmt.Sprint(found, zips)
	if !strings.Contains(all, "used@v1.0.0") || strings.Contains(all, "v1.1.0") {{
		t.Fatal(all)
	}}
}}"""


def publish(proxy, name, version, body, *imports):
    go_mod = f"module {HOST}/{name}\n"
    served = {f"{version}.info": f'{{"Version": "{version}"}}', f"{version}.mod": go_mod, "list": version}
    with zipfile.ZipFile(write(proxy / HOST / name / "@v", served) / f"{version}.zip", "w") as archive:
        for file, text in {"go.mod": go_mod, "é.go": go(body, *imports, package="p")}.items():
            archive.writestr(f"{HOST}/{name}@{version}/{file}", text)


def required(toolchain, *names, lines=""):
    start = (SOURCE["go.mod"] + lines).encode()
    go_mod, go_sum = downloads.requirements(toolchain, start, [f"{HOST}/{name}" for name in names])
    return {"go.mod": go_mod, "go.sum": go_sum}


def pinned(toolchain, tree):
    return PinnedModules(toolchain, [ModuleTree.of(toolchain, tree).pins(Root(""))])


@pytest.fixture
def proxy(tmp_path, monkeypatch):
    for name, value in {"GOPROXY": (tmp_path / "proxy").as_uri(), "GOPRIVATE": "", "GONOPROXY": ""}.items():
        monkeypatch.setenv(name, value)
    return tmp_path / "proxy"


def test_a_task_unpacks_what_it_needs_and_sees_no_later_version(toolchain, proxy, tmp_path, monkeypatch):
    publish(proxy, "used", "v1.0.0", "const One = 1")
    publish(proxy, "fork", "v1.0.0", "const Two = 2")
    lines = f"require {HOST}/spare v1.0.0\nreplace {HOST}/spare => {HOST}/fork v1.0.0\n"
    pins = required(toolchain, "used", "spare@v1.0.0", lines=lines)
    publish(proxy, "used", "v1.1.0", "const One = 11")
    later = downloads.dependencies(toolchain, required(toolchain, "used"))
    assert (later.path / HOST / "used@v1.1.0/é.go").exists()

    source = SOURCE | pins | {"one.go": go("const one = p.One", f"{HOST}/used")}
    contract = CONTRACT | {"sees_test.go": go(SEES, "fmt", "path/filepath", "strings", "testing")}
    task = lock_task(make_task(tmp_path / "task", source=source, contract=contract), runs=1)
    assert pinned(toolchain, pins).at_hand() == {f"{HOST}/used@v1.0.0"}
    monkeypatch.setenv("GOPROXY", "off")
    importer = {"twice.go": double(imports=[f"{HOST}/spare"], result="p.Two * one * n")}
    for plain in False, True:
        assert Verifier(task, plain=plain).verify(patch(importer, source)).status == "accepted"


def test_two_tasks_that_pin_one_version_to_other_files_each_get_their_own(toolchain, proxy, monkeypatch):
    trees = {}
    for body in "const N = 1", "const N = 2":
        publish(proxy, "moved", "v1.0.0", body)
        trees[body] = required(toolchain, "moved")
        pinned(toolchain, trees[body])
    monkeypatch.setenv("GOPROXY", "off")
    for body, tree in trees.items():
        assert body in pinned(toolchain, tree).on_host(f"/gomod/{HOST}/moved@v1.0.0/é.go").read_text()


def test_two_sets_of_requirements_have_one_copy_of_a_module(toolchain, proxy):
    publish(proxy, "common", "v1.0.0", "const N = 3")
    trees = [required(toolchain, "common", lines=f"// {word}\n") for word in ("one", "other")]
    one, other = (downloads.dependencies(toolchain, tree) for tree in trees)
    assert one.path != other.path
    for name in f"{HOST}/common@v1.0.0/é.go", f"cache/download/{HOST}/common/@v/v1.0.0.zip":
        assert (one.path / name).samefile(other.path / name)


TREE = encoded({"a/b/only": "1", "a/kept": "2", "file": "3"})


@pytest.fixture
def open_workspaces(tmp_path, monkeypatch):
    monkeypatch.setenv("RIIDO_CACHE", str(tmp_path / "cache"))

    def opened():
        layers = StoredLayers("tree", lambda: Layers(TREE, {}, {"tests/x_test.go": b""}), ())
        return Workspaces(layers, SpecialFiles(), [Root("")])

    return opened


def test_a_workspace_keeps_nothing_of_the_one_before(open_workspaces):
    workspaces = open_workspaces()
    swapped = {"a/b/only": None, "a/b": b"a file", "file": None, "file/new/deep": b"4", "a/kept": b"5"}
    for changes, folders in (
        (swapped, "a file file/new tests"),
        ({}, "a a/b tests"),
        ({"a/b/only": None}, "a tests"),
    ):
        with workspaces.opened(changes) as workspace:
            tree = workspace.tree
            assert files.read_tree(tree) == {name: data for name, data in (TREE | changes).items() if data}
            assert sorted(str(path.relative_to(tree)) for path in tree.rglob("*/")) == folders.split()


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_spare_tree_is_not_used(open_workspaces, damage):
    with open_workspaces().opened({}):
        pass
    (spare,) = cache.root().glob("tasks/*/spares/*/file")
    damage(spare)
    with open_workspaces().opened({}) as workspace:
        assert files.read_tree(workspace.tree) == TREE
