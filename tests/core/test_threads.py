import itertools
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from riido.core.system.threads import as_completed, in_background, in_order
from tests.sandbox.test_sandbox import processes_named, wait_until
from tests.support import ROOT

SLEEP_IN_SANDBOXES = """
from riido.core.system.threads import in_background, in_order
from tests.sandbox.test_sandbox import shell
def sleep(_=None):
    shell("sleep {mark}")
with in_background(sleep):
    list(in_order(sleep, range(100), 2))
"""
FORK_BESIDE_A_LOGGER = """
import os, threading, time
from riido.core import forks
from riido.core.system.threads import in_background
import logging
holding = threading.Event()
def log():
    with forks.postponed:
        holding.set()
        time.sleep(0.1)
        logging.getLogger("any")
with in_background(log):
    holding.wait()
    if os.fork() == 0:
        os._exit(0)
    os.wait()
"""


def test_the_call_runs_during_the_block():
    released = threading.Event()
    with in_background(lambda: released.wait(60)) as waiting:
        assert not waiting.done()
        released.set()
    assert waiting.result() is True


def test_its_error_is_raised_on_leaving_unless_the_block_has_one():
    with pytest.raises(ZeroDivisionError), in_background(lambda: 1 / 0):
        pass
    with pytest.raises(KeyError), in_background(lambda: 1 / 0) as failing:
        raise KeyError
    assert failing.done()


def test_ctrl_c_does_not_wait_for_it():
    released = threading.Event()
    with pytest.raises(KeyboardInterrupt), in_background(lambda: released.wait(60)) as waiting:
        raise KeyboardInterrupt
    assert not waiting.done()
    released.set()


def test_items_are_taken_only_as_threads_come_free():
    items = itertools.count()
    results = as_completed(abs, items, 3)
    next(results)
    next(results)
    assert next(items) == 4
    results.close()


def test_results_come_as_they_are_completed():
    released = threading.Event()
    results = as_completed(lambda call: call(), [lambda: released.wait(60), lambda: "quick"], 2)
    assert next(results) == "quick"
    released.set()
    assert list(results) == [True]


def test_a_slow_item_does_not_keep_later_ones_from_starting():
    released = threading.Event()
    calls = [lambda: released.wait(60), int, int, released.set]
    assert list(in_order(lambda call: call(), calls, 2)) == [True, 0, 0, None]


def test_an_error_awaits_the_running_calls_and_starts_no_other():
    ended = []

    def work(number):
        time.sleep(0.1 / number)
        ended.append(number)

    with pytest.raises(ZeroDivisionError):
        list(as_completed(work, [1, 0, 2], 2))
    assert ended == [1]


def test_ctrl_c_ends_the_process_and_every_sandbox():
    mark = f"600.{os.getpid()}"
    script = SLEEP_IN_SANDBOXES.format(mark=mark).encode()
    with subprocess.Popen([sys.executable], cwd=ROOT, stdin=subprocess.PIPE) as process:
        try:
            process.stdin.write(script)
            process.stdin.close()
            assert wait_until(lambda: processes_named(mark))
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == -signal.SIGINT
        finally:
            process.kill()
    assert wait_until(lambda: not processes_named(mark))


def test_a_child_that_was_forked_beside_running_calls_runs_its_own():
    released = threading.Event()
    with in_background(lambda: released.wait(60)):
        child = os.fork()
        if child == 0:
            try:
                os._exit(sum(in_order(abs, [-1, -2, -4], 2)))
            finally:
                os._exit(1)
        released.set()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


def test_a_fork_does_not_lock_out_a_thread_that_it_waits_for():
    subprocess.run([sys.executable, "-c", FORK_BESIDE_A_LOGGER], cwd=ROOT, check=True, timeout=30)
