"""Files land whole, records are strict, and the cache survives races and kills."""

import signal
import subprocess
import sys
import time

import pytest

from riido.core import cache, files
from riido.core.errors import Refusal
from riido.core.limits import Limit
from riido.core.system.threads import in_order
from riido.core.text import printable
from tests.support import ROOT


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RIIDO_CACHE", str(tmp_path / "cache"))


def fill(folder):
    (folder / "data").write_bytes(bytes(1 << 20))


def test_a_failed_folder_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError), files.new_folder(tmp_path / "out") as draft:
        fill(draft)
        raise ZeroDivisionError
    assert list(tmp_path.iterdir()) == []


def test_an_endless_file_is_refused_at_its_limit():
    with pytest.raises(Refusal, match="1 KiB for a sample"):
        files.read_bytes(ROOT / "/dev/zero", Limit("a sample", 1024, "bytes"))


def test_terminal_escapes_are_spelled_out():
    assert printable("a\x1b[2J\r\u202e\n\té") == "a\\x1b[2J\\r\\u202e\n\té"


def test_results_keep_their_order_and_errors_surface():
    assert list(in_order(lambda n: time.sleep(n % 3 / 200) or n, range(20), 4)) == list(range(20))
    with pytest.raises(ZeroDivisionError):
        list(in_order(lambda n: 1 / n, [1, 0, 2], 2))


def test_an_entry_is_filled_once_in_a_race(own_cache):
    calls = []
    entries = list(
        in_order(
            lambda _: cache.entry("tasks", "one", lambda folder: calls.append(time.sleep(0.05))), range(8), 8
        )
    )
    assert (len(calls), len({entry.path for entry in entries})) == (1, 1)


def test_a_kill_while_filling_leaves_no_entry(own_cache):
    code = "import os\nfrom riido.core import cache\n"
    code += "cache.entry('tasks', 'one', lambda f: ((f / 'half').touch(), os.kill(os.getpid(), 9)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == -signal.SIGKILL
    assert [path.name for path in cache.entry("tasks", "one", fill).path.iterdir()] == ["data"]
