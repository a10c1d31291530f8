"""Each thing that keeps a sandbox from starting is told from the others, and has its remedy."""

import json
import os
import re
import sys

import pytest

from riido.cli import prerequisites
from riido.core.errors import Unavailable
from riido.sandbox import remedies, seccomp
from tests.sandbox import containers
from tests.support import riido_json, write

FILTERED = {"proc/self/status": "Seccomp:\t2\n"}
DOCKERS_APPARMOR = {"proc/self/attr/current": "docker-default (enforce)\n"}
UBUNTU = {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"}
UNCONFINED = {"proc/self/attr/current": "unconfined\n"}
# bubblewrap's words.
NO_NAMESPACE = "bwrap: No permissions to create a new namespace, likely because the kernel does not allow"
NO_ROOM = "bwrap: Creating new namespace failed: nesting depth or /proc/sys/user/max_*_namespaces exceeded"
NO_MOUNT = "bwrap: Failed to make / slave: Permission denied"
NO_MAP = "bwrap: setting up uid map: Permission denied"
NO_LOOPBACK = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted"
NO_SOURCE = "bwrap: Can't find source path /x: Permission denied"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Copies of the kernel's files stand for a machine."""
    monkeypatch.setattr(remedies, "ROOT", tmp_path)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    return lambda files: write(tmp_path, files)


@pytest.mark.parametrize(
    ("files", "said", "setting", "in_a_pod"),
    [
        (FILTERED | UBUNTU | UNCONFINED, NO_NAMESPACE, "seccomp=seccomp.json", "seccompProfile"),
        (FILTERED | DOCKERS_APPARMOR, NO_NAMESPACE, "seccomp=.*apparmor=", "seccompProfile.*appArmorProfile"),
        (FILTERED | DOCKERS_APPARMOR | UBUNTU, NO_MOUNT, "^Run.*apparmor=riido-container", "appArmorProfile"),
        (UBUNTU | UNCONFINED, NO_MAP, "riido-bwrap.*userns=0", "riido-bwrap"),
        (UBUNTU | UNCONFINED | FILTERED, NO_LOOPBACK, "riido-bwrap", "riido-bwrap"),
        ({"proc/sys/user/max_user_namespaces": "0\n"}, NO_ROOM, "max_user_namespaces=15000", "sysctl"),
        (FILTERED | {"proc/sys/kernel/unprivileged_userns_clone": "0\n"}, NO_NAMESPACE, "clone=1", "sysctl"),
        (FILTERED | UBUNTU | UNCONFINED, NO_SOURCE, "unshare --user true", "unshare --user true"),
    ],
)
def test_each_cause_has_its_remedy(machine, monkeypatch, files, said, setting, in_a_pod):
    machine(files)
    remedy = remedies.failure(said).remedy
    assert re.search(setting, remedy)
    assert all(map(os.path.isfile, re.findall(r"/\S+/deploy/[\w./-]+", remedy)))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "set")
    assert re.search(in_a_pod, remedies.failure(said).remedy)


def test_the_setting_for_proc_is_the_engines_own(machine, monkeypatch):
    assert "--security-opt unmask=ALL" in remedies.for_proc()
    machine({".dockerenv": ""})
    assert "--security-opt systempaths=unconfined" in remedies.for_proc()
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "set")
    assert "procMount: Unmasked" in remedies.for_proc()


def test_gvisor_is_refused_by_name(machine):
    machine({"proc/version": "Linux version 4.4.0 #1 SMP Sun Jan 10 15:06:54 PST 2016\n"})
    with pytest.raises(Unavailable, match="gVisor"):
        remedies.require_linux_itself()


def checks(report):
    return {check["name"]: check for check in report["checks"]}


def test_doctor_notes_the_lack_of_proc_and_fails_under_a_filter_like_dockers():
    doctor = "-m", "riido", "doctor", "--json"
    report = json.loads(containers.python(*doctor).stdout)
    assert report["ok"] and checks(report)["/proc"]["state"] == "note"
    assert {"serve", "inspect"} <= checks(report).keys()
    report = json.loads(containers.python(*doctor, call_filter=seccomp.program(nested=False)).stdout)
    assert not report["ok"] and "seccomp.json" in checks(report)["sandbox"]["remedy"]


def test_doctor_refuses_old_programs_by_name(tmp_path):
    for name, version in ("git", "git version 2.25.1"), ("bwrap", "bubblewrap 0.4.1"):
        write(tmp_path, {name: f"#!/bin/sh\necho {version}\n"})
        (tmp_path / name).chmod(0o755)
    found = checks(riido_json("doctor", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}, expect=3))
    assert "2.25.1 is too old" in found["git"]["detail"] and "0.4.1 is too old" in found["sandbox"]["detail"]


def test_doctor_refuses_other_systems_and_old_kernels(monkeypatch):
    old = os.uname_result(("Linux", "host", "5.4.0-216-generic", "#236", "x86_64"))
    monkeypatch.setattr(os, "uname", lambda: old)
    (system,) = prerequisites.check_each()
    assert system.state == "failed" and "5.4.0-216-generic is too old" in system.detail
    monkeypatch.setattr(sys, "platform", "darwin")
    (system,) = prerequisites.check_each()
    assert "Linux only" in system.detail and "--server" in system.remedy
