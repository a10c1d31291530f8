import pathspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.authoring.mining import same_request
from riido.authoring.mining.changes import Change
from riido.authoring.prompts import drafting, module_files
from riido.authoring.solved import provenance, scope, split, stand_ins
from riido.authoring.solved.history import Commit
from riido.authoring.solved.trees import Snapshot
from riido.core.errors import Refusal
from tests.authoring.samples import encoded


def test_tests_and_their_data_become_the_contract_and_source_the_reference(toolchain):
    before = encoded({"a.go": "1", "old.go": "1", "old_test.go": "1", "README.md": "1"})
    after = encoded(
        {
            "a.go": "package a\n//go:embed table.txt\n",
            "table.txt": "2",
            "a_test.go": "2",
            "testdata/broken.go": "2",
            "fixtures/case.json": "2",
            "README.md": "2",
            ".github/ci.yml": "2",
            "_examples/main.go": "2",
            "tool/go.mod": "2",
            "tool/main.go": "2",
        }
    )
    work = split.split(toolchain, Snapshot(before), Snapshot(after))
    contract, reference = work.contract, work.reference
    assert reference == {"a.go": after["a.go"], "table.txt": b"2", "old.go": None}
    assert sorted(contract) == ["a_test.go", "fixtures/case.json", "old_test.go", "testdata/broken.go"]
    assert contract["old_test.go"].startswith(b"//go:build ignore")


def divided(toolchain, base, change, tests=()):
    return split.split(toolchain, Snapshot(encoded(base)), Snapshot(encoded(base | change)), tests)


def naming(path):
    return f"package a\n\nvar _ = open({path})\n"


@pytest.mark.parametrize(
    ("base", "name", "side"),
    [
        ({"a.go": "package a\n//go:embed all:t\n"}, "t/_default/.README.md", "reference"),
        ({"a.go": 'package a\nimport "C"\n'}, "lib/a.c", "reference"),
        ({}, "lib/a.c", "contract"),
        ({"a.go": naming('"data", "rates.json"')}, "data/rates.json", "reference"),
        ({"a.go": naming('"rates.json"')}, "examples/rates.json", "contract"),
        ({"a.go": naming('"a.json"'), "b_test.go": naming('"a.json"')}, "a.json", "contract"),
        ({"b_test.go": naming('"changes.md"')}, "changes.md", "contract"),
        ({"a.go": naming('"README.md"')}, "README.md", "neither"),
        ({"go.mod": "module m\n"}, "vendor/x/testdata/a", "reference"),
    ],
)
def test_a_file_that_is_not_go_belongs_to_whoever_uses_it(toolchain, base, name, side):
    work = divided(toolchain, base, {name: "2", "b.go": "package a\n", "a_test.go": "package a\n"})
    assert (name in work.reference, name in work.contract) == (side == "reference", side == "contract")


def test_a_fix_may_lie_only_in_a_folder_that_the_code_reads(toolchain):
    change = {"pages/home.html": "2", "a_test.go": "package a\n"}
    assert [*divided(toolchain, {"a.go": naming('"pages/*"')}, change).reference] == ["pages/home.html"]
    with pytest.raises(Refusal, match="no_source_change"):
        divided(toolchain, {"a.go": naming('"other/*"')}, change)


@pytest.mark.parametrize(
    ("user", "mutable", "keys"),
    [("a.go", ["/*.go", "/go.mod", "/go.sum"], []), ("a_test.go", ["/*.go"], ["go_mod"])],
)
def test_a_new_module_is_the_solutions_unless_only_the_tests_need_it(toolchain, user, mutable, keys):
    change = {"go.mod": "module m\nrequire x.example/dep v1.0.0\n", "a.go": "", "a_test.go": ""}
    work = divided(toolchain, {"go.mod": "module m\n"}, change | {user: 'import "x.example/dep"'})
    work, found = stand_ins.settle(work, "m", None)
    assert (scope.mutable_patterns(work.reference, work.solved), [*found]) == (mutable, keys)
    listed = module_files.new_lines(work.base, work.solved)
    assert listed == ({} if keys else {"go.mod": ["x.example/dep v1.0.0"]})


@given(st.lists(st.text("ab *?[]\\!#é", min_size=1, max_size=5), min_size=1, max_size=3), st.booleans())
def test_the_scope_covers_each_file_of_the_reference(parts, is_go):
    name = "/".join(parts) + (".go" if is_go else ".txt")
    mutable = pathspec.GitIgnoreSpec.from_lines(scope.mutable_patterns([name]))
    assert mutable.match_file(name)
    assert not mutable.match_file(f"elsewhere/{name}")


def test_a_file_belongs_to_the_nearest_package_above_it():
    tree = encoded({"a.go": "", "sub/b.go": "", "gen/main.go": "//go:build ignore\n", "other/c.go": ""})
    assert scope.touched_packages(["sub/testdata/x/y.txt", "gen/main.go"], tree) == ["./sub"]


def test_code_older_than_go_mod_keeps_the_path_under_which_it_imports_itself():
    tree = encoded(
        {"a.go": "package chi\n", "sub/b.go": 'package sub\nimport (\n\t"old.example/was/chi"\n)\n'}
    )
    keys = stand_ins.source_keys(tree, tree, "new.example/now/chi/v5", None)
    assert keys == {"go_mod": "module old.example/was/chi\n\ngo 1.16\n"}
    moved = {name: content.replace(b"old.example/was", b"new.example/now") for name, content in tree.items()}
    with pytest.raises(Refusal, match="module_rewritten"):
        stand_ins.source_keys(tree, moved, "new.example/now/chi/v5", None)


@pytest.mark.parametrize(
    ("after", "replaced"),
    [
        ("module m\ngo 1.16\nrequire x.example/dep v1.0.0\n", False),
        ("module m\n\ngo 1.16\n\nrequire (\n\tx.example/dep v1.0.0 // indirect\n)\n", False),
        ("module m\ngo 1.16\n", False),
        ("module m\ngo 1.18\nrequire x.example/dep v1.0.0\n", True),
        ("module m/v2\ngo 1.16\nrequire x.example/dep v1.0.0\n", Refusal),
        ("module m\ngo 1.18\n", Refusal),
    ],
)
def test_the_solutions_go_mod_is_used_only_if_it_is_needed_and_serves_the_base(after, replaced):
    before = {"go.mod": "module m\ngo 1.16\nrequire x.example/dep v1.0.0\n", "a.go": 'import "x.example/dep"'}
    trees = encoded(before), encoded(before | {"go.mod": after})
    if replaced is Refusal:
        with pytest.raises(Refusal, match="module_rewritten"):
            stand_ins.source_keys(*trees, "m", None)
    else:
        assert stand_ins.source_keys(*trees, "m", None) == ({"go_mod": after} if replaced else {})


def diff_of(removed, added, at):
    lines = [*(f"-{line}" for line in removed), *(f"+{line}" for line in added)]
    return "\n".join(["commit", "diff --git a/a.go b/a.go", f"@@ -{at} +{at} @@", *lines, ""]).encode()


@given(st.lists(st.text("abc", min_size=1), min_size=1), st.lists(st.text("xyz", min_size=1)))
def test_a_change_has_one_fingerprint_wherever_it_is_made_or_undone(removed, added):
    original = same_request.fingerprint(diff_of(removed, added, 1))
    assert same_request.fingerprint(diff_of(removed, added, 90)) == original
    assert same_request.fingerprint(diff_of(added, removed, 7)) == original
    assert same_request.fingerprint(diff_of(removed, [*added, "more"], 1)) != original


def test_commits_are_one_request_by_their_fingerprint_or_by_naming_each_other():
    original, revert, other, relanding, pick = (letter * 40 for letter in "ceabd")
    messages = {
        pick: f"(cherry picked from commit {relanding})",
        relanding: "Once more",
        other: "Something else",
        revert: f"This reverts commit {original[:8]}.",
        original: "Add it",
    }
    commits = [Commit(name, [], "", message, []) for name, message in messages.items()]
    changes = [Change(commit, None) for commit in commits]
    groups = same_request.groups(changes, {original: "same", relanding: "same", other: "another"})
    assert [[commit.id for commit in group] for group in groups] == [
        [original, revert, relanding, pick],
        [other],
    ]


def test_a_draft_leaves_out_the_lines_about_people():
    message = "Fix it\r\n\r\nBecause.\r\n\r\nSigned-off-by: A <a@example.com>\r\nChange-Id: I12\r\n"
    assert drafting.from_commit_message(message) == "Fix it\n\nBecause."


def test_a_licence_is_named_only_by_known_wording():
    assert provenance.licence({"README": b""}) == {"licence": "NONE"}
    assert provenance.licence({"COPYING": b"All mine."})["licence"] == "NOASSERTION"
    assert provenance.licence({"LICENSE.md": b"Apache License\n  Version 2.0"})["licence"] == "Apache-2.0"


FORM = """Round halves up (#7)

<!--
Describe your change.

- Add tests.
-->

## Kind

- [ ] Feature
- [ ] Other, and this is why: _replace this line
with the reason_
      and go on

## Details

### Description

Halves went down.

### Tickets

- Closes #

## Checks

- [x] Tests pass
- [ ] Docs

## Notes

---------

Signed-off-by: A <a@example.com>
"""


def test_a_draft_leaves_out_what_nobody_filled_in():
    assert drafting.from_commit_message(FORM) == (
        "Round halves up (#7)\n\n## Details\n\n### Description\n\nHalves went down.\n\n"
        "## Checks\n\n- [x] Tests pass"
    )


@pytest.mark.parametrize(
    "message",
    [
        "Parse comments\n\nText between <!-- and --> is dropped.",
        "Parse comments\n\n<!-- with no end is text.",
        "Parse lists\n\n```\n<!-- a -->\n- [ ] b\n\n# c\n\n# d\n```",
        "# is a comment",
        "Fix it\n\nCloses #12",
    ],
)
def test_a_draft_keeps_what_only_looks_like_a_form(message):
    assert drafting.from_commit_message(message) == message
