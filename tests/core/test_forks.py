"""A child that is forked while another thread holds one of Python's or a library's locks can still work."""

import subprocess
import sys

import pytest

from tests.support import ROOT, write

# A case defines `in_thread`, which calls `linger` while it holds the lock, and `in_child`, which needs it.
FORK_BESIDE = """
import os, signal, sys, threading, time
import riido
from riido.core import forks
riido.__path__.append(sys.argv[1])
inside = threading.Event()
def linger():
    if not inside.is_set():
        inside.set()
        time.sleep(0.2)
{case}
threading.Thread(target=in_thread).start()
assert inside.wait(30)
if os.fork() == 0:
    signal.alarm(10)
    in_child()
    os._exit(0)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
MODULES = {
    "slow.py": "from __main__ import linger\nlinger()\nWHOLE = True\n",
    "cached.py": "from functools import cached_property\nfrom __main__ import linger\n"
    "class Cached:\n    value = cached_property(lambda self: linger())\n",
}
IMPORT = """
def in_thread():
    from riido.slow import WHOLE
in_child = in_thread
"""
CACHED_PROPERTY = """
from riido.cached import Cached
def in_thread():
    return Cached().value
in_child = in_thread
"""
THREAD_LOCK = """
lock = forks.ThreadLock()
def in_thread():
    with lock:
        linger()
in_child = in_thread
"""
FIRST_USE_OF_A_RECORD = """
from typing import Annotated
from pydantic import GetPydanticSchema
from riido.core.records import Record
def slow_schema(kind, schema_of):
    linger()
    return schema_of(kind)
class Slow(Record):
    number: Annotated[int, GetPydanticSchema(slow_schema)]
assert not inside.is_set()
def in_thread():
    Slow(number=1)
in_child = in_thread
"""
CASES = {
    "import": IMPORT,
    "cached property": CACHED_PROPERTY,
    "thread lock": THREAD_LOCK,
    "first use of a record": FIRST_USE_OF_A_RECORD,
}


@pytest.mark.parametrize("case", CASES)
def test_a_child_can_do_what_another_thread_was_doing_at_the_fork(tmp_path, case):
    script = FORK_BESIDE.format(case=CASES[case])
    subprocess.run([sys.executable, "-c", script, write(tmp_path, MODULES)], cwd=ROOT, check=True, timeout=60)
