from riido.patch import diffs
from riido.verify.verifier import Verifier
from tests.authoring.samples import CLAMP, encoded

USAGE = """package stats

import (
\t"flag"
\t"testing/fstest"
)

var builtIn = fstest.MapFS{}

func init() { flag.Usage = func() {} }
"""


def test_the_guard_lets_pass_what_real_fixes_do(made):
    patch = diffs.diff({}, encoded({"clamp.go": CLAMP, "usage.go": USAGE}))
    assert Verifier(made).verify(patch).status == "accepted"
