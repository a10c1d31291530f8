"""Tell what keeps a sandbox from starting on this machine, and name the one setting that mends it."""

import os
from pathlib import Path

from riido.core.errors import Unavailable
from riido.core.shipped import DEPLOY

_GVISOR_VERSION = "#1 SMP Sun Jan 10 15:06:54 PST 2016"
_SECCOMP_PROFILE = DEPLOY / "seccomp.json"
_CONTAINER_PROFILE = DEPLOY / "apparmor/riido-container"
_BUBBLEWRAP_PROFILE = DEPLOY / "apparmor/riido-bwrap"
# The profiles that container engines apply unasked. Each denies all mounts.
_ENGINES_PROFILES = ("docker-default", "cri-containerd", "containers-default", "crio-default")
# Each with the value that switches user namespaces off, and one that allows them.
_SWITCHES = (("user.max_user_namespaces", "0", "15000"), ("kernel.unprivileged_userns_clone", "0", "1"))
_UBUNTUS_SWITCH = "kernel.apparmor_restrict_unprivileged_userns"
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


def _is_in_gvisor() -> bool:
    return _GVISOR_VERSION in _read("proc/version") or (ROOT / "proc/gvisor").exists()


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


def _diagnosis(said: str) -> tuple[str, str] | None:
    """The cause and its remedy. bubblewrap's words tell at which step it was refused."""
    if _is_in_gvisor():
        remedy = "Use the runtime runc for this container, or judge elsewhere with `--server URL`."
        return "gVisor does not give bubblewrap what it needs", remedy
    is_at_namespace = "namespace" in said
    for name, off, on in _SWITCHES:
        if is_at_namespace and _setting(name) == off:
            return "user namespaces are switched off", f"Run `sudo sysctl {name}={on}` on the host."
    is_refused = "not permitted" in said or "permission" in said.lower()
    if not is_refused:
        return None
    profile = _apparmor_profile()
    if profile.startswith(_ENGINES_PROFILES) and not is_at_namespace:
        return f"the AppArmor profile {profile.split()[0]} forbids mounts", _for_containers_apparmor()
    is_restricted = _setting(_UBUNTUS_SWITCH) == "1" and profile.startswith("unconfined")
    # Ubuntu lets the namespace be made, and then withholds the capabilities in it.
    if has_call_filter() and (is_at_namespace or not is_restricted):
        return "a seccomp profile, such as Docker's default, forbids it", _for_seccomp()
    if is_restricted:
        remedy = (
            f"Run `sudo cp {_BUBBLEWRAP_PROFILE} /etc/apparmor.d/ && sudo apparmor_parser -r "
            f"/etc/apparmor.d/{_BUBBLEWRAP_PROFILE.name}`, or else `sudo sysctl {_UBUNTUS_SWITCH}=0`."
        )
        return "AppArmor restricts user namespaces", remedy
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
