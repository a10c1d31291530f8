import re
import shlex

import pytest

from tests.builds.samples import BARE
from tests.support import ROOT, commit, git, riido, write

PAGE = (ROOT / "docs/builds.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.mark.slow
def test_the_example_cross_builds_and_replays(tmp_path):
    commit(tmp_path, {"go.mod": BARE["go.mod"], "cmd/tool/main.go": BARE["main.go"]})
    write(tmp_path, {"recipes/builds/tool.toml": block("toml")})
    for line in block("sh").splitlines():
        riido(*shlex.split(line, comments=True)[1:], cwd=tmp_path, expect=0)
    assert git(tmp_path, "status", "--porcelain") == ""
    heads = {path.parent.name: path.read_bytes()[:20] for path in tmp_path.glob("dist/tool/*/tool")}
    # Mach-O has its processor after its magic number, and ELF at byte 18.
    assert {name: (head[:4], head[4 if "darwin" in name else 18]) for name, head in heads.items()} == {
        "darwin-amd64": (b"\xcf\xfa\xed\xfe", 7),
        "darwin-arm64": (b"\xcf\xfa\xed\xfe", 12),
        "linux-amd64": (b"\x7fELF", 62),
        "linux-arm64": (b"\x7fELF", 183),
    }
