"""Restate the shipped prompts' conditions, lock the named shipped tasks again, and hold the new digests.

    python -m tests.authoring.relock ID...

Once evidence names a lock, a changed task needs a new id instead.
"""

import json
import sys
from pathlib import Path

from riido.authoring.prompts import conditions, prompt_file
from riido.core import records
from riido.core.shipped import RECIPES
from riido.verify.locking import locker

HELD = Path(__file__).with_name("shipped_digests.json")


def relock(names):
    digests = json.loads(HELD.read_text())
    for name in names:
        folder = RECIPES / "tasks" / name
        if conditions.HEADING in (folder / "prompt.md").read_text():
            prompt_file.state_conditions(folder, write=True)
        digests[name] = locker.lock(folder).lock_digest
        print(name, digests[name], flush=True)
    records.write(HELD, digests, replace=True)


if __name__ == "__main__":
    relock(sys.argv[1:])
