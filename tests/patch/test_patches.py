"""riido's patch reader against git and diff, which write what it reads."""

import os
import random
import re
import subprocess
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riido.core.errors import Refusal
from riido.core.files import read_tree
from riido.patch.apply import apply
from riido.patch.diffs import diff
from tests.patch.patch_cases import disagreements_with_git, unified
from tests.support import commit, git, write

LONG = b"".join(b"line %d\n" % number for number in range(60))
BEFORE = {
    "a/keep.go": LONG,
    "moved.go": LONG + b"moved\n",
    "gone é.go": b"gone\n",
    "end.go": b"no newline",
    "blob": bytes(range(256)) * 9,
}
AFTER = {
    "a/keep.go": LONG.replace(b"line 5\n", b"-- five\n\n").replace(b"line 50\n", b"++ fifty\n"),
    "b/new home.go": LONG + b"moved again\n",
    'odd "name"\t.go': b"new\n",
    "b/empty file": b"",
    "end.go": b"no newline\nstill none",
    "blob": bytes(range(256)) * 9 + b"\0more",
}


def text_files(tree):
    """`diff` can show neither an empty file nor a binary one."""
    return {name: data for name, data in tree.items() if data and name != "blob"}


def raw_git(folder, *args):
    return subprocess.run(["git", "-C", folder, *args], capture_output=True, check=True).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patches")
    commit(folder, BEFORE)
    commit(folder, {"a/keep.go": LONG.replace(b"line 5\n", b"-- five\n\n"), "passing.go": b"1\n"})
    git(folder, "rm", "-q", "moved.go", "gone é.go", "passing.go")
    commit(folder, AFTER, "Subject\n\n--- not a header\n- a list\n")
    return folder


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--no-prefix",
        "-U0",
        "-U20",
        "--no-renames",
        "-C -C",
        "--src-prefix=old/ --dst-prefix=new/",
        "--stat -p",
    ],
)
def test_each_form_of_git_diff_applies(repository, options):
    assert apply(BEFORE, raw_git(repository, "diff", "--binary", *options.split(), "HEAD~2", "HEAD")) == AFTER


def test_a_series_of_mails_applies(repository):
    assert apply(BEFORE, raw_git(repository, "format-patch", "--stdout", "HEAD~2")) == AFTER


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.strip(),
        lambda text: b"Here it is:\n\n```diff\n" + text + b"```\n",
        lambda text: b"\n\n" + text + b"\n\n",
    ],
)
def test_a_patch_as_people_save_it_applies(saved):
    assert apply(BEFORE, saved(diff(BEFORE, AFTER))) == AFTER


def test_stripped_blank_context_applies():
    before, after = {"f": b"a\n\nb\n\n\n"}, {"f": b"a\n\nc\n\n\n"}
    assert apply(before, diff(before, after).replace(b"\n \n", b"\n\n").rstrip()) == after


def test_plain_diff_applies(tmp_path):
    before, after = text_files(BEFORE), text_files(AFTER)
    write(tmp_path / "old", before)
    write(tmp_path / "new", after)
    whole = subprocess.run(["diff", "-ruN", "old", "new"], cwd=tmp_path, capture_output=True).stdout
    assert apply(before, whole) == after
    write(tmp_path, {"end.go.orig": before["end.go"], "end.go": b"changed\n"})
    single = subprocess.run(["diff", "-u", "end.go.orig", "end.go"], cwd=tmp_path, capture_output=True).stdout
    assert apply(before, single)["end.go"] == b"changed\n"


def test_a_diff_of_two_folders_applies_wherever_it_was_made(tmp_path):
    before, after = text_files(BEFORE), text_files(AFTER)
    write(tmp_path / "old/mod", before)
    write(tmp_path / "new/mod", after)
    for command in "git diff --no-index", "diff -ruN":
        for folder in tmp_path / "old", tmp_path:
            old, new = (os.path.relpath(tmp_path / side / "mod", folder) for side in ("old", "new"))
            made = subprocess.run([*command.split(), old, new], cwd=folder, capture_output=True).stdout
            assert apply(before, made) == after, (command, old)


def test_a_new_file_loses_the_inner_of_two_compared_folders():
    edited = b"diff --git a/m/f b/m/copy/f\nindex 1..2\n--- a/m/f\n+++ b/m/copy/f\n@@ -1 +1 @@\n-a\n+b\n"
    created = b"diff --git a/m/copy/g b/m/copy/g\nnew file mode 100644\n"
    assert apply({"f": b"a\n"}, edited + created) == {"f": b"b\n", "g": b""}


def test_a_moved_hunk_goes_to_the_nearest_match():
    text = b"--- a/f\n+++ b/f\n@@ -9,1 +9,1 @@\n-x\n+y\n"
    assert apply({"f": b"x\n" + b"-\n" * 9 + b"x\n"}, text)["f"] == b"x\n" + b"-\n" * 9 + b"y\n"


@pytest.mark.parametrize(
    "text",
    [
        b"--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n-absent\n",
        b"--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n- absent\n+ added\n",
        b"--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\nunmarked\n+c\n",
        b"--- a/f\n+++ b/f\n@@ -1,3 +1,4 @@\n-a\n+b\n...\n+\tc\n",
        b"--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\nAnd then:\n@@ ... @@\n+c\n",
        b"--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n@@ -1 +1 @@\n-a\n+c\n",
        b"--- a/f\n+++ b/f\n@@\n+b\n",
        b"--- a/f\n+++ b/f\n@@ -1 +1 @@\n-b\n+a\n",
        b"--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+a\n",
        b"--- a/g\n+++ b/g\n@@ -1 +1 @@\n-a\n+b\n",
        b"--- /dev/null\n+++ b/.git/config\n@@ -0,0 +1 @@\n+a\n",
        b"--- /dev/null\n+++ /tmp/f\n@@ -0,0 +1 @@\n+a\n",
        b"@@ -1 +1 @@\n-a\n+b\n",
    ],
)
def test_a_misfit_is_refused_and_never_half_applied(text):
    with pytest.raises(Refusal, match="patch_does_not_apply"):
        apply({"f": b"a\n"}, text)


LINES = st.lists(
    st.sampled_from([b"a\n", b"b\n", b"\n", b"a\r\n", b"-- \n", b"@@ -1 +1 @@\n", b"\\", b"\0"]), max_size=14
)
TREES = st.dictionaries(
    st.sampled_from(["f", "a/f", "b/f g", "a b/c", 'é"']), LINES.map(b"".join), max_size=3
)


@given(TREES, TREES)
def test_any_diff_applies(before, after):
    assert apply(before, diff(before, after)) == after


def test_git_applies_what_riido_writes(tmp_path):
    commit(tmp_path, BEFORE)
    subprocess.run(["git", "apply"], cwd=tmp_path, input=diff(BEFORE, AFTER), check=True)
    assert read_tree(tmp_path) == AFTER


@pytest.fixture(scope="module")
def sound_patch(repository):
    return raw_git(repository, "diff", "--binary", "HEAD~2", "HEAD")


@settings(max_examples=800)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 4000),
            st.integers(0, 30),
            st.sampled_from([b"", b"\n", b'"', b"\\", b" ", b"9", b"\xff", b"-", b"/"]),
        ),
        min_size=1,
        max_size=4,
    )
)
def test_a_damaged_patch_applies_or_is_refused(sound_patch, damage):
    text = bytearray(sound_patch)
    for at, size, new in damage:
        text[at % len(text) : at % len(text) + size] = new
    with suppress(Refusal):
        assert all(
            isinstance(data, bytes) and ".." not in name.split("/")
            for name, data in apply(BEFORE, bytes(text)).items()
        )


def test_a_file_may_be_patched_again_and_again_up_to_the_limit():
    def counting(steps):
        return b"".join(b"--- a/n\n+++ b/n\n@@ -1 +1 @@\n-%d\n+%d\n" % (n, n + 1) for n in range(steps))

    assert apply({"n": b"0\n"}, counting(1000)) == {"n": b"1000\n"}
    with pytest.raises(Refusal, match="n is past the limit of 1,000 sections"):
        apply({"n": b"0\n"}, counting(1001))


def test_what_git_applies_gives_the_same_bytes(tmp_path):
    taken, disagreements = disagreements_with_git(tmp_path, seed=1, cases=1500)
    assert disagreements == []
    assert taken > 500


CODE = b"".join(b"func f%d() int {\n\tn := %d\n\treturn n\n}\n\n" % (n, n) for n in range(12)) + b"// End.\n"
FIXED = CODE.replace(b":= 1\n", b":= 1\n\tn++\n").replace(b"\tn := 2\n", b"").replace(b":= 9", b":= -9")
HEADER = re.compile(rb"@@ -(\d+),(\d+) \+(\d+),(\d+) @@")


def miscounted(patch, old, new):
    def header(found):
        counts = max(int(found[2]) + old, 0), max(int(found[4]) + new, 0)
        return b"@@ -%s,%d +%s,%d @@" % (found[1], counts[0], found[3], counts[1])

    return HEADER.sub(header, patch)


def reversed_hunks(patch):
    names, *hunks = re.split(rb"(?m)^(?=@@)", patch)
    return names + b"".join(reversed(hunks))


@pytest.mark.parametrize("old", range(-12, 4))
def test_wrong_counts_lose_no_edit(old):
    patch = unified("f.go", CODE, FIXED) + unified("g.go", CODE, FIXED)
    for new in range(-12, 4):
        patched = apply({"f.go": CODE, "g.go": CODE}, miscounted(patch, old, new))
        assert patched == {"f.go": FIXED, "g.go": FIXED}, new


@pytest.mark.parametrize(
    "after",
    [
        b"",
        b"\n\n",
        b"- Fixed the sign.\n- Added a step,\n  which was missing.\n",
        b"\n- Fixed the sign.\n",
        b"* Fixed the sign.\n",
        b"+ Fixed the sign.\n",
        b"That fixes it:\n- the sign\n+1 for tests\n",
        b"```\n\n-x is the sign.\n",
        b"---\nNotes\n",
        b"-- \n2.39.5\n",
    ],
)
@pytest.mark.parametrize(
    "written",
    [
        lambda patch: patch,
        lambda patch: miscounted(patch, -4, -4),
        lambda patch: miscounted(patch, 7, 9),
        lambda patch: HEADER.sub(b"@@ ... @@", patch),
        lambda patch: HEADER.sub(b"@@", reversed_hunks(patch)),
        lambda patch: HEADER.sub(b"@@ func f() int {", patch).replace(b"\n \n", b"\n\n"),
        reversed_hunks,
    ],
)
def test_a_patch_as_models_write_it_applies(written, after):
    assert apply({"f.go": CODE}, written(unified("f.go", CODE, FIXED)) + after) == {"f.go": FIXED}


@pytest.mark.parametrize(
    ("before", "hunk", "after"),
    [
        (b"a\n item one\n", b"@@ -1 +1 @@\n-a\n+b\n- item one\n- A remark.\n", b"b\n"),
        (b"a\n", b"@@ -1 +1 @@\n-a\n+b\n+ item one\n", b"b\n item one\n"),
        (
            b"a\n item one\n",
            b"@@ -1,2 +1,2 @@\n-a\n+b\n  item one\n+ item two\n",
            b"b\n item one\n item two\n",
        ),
        (b"a\nb\n", b"@@ -1 +1 @@\n-a\n+c\n\n    go test\n", b"c\nb\n"),
        (b"-- x\nb\n", b"@@ -1 +1 @@\n--- x\n+++ y\n@@ -2 +2 @@\n-b\n+c\n", b"++ y\nc\n"),
    ],
)
def test_the_file_tells_an_edit_from_prose(before, hunk, after):
    assert apply({"f": before}, b"--- a/f\n+++ b/f\n" + hunk) == {"f": after}


def test_any_diff_applies_with_wrong_counts():
    chance = random.Random(2)
    for _ in range(300):
        lines = [b"line %d\n" % n if n % 3 else b"\t}\n" for n in range(30)]
        before = b"".join(lines)
        for n in range(3):
            at = chance.randrange(len(lines) + 1)
            lines[at : at + chance.randrange(3)] = [b"new %d\n" % n] * chance.randint(1, 2)
        after = b"".join(lines)
        patch = miscounted(unified("f", before, after), chance.randint(-8, 3), chance.randint(-8, 3))
        assert apply({"f": before}, patch) == {"f": after}, patch


def test_a_hunk_without_numbers_needs_unique_context():
    with pytest.raises(Refusal, match=r"line 3 of the patch has no line numbers.* at lines 3 and 8"):
        apply({"f": CODE}, b"--- a/f\n+++ b/f\n@@ ... @@\n-\treturn n\n+\treturn 0\n }\n")
    assert apply({}, b"--- /dev/null\n+++ b/f\n@@\n+a\n") == {"f": b"a\n"}


@pytest.mark.parametrize("counts", [(b"1", b"2"), (b"4", b"9")])
def test_a_hunk_without_trailing_context_goes_to_the_end_if_it_can(counts):
    patch = b"--- a/f\n+++ b/f\n@@ -2,%s +2,%s @@\n }\n+new\n" % counts
    assert apply({"f": b"a\n}\nb\n}\n"}, patch) == {"f": b"a\n}\nb\n}\nnew\n"}
    assert apply({"f": b"a\n}\nb\n"}, patch) == {"f": b"a\n}\nnew\nb\n"}


def test_an_insertion_that_git_wrote_without_context_stays_in_place(tmp_path):
    commit(tmp_path, {"f": b"a\nb\nc\n"})
    write(tmp_path, {"f": b"a\nb\nnew\nc\n"})
    assert apply({"f": b"a\nb\nc\n"}, raw_git(tmp_path, "diff", "-U0")) == {"f": b"a\nb\nnew\nc\n"}


@pytest.mark.parametrize(
    "names",
    ["p/f.go p/f.go.new", "p/f.go.orig p/f.go", "./p/f.go ./p/f_new.go", "p/old.go p/f.go", "p/f.go ../f.go"],
)
def test_a_diff_against_a_copy_changes_the_file_that_exists(tmp_path, names):
    old, new = names.split()
    folder = write(tmp_path / "work", {old: CODE, new: FIXED})
    patch = subprocess.run(["diff", "-u", old, new], cwd=folder, capture_output=True).stdout
    assert apply({"p/f.go": CODE, "f.go": CODE}, patch) == {"p/f.go": FIXED, "f.go": CODE}


NEW_FILE = b"--- /dev/null\n+++ b/new\n@@ -0,0 +1,%d @@\n"


@pytest.mark.parametrize(
    ("patch", "limit"),
    [
        (lambda: NEW_FILE % 2_000_000 + b"+\n" * 2_000_000, "2,000,000 lines"),
        (lambda: b"diff --git a/f b/f\n" * 100_001, "100,000 files"),
        (lambda: b"commit %s\n" % (b"0" * 40) * 100_001, "100,000 commits"),
        (lambda: b"--- /dev/null\n+++ b/%sf\n@@\n+a\n" % (b"d/" * 100) * 5001, "500,000 folders"),
        (lambda: b"--- /dev/null\n+++ b/%sf\n@@\n+a\n" % (b"d/" * 101), "100 folders"),
        (
            lambda: b"--- a/f\n+++ b/f\n" + b"".join(b"@@\n-%d\n" % n for n in range(1000)),
            "1 GiB for the search",
        ),
    ],
)
def test_a_patch_past_a_limit_is_refused(patch, limit):
    before = b"".join(b"%d\n" % n for n in range(1000)) + b"x" * 2_000_000
    with pytest.raises(Refusal, match=limit):
        apply({"f": before}, patch())


def test_short_lines_cost_no_memory_of_their_own():
    lines = 100_000
    patch = NEW_FILE % lines + b"+ab\n" * lines + b"--- a/f\n+++ b/f\n@@\n-a\n+b\n" + b"ab\n" * lines
    before = b"ab\n" * lines + b"a\n"
    tracemalloc.start()
    try:
        patched = apply({"f": before}, patch)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert patched == {"new": b"ab\n" * lines, "f": b"ab\n" * lines + b"b\n"}
    assert peak < 4 * len(patch)
