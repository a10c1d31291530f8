"""Two generated modules. `nox -s differential` tries many."""

from tests.differential.generated import compare


def test_verdicts_agree_with_go_test(toolchain, tmp_path):
    # In module 15, a fix has a new import that reorders `init` in an importer's tests.
    modules = compare(toolchain, {1: 5, 15: 5}, tmp_path, jobs=1)
    comparisons = [each for module in modules for each in module]
    disagreements = [each.disagreement for each in comparisons if each.disagreement]
    assert not disagreements, "\n".join(disagreements)
    assert {each.outcome for each in comparisons} == {"passes", "fails", "does not build"}
