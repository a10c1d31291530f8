import os
import signal
import stat
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from riido.core import journal
from riido.core.errors import Refusal
from riido.core.journal import JournalWriter
from riido.core.limits import MIB, RECORD, Limit
from tests.killing import kills

LINES = [b"first", b"", "s\u00e9cond\r".encode(), b"third"]
BUSY = Refusal("taken", "another is writing")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal"


def lines_of(path):
    return [line.data for line in journal.read(path, RECORD)]


def resume(path):
    writer = JournalWriter(path, busy=BUSY)
    for line in journal.read(path, RECORD):
        if line.is_torn:
            writer.drop(line)
    return closing(writer)


def test_a_line_is_found_where_it_was_appended(path):
    with resume(path) as writer:
        starts = [writer.append(line, durable=False) for line in LINES]
        read = list(journal.read(path, RECORD))
        assert [writer.read_at(line.start, len(line.data)) for line in read] == LINES
    assert [line.start for line in read] == starts
    assert [line.number for line in read] == [1, 2, 3, 4]
    assert path.read_bytes() == b"\n".join(LINES) + b"\n"


def test_a_cut_at_any_byte_loses_only_the_torn_line(path):
    journal.write(path, LINES)
    whole = path.read_bytes()
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        *kept, tail = whole[:size].split(b"\n")
        torn = [line.data for line in journal.read(path, RECORD) if line.is_torn]
        assert torn == ([tail] if tail else [])
        with resume(path) as writer:
            start = writer.append(b"next", durable=False)
        assert start == size - len(tail)
        assert lines_of(path) == [*kept, b"next"]


def test_the_rest_of_a_line_that_was_being_written_is_no_line(path):
    path.write_bytes(b"whole\nha")
    reader = journal.read(path, RECORD)
    assert [next(reader).is_torn, next(reader).is_torn] == [False, True]
    with path.open("ab") as file:
        file.write(b"lf\n")
    assert list(reader) == []


def test_only_a_durable_append_waits_for_the_disk(path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda _: synced.append(path.read_bytes()))
    with resume(path) as writer:
        writer.append(b"one", durable=False)
        writer.append(b"two")
    assert synced == [b"one\ntwo\n"]


def test_reading_holds_one_line_at_a_time(path):
    path.write_bytes((b"x" * 1023 + b"\n") * 8192)
    tracemalloc.start()
    try:
        count = sum(1 for _ in journal.read(path, RECORD))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == 8192
    assert peak < MIB


def test_a_file_past_the_limit_or_missing_is_refused(path):
    limit = Limit("a test", 8, "bytes")
    with pytest.raises(Refusal, match="unreadable"):
        lines_of(path)
    path.write_bytes(b"one\ntwo\n")
    assert len(list(journal.read(path, limit))) == 2
    path.write_bytes(b"one\ntwo\n!")
    for large in path, Path("/dev/zero"):
        with pytest.raises(Refusal, match="limit_exceeded"):
            next(journal.read(large, limit))


def test_a_second_writer_is_refused_also_after_a_rewrite(path):
    assert not journal.is_locked(path)
    with resume(path) as writer:
        for _ in range(2):
            assert journal.is_locked(path)
            with pytest.raises(Refusal, match="taken"):
                JournalWriter(path, busy=BUSY)
            with pytest.raises(Refusal, match="taken"), journal.locked(path, busy=BUSY):
                pass
            writer.rewrite(LINES)
    assert not journal.is_locked(path)


def test_writers_that_wait_take_turns(tmp_path, path):
    def add_one(_):
        with journal.locked(tmp_path / "lock"):
            journal.write(path, [*lines_of(path), b"one more"], replace=True)

    journal.write(path, [])
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_one, range(16)))
    assert len(lines_of(path)) == 16


def test_a_writer_that_waited_through_a_rewrite_appends_to_the_new_file(path):
    def append_late():
        with closing(JournalWriter(path)) as late:
            late.append(b"late")

    waiting = threading.Thread(target=append_late, daemon=True)
    with resume(path):
        waiting.start()
        waiting.join(0.1)
        assert waiting.is_alive()
        journal.write(path, [b"new"], replace=True)
    waiting.join()
    assert lines_of(path) == [b"new", b"late"]


def test_a_rewrite_can_read_the_old_lines_and_keeps_the_mode(path):
    journal.write(path, LINES, mode=0o600)
    with resume(path) as writer:
        old = reversed(list(journal.read(path, RECORD)))
        writer.rewrite(writer.read_at(line.start, len(line.data)) for line in old)
        writer.append(b"next")
    assert lines_of(path) == [*reversed(LINES), b"next"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_killed_writer_keeps_its_lines_and_frees_the_lock(path):
    child = os.fork()
    if child == 0:
        try:
            writer = JournalWriter(path)
            for line in LINES:
                writer.append(line, durable=False)
            os.kill(os.getpid(), signal.SIGSTOP)
        finally:
            os._exit(1)
    try:
        assert os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1])
        with pytest.raises(Refusal, match="taken"):
            JournalWriter(path, busy=BUSY)
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    with resume(path):
        assert lines_of(path) == LINES


def test_a_kill_at_each_step_of_a_rewrite_leaves_the_old_lines_or_the_new(tmp_path, path):
    def rewrite():
        with resume(path) as writer:
            writer.rewrite([b"new"])

    journal.write(path, LINES)
    left = {tuple(lines_of(path)) for _ in kills(rewrite, tmp_path)}
    assert left == {tuple(LINES), (b"new",)}
