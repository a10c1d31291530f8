"""riido's patch reader against git and diff, which write what it reads."""

import os
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riido.core.errors import Refusal
from riido.core.files import read_tree
from riido.tasks.diffs import diff
from riido.tasks.patches import apply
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
    before, after = (
        {name: data for name, data in tree.items() if data and name != "blob"} for tree in (BEFORE, AFTER)
    )
    write(tmp_path / "old", before), write(tmp_path / "new", after)
    assert (
        apply(
            before, subprocess.run(["diff", "-ruN", "old", "new"], cwd=tmp_path, capture_output=True).stdout
        )
        == after
    )
    write(tmp_path, {"end.go.orig": before["end.go"], "end.go": b"changed\n"})
    single = subprocess.run(["diff", "-u", "end.go.orig", "end.go"], cwd=tmp_path, capture_output=True).stdout
    assert apply(before, single)["end.go"] == b"changed\n"


def test_a_diff_of_two_folders_applies_wherever_it_was_made(tmp_path):
    before, after = (
        {name: data for name, data in tree.items() if data and name != "blob"} for tree in (BEFORE, AFTER)
    )
    write(tmp_path / "old/mod", before), write(tmp_path / "new/mod", after)
    for command in "git diff --no-index", "diff -ruN":
        for folder in tmp_path / "old", tmp_path:
            old, new = (os.path.relpath(tmp_path / side / "mod", folder) for side in ("old", "new"))
            made = subprocess.run([*command.split(), old, new], cwd=folder, capture_output=True).stdout
            assert apply(before, made) == after, (command, old)


def test_a_moved_hunk_goes_to_the_nearest_match():
    text = b"--- a/f\n+++ b/f\n@@ -9,1 +9,1 @@\n-x\n+y\n"
    assert apply({"f": b"x\n" + b"-\n" * 9 + b"x\n"}, text)["f"] == b"x\n" + b"-\n" * 9 + b"y\n"


@pytest.mark.parametrize(
    "text",
    [
        b"--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n+dropped\n",
        b"--- a/f\n+++ b/f\n@@ -1,2 +1,3 @@\n-a\n+b\n",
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
