"""A user's repository. Its programs import only the runtime, so that an empty cache costs little."""

import base64
import hashlib
import shutil
import zipfile
from types import SimpleNamespace

import pytest

from tests.builds.samples import GO_MOD, LIBRARY, MAIN, recipe
from tests.support import commit, riido_json, write


def _sum(files):
    lines = "".join(f"{hashlib.sha256(files[name].encode()).hexdigest()}  {name}\n" for name in sorted(files))
    return hashlib.sha256(lines.encode()).digest()


@pytest.fixture(scope="session")
def proxy(tmp_path_factory):
    """A module proxy in a folder, with one module."""
    folder = tmp_path_factory.mktemp("proxy")
    folder.chmod(0o755)
    files = {f"example.com/greeting@v1.2.0/{name}": text for name, text in LIBRARY.items()}
    versions = write(folder / "example.com/greeting/@v", {"v1.2.0.mod": LIBRARY["go.mod"]})
    write(versions, {"v1.2.0.info": '{"Version": "v1.2.0"}'})
    with zipfile.ZipFile(versions / "v1.2.0.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    sums = {"v1.2.0": _sum(files), "v1.2.0/go.mod": _sum({"go.mod": LIBRARY["go.mod"]})}
    go_sum = "".join(f"example.com/greeting {v} h1:{base64.b64encode(s).decode()}\n" for v, s in sums.items())
    env = {"GOPROXY": folder.as_uri(), "GOPRIVATE": "", "GONOPROXY": ""}
    return SimpleNamespace(folder=folder, env=env, go_sum=go_sum, dir_hash=sums["v1.2.0"].hex())


@pytest.fixture(scope="session")
def recorded(tmp_path_factory, proxy):
    """A module in a subfolder, with a dependency and a local replacement, and its committed record."""
    root = tmp_path_factory.mktemp("recorded") / "café project"
    files = {
        "app/go.mod": GO_MOD,
        "app/go.sum": proxy.go_sum,
        "app/cmd/tool/main.go": MAIN,
        "local/go.mod": "module example.com/local\n\ngo 1.22\n",
        "local/local.go": 'package local\n\nconst Name = "world"\n',
        "recipes/builds/tool.toml": recipe(
            module="app", package="./cmd/tool", flags=["-ldflags=-X main.v=1.0"]
        ),
    }
    commit(root, files)
    result = riido_json("build", "tool", cwd=root, env=proxy.env, expect=0)
    commit(root, {}, "Record the build")
    return SimpleNamespace(root=root, result=result)


@pytest.fixture
def repository(recorded, tmp_path):
    """A copy of it at another path, to change."""
    return shutil.copytree(recorded.root, tmp_path / "copy", ignore=shutil.ignore_patterns("dist"))
