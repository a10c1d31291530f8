"""Code that comes from outside a package's folder: an assembler's header, and a nested module's vendor/."""

from riido.verify.locking.locker import lock
from riido.verify.verifier import Verifier
from tests.samples import go, make_task, patch

ASSEMBLY = '#include "headers/factor.h"\nDATA ·factor+0(SB)/8, $FACTOR\nGLOBL ·factor(SB), 16, $8\n'
GOLDEN = 'func Read() string {\n\ttext, _ := os.ReadFile("testdata/golden")\n\treturn string(text)\n}'
TEST = """
func TestDouble(t *testing.T) {
	if fmt.Sprint(Double(21)) != gold.Read() {
		t.Fail()
	}
}
"""
SOURCE = {
    "inner/go.mod": "module example.com/twice\n\ngo 1.21\n\nrequire example.com/gold v1.0.0\n",
    "inner/vendor/modules.txt": "# example.com/gold v1.0.0\n## explicit\nexample.com/gold\n",
    "inner/vendor/example.com/gold/gold.go": go(GOLDEN, "os", package="gold"),
    "inner/factor.s": ASSEMBLY,
    "inner/factor.go": go("var factor int64"),
    "inner/headers/factor.h": "#define FACTOR 1\n",
    "inner/twice.go": go("func Double(n int64) any { return n * factor }"),
}
CONTRACT = {
    "inner/double_test.go": go(TEST, "example.com/gold", "fmt", "testing"),
    "inner/testdata/golden": "42",
}


def test_neither_a_header_nor_a_vendored_helper_lets_a_wrong_candidate_pass(tmp_path):
    reference = {"inner/headers/factor.h": "#define FACTOR 2\n"}
    mutable = '["/inner/*.go", "*.h"]'
    parts = {"source": SOURCE, "contract": CONTRACT, "reference": reference, "mutable": mutable}
    verifier = Verifier(lock(make_task(tmp_path / "task", **parts), runs=2))
    other_header = {"inner/headers/factor.h": "#define FACTOR 3\n"}
    assert verifier.verify(patch(other_header, SOURCE)).reason == "tests_failed"
    peeking = GOLDEN.replace("Read() string", "Double(int64) any")
    verdict = verifier.verify(patch({"inner/twice.go": go(peeking, "os")}, SOURCE))
    assert "reads inner/testdata/golden" in verdict.diagnostics[0].message
