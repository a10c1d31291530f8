"""Run controls in a process of their own, since Inspect takes over the logging of its process."""

import json
import os
import subprocess
import sys
import tomllib

from riido.core import cache
from riido.verify.locking.locker import lock
from tests.samples import go, make_task
from tests.support import ROOT, write

TEST = "func TestDouble{0}(t *testing.T) {{\n\tif Double({0}) != 2*{0} {{\n\t\tt.Fail()\n\t}}\n}}\n\n"
CONTRACT = {"double_test.go": go(TEST.format(1) + TEST.format(21), "testing")}


def installed(folder):
    """The entry points of pyproject.toml, as an editable installation has them."""
    points = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["inspect_ai"]
    info = {
        "METADATA": "Metadata-Version: 2.1\nName: riido\nVersion: 0\n",
        "entry_points.txt": "[inspect_ai]\n" + "".join(f"{name} = {to}\n" for name, to in points.items()),
        "direct_url.json": json.dumps({"dir_info": {"editable": True}, "url": ROOT.as_uri()}),
    }
    return write(folder / "riido-0.dist-info", info).parent


def report_of(folder, *controls):
    task = lock(make_task(folder / "tasks/twice", contract=CONTRACT, seconds=1), runs=1)
    env = {
        **os.environ,
        "PYTHONPATH": f"{installed(folder / 'site')}:{ROOT}",
        "RIIDO_CACHE": str(cache.root()),
        **dict.fromkeys(["XDG_DATA_HOME", "XDG_CACHE_HOME"], str(folder / "own")),
    }
    offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    argv = [*offline, sys.executable, "-m", "tests.integrations.inspect_controls", folder / "tasks"]
    subprocess.run([*argv, *controls], cwd=folder, env=env, check=True)
    assert (task.folder / "reference.patch").read_bytes() == task.reference
    assert os.listdir(folder / "tasks") == ["twice"]
    return json.loads((folder / "report.json").read_text())


def seen_by_model(sample):
    """With the score's explanation, which a solver may pass on."""
    seen = "\n".join([*sample["seen"], sample["explanation"]])
    assert "Make `Double` double." in seen
    assert "TestDouble" not in seen and "double_test" not in seen
    return seen
