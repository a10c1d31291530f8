"""`riido adopt`: 200 items on 10,000 files, against `git grep` and against a tree a tenth the size.

The model is a scripted control, so these figures are riido's own share of the time.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.measure import RIIDO, finish, medians, report, seconds
from riido.adopt.assessor.tools import CommitTools, Search
from riido.adopt.snapshot import Snapshot
from tests import support
from tests.adopt import scripted

ITEMS, SMALL, LARGE = 200, 1_000, 10_000


def make_repository(folder, count):
    chance = random.Random(1)
    files = {}
    for number in range(count):
        steps = (f"\tvalue = step{chance.randrange(10**6)}(value, {line})\n" for line in range(120))
        source = f"package part\n\nfunc Feature{number}Of(value int) int {{\n{''.join(steps)}}}\n"
        files[f"part{number % 200:03}/file{number:05}.go"] = source
    plan = "".join(f"- [ ] T{number} Add `Feature{number}Of`\n" for number in range(ITEMS))
    checked = "".join(f"- [ ] T{number}\n  verify: test -d part{number:03}\n" for number in range(20))
    return support.commit(folder, files | {"PLAN.md": plan, "CHECKS.md": checked})


def adopt(folder, *args):
    environment = os.environ | {"XDG_STATE_HOME": f"{folder}-state", "OPENAI_API_KEY": "dummy"}
    done = subprocess.run(
        [*RIIDO, "adopt", *args, "--json"], cwd=folder, env=environment, stdout=subprocess.PIPE
    )
    return json.loads(done.stdout)["items"]


def compare_search(snapshot, loading, name, request):
    flags = "-Fi" if request.ignore_case else "-F"
    grep = ["git", "grep", "-nI", flags, request.text]
    ours, theirs = medians(
        lambda: CommitTools(snapshot).search(request),
        lambda: subprocess.run(grep, cwd=snapshot.repository, capture_output=True),
        runs=11,
    )
    ours += loading / ITEMS
    detail = f"{ours * 1000:.0f} ms with its share of a {loading:.2f} s load, against {theirs * 1000:.0f} ms"
    report(f"search ({name}) / git grep", ours / theirs, detail, at_most=1.5)


def compare_searches(folder, commit):
    snapshot = Snapshot(folder, commit)
    loading = seconds(lambda: snapshot.texts)
    compare_search(snapshot, loading, "rare", Search(text="Feature9999Of"))
    compare_search(snapshot, loading, "absent, any case", Search(text="NoSuchName", ignore_case=True))


def assess(folder):
    """Each item lists the root, searches for a common and a rare text, reads a file, and cites."""
    with scripted.serving() as server:
        for number in range(ITEMS):
            server.script[f"T{number}"] = [
                [("list_files", {}), *scripted.search("value")],
                scripted.read(f"part{number:03}/file{number:05}.go"),
                scripted.search(f"func Feature{number}Of"),
                scripted.cite_first_match,
            ]
        items = []
        options = (*server.options(), "--project-tokens", "100000000")
        took = seconds(lambda: items.extend(adopt(folder, "PLAN.md", *options)))
        assert [item["proposal"] for item in items] == ["done"] * ITEMS
        return took, sum(map(len, server.sent())) / ITEMS


def compare_assessing(small, large):
    small_time, small_text = assess(small)
    large_time, large_text = assess(large)
    detail = f"{large_text:,.0f} against {small_text:,.0f} bytes an item"
    report("text sent, 10x files", large_text / small_text, detail, at_most=1.05)
    detail = f"{large_time:.1f} s against {small_time:.1f} s"
    report(f"{ITEMS} items assessed, 10x files", large_time / small_time, detail, at_most=10)


def compare_plan(small, large, name, plan):
    small_time, large_time = medians(lambda: adopt(small, plan), lambda: adopt(large, plan), runs=3)
    detail = f"{large_time:.2f} s against {small_time:.2f} s"
    report(f"{name}, 10x files", large_time / small_time, detail, at_most=10)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        make_repository(small, SMALL)
        compare_searches(large, make_repository(large, LARGE))
        compare_assessing(small, large)
        compare_plan(small, large, f"{ITEMS} items with no model", "PLAN.md")
        compare_plan(small, large, "20 verify commands", "CHECKS.md")
    finish()


if __name__ == "__main__":
    main()
