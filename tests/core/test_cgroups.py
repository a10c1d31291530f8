"""Limits are read from either version of control groups, at every level."""

import math

import pytest

from riido.core.limits import GIB
from riido.core.system import cgroups
from riido.core.system.threads import processors
from riido.sandbox import turns
from tests.support import write

SECOND_VERSION = {
    "self/cgroup": "0::/pod/job\n",
    "self/mountinfo": "1 0 0:1 / {root}/all rw - cgroup2 cgroup2 rw\n",
    "all/pod/cpu.max": "50000 100000\n",
    "all/pod/memory.max": f"{2 * GIB}\n",
    "all/pod/pids.max": "900\n",
    "all/pod/pids.events": "max 4\n",
    "all/pod/job/cpu.max": "max 100000\n",
    "all/pod/job/memory.max": "max\n",
    "all/pod/job/memory.events": "oom 9\noom_kill 7\n",
}
# As a container sees it: its own group is the top of each mount.
FIRST_VERSION = {
    "self/cgroup": "3:cpu,cpuacct:/box\n2:memory:/box\n1:pids:/box\n0::/\n",
    "self/mountinfo": "1 0 0:1 /box {root}/cpu rw shared:1 - cgroup cgroup rw,cpu,cpuacct\n"
    "2 0 0:2 /box {root}/memory rw - cgroup cgroup rw,memory\n"
    "3 0 0:3 /box {root}/pids rw - cgroup cgroup rw,pids\n",
    "cpu/cpu.cfs_quota_us": "50000\n",
    "cpu/cpu.cfs_period_us": "100000\n",
    "memory/memory.limit_in_bytes": f"{2 * GIB}\n",
    "memory/memory.oom_control": "oom_kill_disable 0\noom_kill 7\n",
    "pids/pids.max": "900\n",
    "pids/pids.events": "max 4\n",
}


@pytest.fixture
def lay(tmp_path, monkeypatch):
    def forget():
        for value in vars(cgroups).values():
            if hasattr(value, "cache_clear"):
                value.cache_clear()

    forget()
    monkeypatch.setattr(cgroups, "PROC_SELF", tmp_path / "self")
    yield lambda tree: write(tmp_path, {name: text.format(root=tmp_path) for name, text in tree.items()})
    forget()


@pytest.mark.parametrize("tree", [FIRST_VERSION, SECOND_VERSION])
def test_the_tightest_limits_bind(lay, tree):
    lay(tree)
    assert (processors(), turns.places(), cgroups.processes()) == (1, 2, 900)
    assert (cgroups.memory_kills(), cgroups.refused_forks()) == (7, 4)


def test_without_control_groups_nothing_binds(lay):
    assert cgroups.memory_bytes() == cgroups.processes() == cgroups.processor_quota()[0] == math.inf
