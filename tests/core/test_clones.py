import random

from riido.core import git as riido_git
from riido.task import clones
from tests.support import commit


def test_a_further_commit_brings_only_the_files_that_differ(tmp_path, monkeypatch):
    monkeypatch.setenv("RIIDO_CACHE", str(tmp_path / "cache"))
    noise = random.Random(1)
    # Git keeps a fetch of 100 objects or more as it came, with those that it already had.
    tree = {f"{number}.bin": noise.randbytes(5000) for number in range(120)}
    commits = [commit(tmp_path / "hosted", tree | {"version": str(number)}) for number in range(5)]
    sizes = []
    for wanted in commits[2], commits[0], commits[4]:
        clone = clones.holding(f"file://{tmp_path}/hosted", wanted)
        assert tree.items() < riido_git.read_tree(clone.path, wanted).items()
        sizes.append(
            sum(path.stat().st_size for path in (clone.path / "objects").rglob("*") if path.is_file())
        )
    assert sizes[-1] < 1.1 * sizes[0]
