"""Any number of small tasks that differ in a number. Only the first is locked by running it."""

import tomli_w

from riido.core import records
from riido.patch import diffs
from riido.task import loading
from riido.task.lock import LOCK_FILE
from riido.verify.locking import locker
from tests import support

SOLUTION = "package scale\n\nfunc Scale(n int) int { return %d * n }\n"
CONTRACT = """package scale

import "testing"

func TestScale(t *testing.T) {
	if Scale(1) != %d {
		t.Fatal("not scaled")
	}
}
"""
# An agent that reads the number from its prompt.
SOLVE = f"printf '{SOLUTION}' $(tr -dc 0-9) > scale.go"


def _write(folder, factor, reference, partition):
    definition = {"schema": "riido.task/1", "id": folder.name, "mutable": ["/*.go"], "partition": partition}
    contents = {
        "task.toml": tomli_w.dumps(definition | {"source": {"path": "source"}}),
        "prompt.md": f"Add `Scale`, which multiplies an int by {factor}.\n",
        "contract/scale_test.go": CONTRACT % factor,
        "reference.patch": reference.replace(b"return 0 *", b"return %d *" % factor),
        "source/go.mod": "module example.com/scale\n\ngo 1.21\n",
        "source/doc.go": f"// Package scale is for the factor {factor}.\npackage scale\n",
    }
    return support.write(folder, contents)


def make(folder, count, partition="development"):
    """Their ids are `scale-2` and up."""
    reference = diffs.diff({}, {"scale.go": (SOLUTION % 0).encode()})
    first = None
    for factor in range(2, count + 2):
        task = _write(folder / f"scale-{factor}", factor, reference, partition)
        if first is None:
            first = locker.lock(task, runs=1).lock
            continue
        draft = loading.read(task)
        digests = first.digests.model_copy(update=draft.own_digests())
        records.write(task / LOCK_FILE, first.model_copy(update={"id": draft.id, "digests": digests}))
    return folder
