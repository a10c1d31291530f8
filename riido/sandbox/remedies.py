"""Tell what keeps a sandbox from starting on this machine, and name the one setting that mends it."""

import os
import re
from pathlib import Path

from riido.core.errors import Unavailable
from riido.core.shipped import DEPLOY

_GVISOR_VERSION = "#1 SMP Sun Jan 10 15:06:54 PST 2016"
_SECCOMP_PROFILE = DEPLOY / "seccomp.json"
_CONTAINER_PROFILE = DEPLOY / "apparmor/riido-container"
_BUBBLEWRAP_PROFILE = DEPLOY / "apparmor/riido-bwrap"
# The profiles that container engines apply unasked. Each denies all mounts.
_ENGINES_PROFILES = ("docker-default", "cri-containerd", "containers-default", "crio-default")
# At 0, each switches user namespaces off. These values allow them.
_SWITCHES = {"user.max_user_namespaces": 15000, "kernel.unprivileged_userns_clone": 1}
_UBUNTUS_SWITCH = "kernel.apparmor_restrict_unprivileged_userns"
_REFUSED = re.compile(r"(?i)not permitted|permission")
_FIRST_MOUNTS = re.compile(r"make / slave|mount tmpfs|pivot_root")
_MAPPING_USERS = re.compile(r"[ug]id map|setgroups|may not map")
# Where the machine's own files are.
ROOT = Path("/")


def _read(path: str) -> str:
    try:
        return (ROOT / path).read_text(errors="replace").strip()
    except OSError:
        return ""


def _setting(name: str) -> str:
    return _read(f"proc/sys/{name.replace('.', '/')}")


def has_call_filter() -> bool:
    """Whether a seccomp profile binds this process."""
    return "Seccomp:\t2" in _read("proc/self/status")


def _is_in_kubernetes() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ


def _apparmor_profile() -> str:
    return _read("proc/self/attr/apparmor/current") or _read("proc/self/attr/current")


def for_proc() -> str:
    if _is_in_kubernetes():
        return "Set `hostUsers: false` in the pod, and `procMount: Unmasked` in the container."
    if (ROOT / ".dockerenv").exists():
        return "Start the container with `--security-opt systempaths=unconfined` (in Podman, `unmask=ALL`)."
    return "Start the container with `--security-opt unmask=ALL` (in Docker, `systempaths=unconfined`)."


def _for_seccomp() -> str:
    if _is_in_kubernetes():
        return (
            f"Copy {_SECCOMP_PROFILE} to /var/lib/kubelet/seccomp/riido.json on each node, and set "
            "`seccompProfile: {type: Localhost, localhostProfile: riido.json}`."
        )
    return (
        "Start the container with `--security-opt seccomp=seccomp.json`. "
        f"To get that file, run `docker run --rm IMAGE cat {_SECCOMP_PROFILE} > seccomp.json`."
    )


def _for_containers_apparmor() -> str:
    if _is_in_kubernetes():
        return (
            f"Load {_CONTAINER_PROFILE} on each node with `apparmor_parser -r`, and set "
            "`appArmorProfile: {type: Localhost, localhostProfile: riido-container}`."
        )
    return (
        f"Run `docker run --rm IMAGE cat {_CONTAINER_PROFILE} | sudo apparmor_parser -r` on the host, "
        "and start the container with `--security-opt apparmor=riido-container`."
    )


def _for_ubuntus_apparmor() -> str:
    return (
        f"Run `sudo cp {_BUBBLEWRAP_PROFILE} /etc/apparmor.d/ && sudo apparmor_parser -r "
        f"/etc/apparmor.d/{_BUBBLEWRAP_PROFILE.name}`, or else `sudo sysctl {_UBUNTUS_SWITCH}=0`."
    )


def require_linux_itself() -> None:
    """gVisor imitates Linux, but not all that isolates and meters a sandbox."""
    if _GVISOR_VERSION in _read("proc/version") or (ROOT / "proc/gvisor").exists():
        how = "Remove `runtimeClassName` from the pod" if _is_in_kubernetes() else "Pass `--runtime runc`"
        remedy = f"{how}, or judge on another machine with `--server URL`."
        raise Unavailable("no_sandbox", "riido's sandbox cannot run under gVisor", remedy)


def _diagnosis(said: str) -> tuple[str, str] | None:
    """The cause and its remedy. bubblewrap's words tell at which step it was refused."""
    is_at_namespace = "namespace" in said
    for name, value in _SWITCHES.items():
        if is_at_namespace and _setting(name) == "0":
            return "user namespaces are switched off", f"Run `sudo sysctl {name}={value}` on the host."
    if not _REFUSED.search(said):
        return None
    profile = _apparmor_profile()
    has_engines_profile = profile.startswith(_ENGINES_PROFILES)
    is_at_mount, is_at_users = bool(_FIRST_MOUNTS.search(said)), bool(_MAPPING_USERS.search(said))
    if has_engines_profile and is_at_mount:
        return f"the AppArmor profile {profile.split()[0]} forbids mounts", _for_containers_apparmor()
    # Ubuntu lets the namespace be made, and then withholds the capabilities in it.
    is_past_namespace = is_at_mount or is_at_users or "loopback" in said
    if is_past_namespace and _setting(_UBUNTUS_SWITCH) == "1" and profile.startswith("unconfined"):
        return "AppArmor restricts user namespaces", _for_ubuntus_apparmor()
    if has_call_filter() and (is_at_namespace or is_at_mount):
        remedies = [_for_seccomp()]
        if has_engines_profile:
            remedies.append(f"AppArmor will refuse the next step. {_for_containers_apparmor()}")
        return "a seccomp profile, such as Docker's default, forbids it", " ".join(remedies)
    if is_at_users and os.geteuid() == 0:
        how = "`runAsUser: 1000`" if _is_in_kubernetes() else "`--user 1000`"
        return "root lacks the capabilities to map users", f"Run riido as an ordinary user, with {how}."
    return None


def failure(said: str) -> Unavailable:
    """Explain why bubblewrap could not start a job."""
    if "execvp" in said:
        return Unavailable("program_missing", f"the sandbox could not start the program: {said}")
    if found := _diagnosis(said):
        cause, remedy = found
        return Unavailable("no_sandbox", f"the sandbox could not start, since {cause}: {said}", remedy)
    remedy = (
        "Allow this user to make user namespaces (`unshare --user true` must work), "
        "or judge elsewhere with `--server URL`."
    )
    return Unavailable("no_sandbox", f"the sandbox could not start: {said}", remedy)
