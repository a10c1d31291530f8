"""How many jobs run at once, and whose time it is when one cannot run."""

import os
import signal
import subprocess
import sys
import time
from concurrent import futures
from contextlib import ExitStack, contextmanager

import pytest

from riido.core.errors import Unavailable
from riido.core.system import cgroups
from riido.core.system.threads import in_background, in_order
from riido.sandbox import Limits, Mount, turns
from riido.sandbox.metering import clock, meter
from riido.sandbox.turns import Turn
from tests.sandbox.test_sandbox import shell
from tests.support import ROOT, write

SPIN = "while :; do :; done"
HOLD = "from riido.sandbox.turns import Turn\nwith Turn():\n    print(flush=True)\n    input()"


@pytest.fixture(autouse=True)
def one_processor(tmp_path, monkeypatch):
    monkeypatch.setenv("RIIDO_CACHE", str(tmp_path / "cache"))
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(allowed)])
    yield
    os.sched_setaffinity(0, allowed)


@contextmanager
def running(*argv):
    with subprocess.Popen(argv, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def held_elsewhere():
    with running(sys.executable, "-c", HOLD) as holder:
        assert holder.stdout.readline() == b"\n"
        yield holder


def most_at_once(enter):
    inside, counts = set(), []

    def work(number):
        with enter():
            inside.add(number)
            time.sleep(0.005)
            counts.append(len(inside))
            inside.remove(number)

    list(in_order(work, range(24), 24))
    return max(counts)


def test_threads_share_the_turns_and_the_places():
    assert most_at_once(Turn) == 1
    assert most_at_once(turns.admitted) <= turns.places() <= 3


def test_a_job_waits_for_another_process_and_its_clock_starts_after(monkeypatch):
    monkeypatch.setattr(turns, "SECONDS_OF_SILENCE", 600)
    with held_elsewhere() as holder, in_background(lambda: shell("sleep 0.1")) as waiting:
        assert shell(":", is_agent=True).succeeded
        assert not futures.wait([waiting], 0.5).done
        freed = time.monotonic()
        holder.kill()
    assert waiting.result().seconds < time.monotonic() - freed


def test_a_suspended_process_does_not_keep_its_turn(monkeypatch):
    monkeypatch.setattr(turns, "SECONDS_OF_SILENCE", 0.1)
    with held_elsewhere() as holder:
        holder.send_signal(signal.SIGSTOP)
        assert shell(":").succeeded


def test_turns_nest():
    with turns.admitted(), turns.admitted(), Turn():
        assert shell(":").succeeded


def test_a_sleeping_job_lets_another_run(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "pipe").chmod(0o666)
    settings = {"mounts": [Mount(tmp_path / "pipe", "/pipe")], "limits": Limits(wall_seconds=30)}
    outcomes = in_order(lambda script: shell(script, **settings), ["cat /pipe", "echo met > /pipe"], 2)
    assert [outcome.stdout for outcome in outcomes] == [b"met\n", b""]


def test_a_job_that_wakes_is_next(monkeypatch):
    monkeypatch.setattr(turns, "SECONDS_OF_SILENCE", 600)
    with Turn() as sleeper, ExitStack() as stack:
        sleeper.report(is_asleep=True)
        with held_elsewhere():
            sleeper.report(is_asleep=False)
        later = stack.enter_context(in_background(lambda: shell(":")))
        assert not futures.wait([later], 0.2).done
        sleeper.report(is_asleep=False)
        assert not futures.wait([later], 0.2).done
        sleeper.report(is_asleep=True)
    assert later.result().succeeded


@contextmanager
def crowded():
    with ExitStack() as stack:
        for _ in range(5):
            # Each in a session of its own, since the kernel may share a processor out by session.
            stack.enter_context(running("setsid", "sh", "-c", SPIN))
        yield


def test_time_that_others_took_is_not_the_jobs(monkeypatch):
    monkeypatch.setattr(meter, "MOST_WALL_LIMITS", 1000)
    with crowded():
        assert shell(SPIN, limits=Limits(cpu_seconds=0.25, wall_seconds=0.75)).ending == "cpu_limit"
        assert shell("sleep 100", limits=Limits(wall_seconds=0.3)).ending == "wall_limit"
        monkeypatch.setattr(meter, "MOST_WALL_LIMITS", 1)
        with pytest.raises(Unavailable, match="machine_busy"):
            shell(SPIN, limits=Limits(wall_seconds=0.5))


def test_threads_that_wait_for_each_other_lose_no_time(tmp_path, monkeypatch):
    ticks = iter(range(1000))
    monkeypatch.setattr(clock.time, "monotonic", lambda: next(ticks) / 2)
    wall = clock.Clock()
    for step in range(1, 5):
        ran, waited = step * 50_000_000, step * 450_000_000
        write(tmp_path, {f"task/{thread}/schedstat": f"{ran} {waited} 1\n" for thread in range(10)})
        wall.look([str(tmp_path)], 0, 0)
        assert not wall.is_asleep
    assert wall.charged == pytest.approx(wall.elapsed) == 2


def test_time_in_which_riido_was_suspended_is_not_the_jobs(monkeypatch):
    moments = iter([0, 0.5, 600.5])
    monkeypatch.setattr(clock.time, "monotonic", lambda: next(moments))
    wall = clock.Clock()
    wall.look([], 0, 0)
    wall.look([], 0, 0)
    assert wall.charged == 0.5


@pytest.mark.parametrize(
    ("counter", "code"), [("memory_kills", "out_of_memory"), ("refused_forks", "resource_limit")]
)
def test_a_failure_while_the_kernel_ran_short_is_the_machines(monkeypatch, counter, code):
    assert shell("echo out of memory >&2; kill -9 $$").exit_code == 137
    monkeypatch.setattr(cgroups, counter, iter(range(100)).__next__)
    assert shell(":").succeeded
    with pytest.raises(Unavailable, match=code):
        shell("exit 2")


def test_the_kernel_would_kill_a_job_before_riido():
    assert shell("cat /proc/self/oom_score_adj").stdout == b"1000\n"


def under(ulimit, script):
    code = f"from tests.sandbox.test_sandbox import shell\nprint(shell({script!r}).stdout.decode())"
    argv = ["bash", "-c", f'ulimit {ulimit} && exec "$@"', "-", sys.executable, "-c", code]
    return subprocess.run(argv, cwd=ROOT, capture_output=True, text=True)


def test_soft_limits_are_raised_for_a_job():
    shown = "ulimit -S -v -d -f -t -s -u"
    lowered = under("-S -v 900000 -d 900000 -f 1000 -t 50 -s 512 -u 300", shown)
    assert lowered.stdout.strip() == under("-S -s 8192", shown).stdout.strip() != ""


@pytest.mark.parametrize("ulimit", ["-v 900000", "-d 900000", "-f 1000", "-s 512", "-n 200", "-u 200"])
def test_a_failure_under_a_low_hard_limit_names_it(ulimit):
    assert f"`ulimit {ulimit}`" in under(ulimit, "exit 1").stderr


def test_a_limit_on_processor_time_counts_only_once_it_is_reached():
    assert under("-t 2", "echo failed; exit 1").stdout.strip() == "failed"
    assert "`ulimit -t 2`" in under("-t 2", SPIN).stderr
