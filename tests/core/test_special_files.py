import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.core import files, records, special_files
from riido.core.errors import Refusal
from riido.core.special_files import SpecialFiles, confined
from tests.support import commit, git, write


@pytest.mark.parametrize(
    ("links", "left_out"),
    [
        ({"a/l": "../b", "dangling": "none", "root": "."}, []),
        ({"a": "b", "b": "a", "self": "self/x"}, []),
        ({"l": "/etc/passwd", "via": "l"}, ["l", "via"]),
        ({"a/l": "../../x", "back": "../source/x", "later": "none/../../x"}, ["a/l", "back", "later"]),
        ({"a/b/up": "../..", "l": "a/b/up/.."}, ["l"]),
        ({"deep": "a/b", "l": "deep/../.."}, []),
        ({"empty": "", "long": "x/" * 2048, "bytes": "\udcff"}, ["bytes", "empty", "long"]),
    ],
)
def test_only_links_that_stay_inside_are_kept(links, left_out):
    found = confined(links, [], {})
    assert list(found.left_out) == left_out
    assert found.links.keys() == links.keys() - left_out


TARGETS = st.lists(st.sampled_from(["..", ".", "d", "a", "b"]), min_size=1, max_size=4).map("/".join)


@given(st.dictionaries(st.sampled_from(["a", "b", "d/a", "d/b", "d/d/a"]), TARGETS))
def test_the_kernel_follows_no_kept_link_out(tmp_path_factory, links):
    root = tmp_path_factory.mktemp("links").resolve()
    (root / "d/d").mkdir(parents=True)
    found = confined(links, [], {})
    found.write_to(root)
    assert special_files.of_entries(files.walk(root)).links == found.links
    for name in found.links:
        if os.path.exists(root / name):
            assert (root / name).resolve() == root / special_files.resolve(found.links, name)


@pytest.mark.parametrize("links", [{"../l": "x"}, {"l": "/x"}, {"l": "d", "l/m": "x"}, {".git/hooks": "x"}])
def test_a_record_with_an_unsafe_link_is_refused(links):
    with pytest.raises(Refusal, match="it is a link"):
        records.decode(records.compact({"links": links}), SpecialFiles, "the lock")


def test_a_commit_has_those_of_its_checkout(tmp_path):
    write(tmp_path, {"m/run.sh": "", "m/plain": "", "other.sh": ""})
    (tmp_path / "m/run.sh").chmod(0o755)
    (tmp_path / "m/in").symlink_to("plain")
    (tmp_path / "m/out").symlink_to("../other.sh")
    first = commit(tmp_path, {})
    found = special_files.of_commit(tmp_path, first, "m")
    assert found == special_files.of_entries(files.walk(tmp_path / "m"))
    assert (found.links, found.executables, list(found.left_out)) == ({"in": "plain"}, ["run.sh"], ["out"])
    git(tmp_path, "update-index", "--add", "--cacheinfo", f"160000,{first},m/sub")
    git(tmp_path, "commit", "-qm", "Add a submodule")
    assert special_files.of_commit(tmp_path, "HEAD", "m").left_out["sub"] == "it is a submodule"
