import re
import shlex

from tests.authoring.samples import BASE, constant
from tests.support import ROOT, commit, riido


def test_the_example_runs(tmp_path):
    commit(tmp_path / "stats", BASE)
    commit(tmp_path / "stats", constant("One", 1), "Add One\n\nIt returns 1.")
    for line in re.search(r"```sh\n(.*?)```", (ROOT / "docs/authoring.md").read_text(), re.S)[1].splitlines():
        riido(*shlex.split(line, comments=True)[1:], cwd=tmp_path / "stats", expect=0)
    assert len([*tmp_path.glob("tasks/*/task.lock.json")]) == 1
    assert (tmp_path / "harbor/clamp/instruction.md").read_text().startswith("Add One\n")
