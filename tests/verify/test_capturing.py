"""A folder's captured patch is read as the folder is."""

import os

import pytest

from riido.core.special_files import NONE
from riido.task.starting_source import StartingSource
from riido.verify.candidate import reading
from riido.verify.candidate.capturing import capture
from riido.verify.service import BadPatch
from tests.support import write

SOURCE = StartingSource({"a.go": b"package a\n", "old ": b"old\n"}, NONE)
NAMES = [" ", "a.go ", " a", "d / ", "a b/a", "\t", "a\n", "a\r", "é", '"', "\\", "-- x", "dev/null", "old "]


@pytest.mark.parametrize("content", [b"", b"text\r\n", b"\0"])
def test_with_any_name(tmp_path, content):
    write(tmp_path, {"a.go": "package b\n"} | dict.fromkeys(NAMES, content))
    folder, patch = (
        reading.read(SOURCE.files, candidate, lambda _: True)
        for candidate in (tmp_path, capture(SOURCE, [], tmp_path))
    )
    assert patch == folder == {"a.go": b"package b\n"} | dict.fromkeys(NAMES, content)


def test_a_large_file_is_carried_only_if_it_is_mutable(tmp_path):
    large = bytes(2 << 20)
    write(tmp_path, SOURCE.files | {"table.bin": large, "program": large})
    edits = reading.read(SOURCE.files, capture(SOURCE, ["*.bin"], tmp_path), lambda _: True)
    assert (edits["table.bin"], isinstance(edits["program"], bytes)) == (large, False)


def test_what_a_build_left_takes_no_patch_past_its_limit(tmp_path):
    write(tmp_path, SOURCE.files | {f"out/{number}": bytes(1 << 20) for number in range(10)})
    edits = reading.read(SOURCE.files, capture(SOURCE, [], tmp_path), lambda _: True)
    assert sorted(isinstance(edit, bytes) for edit in edits.values()) == [False] * 2 + [True] * 8


def test_a_path_that_is_too_long_is_the_candidates_fault(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(25):
        os.mkdir("d" * 200)
        os.chdir("d" * 200)
    with pytest.raises(BadPatch, match="unreadable"):
        capture(SOURCE, [], tmp_path)
