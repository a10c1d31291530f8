import json
import os
import subprocess
from pathlib import Path

import pytest

from riido.golang.toolchain import releases
from tests.builds.clones import PEOPLE, run_in_clone


def built_by_hand(recorded, gocache, proxy, folder):
    """Run the recorded command without riido. Go's cache is keyed by every setting, so it hides none."""
    build = recorded.result["build"]
    env = build["environment"] | proxy.env
    env |= {"GOCACHE": str(gocache), "GOPATH": f"{folder}/go", "GOFLAGS": "-modcacherw"}
    argv = [releases.find().root / "bin/go", "build", "-o", folder / "tool", *build["command"][2:]]
    subprocess.run(argv, cwd=recorded.root / "app", env=env, check=True)
    return (folder / "tool").read_bytes()


@pytest.mark.parametrize("person", PEOPLE, ids=lambda person: person.user)
@pytest.mark.slow
def test_another_user_with_another_path_and_empty_caches_gets_the_same_bytes(
    recorded, proxy, person, tmp_path
):
    options = {"env": proxy.env, "needed": [proxy.folder], "capture_output": True}
    clone, done = run_in_clone(recorded.root, person, tmp_path, "build", "tool", "--json", **options)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    (theirs,), (ours,) = (map(Path, each["executables"]) for each in (result, recorded.result))
    assert result["status"] == "reproduced" and theirs.is_relative_to(clone)
    assert theirs.read_bytes() == ours.read_bytes()
    assert theirs.stat().st_uid == (os.geteuid() or person.user)
    (gocache,) = (tmp_path / ".cache/riido/gocache").iterdir()
    assert built_by_hand(recorded, gocache, proxy, tmp_path) == ours.read_bytes()
