"""A job as bubblewrap's options."""

import os
from collections.abc import Callable
from typing import NamedTuple

from riido.sandbox import allowances, certificates, installation, seccomp
from riido.sandbox.job import Job

HOST_NAME = "sandbox"
# Debian reaches many programs through /etc/alternatives, and the loader reads its cache.
_HOST_PROGRAMS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/etc/alternatives", "/etc/ld.so.cache"),
)
_NETWORK_SETTINGS = ("/etc/resolv.conf", "/etc/hosts")
# Where a job with the network finds the file that its SSL_CERT_FILE names on the machine.
_CHOSEN_ROOTS = "/etc/ssl/chosen-roots.pem"
_ETC = {
    "/etc/passwd": b"nobody:x:65534:65534:nobody:/tmp:/bin/sh\n",
    "/etc/group": b"nogroup:x:65534:\n",
}


class _Layer(NamedTuple):
    """Something that the sandbox sees at `target`, and the words that go before that path."""

    target: str
    option: list[str]


def is_among_host_programs(path: str) -> bool:
    """Whether `Job.host_programs` shows this path."""
    return any(f"{path}/".startswith(f"{shown}/") for shown in _HOST_PROGRAMS)


def _program_layers() -> list[_Layer]:
    layers = []
    for path in _HOST_PROGRAMS:
        # Where /usr is merged, /bin and its like are links into it.
        if path.count("/") == 1 and os.path.islink(path):
            layers.append(_Layer(path, ["--symlink", os.readlink(path)]))
        else:
            layers.append(_Layer(path, ["--ro-bind-try", path]))
    return layers


def _chosen_roots(job: Job) -> str | None:
    path = job.env.get("SSL_CERT_FILE", "")
    return path if job.network and os.path.isabs(path) and os.path.isfile(path) else None


def _network_layers(job: Job) -> list[_Layer]:
    sources = {path: path for path in (*_NETWORK_SETTINGS, *certificates.FOLDERS)}
    sources |= certificates.files(lambda path: job.host_programs and is_among_host_programs(path))
    if chosen := _chosen_roots(job):
        sources[_CHOSEN_ROOTS] = chosen
    return [_Layer(target, ["--ro-bind-try", source]) for target, source in sources.items()]


def _hosts() -> bytes:
    """A sandbox that cannot take a name of its own keeps the machine's, which must resolve too."""
    names = [HOST_NAME] if allowances.here().host_name else [HOST_NAME, os.uname().nodename]
    return os.fsencode(f"127.0.0.1 localhost {' '.join(names)}\n::1 localhost\n")


def scratch_folders(job: Job) -> list[str]:
    return ["/tmp", "/dev/shm", *job.scratch]


def _layers(job: Job, hand_over: Callable[[bytes], int]) -> list[_Layer]:
    layers = _program_layers() if job.host_programs else []
    if job.network:
        layers += _network_layers(job)
    # Where a folder gets no size, the meter holds it to the limit.
    size = ["--size", str(job.limits.scratch_bytes)] if installation.limits_folders() else []
    layers += [_Layer(target, [*size, "--tmpfs"]) for target in scratch_folders(job)]
    for source, target, mode in job.mounts:
        bind = "--ro-bind" if mode == "ro" else "--bind"
        layers.append(_Layer(target, [bind, os.path.abspath(source)]))
    for path, target in job.links.items():
        layers.append(_Layer(path, ["--symlink", target]))
    taken = {layer.target for layer in layers} | set(job.files)
    defaults = {}
    if "/etc" not in taken:
        usual = {**_ETC, "/etc/hosts": _hosts()}
        defaults = {target: data for target, data in usual.items() if target not in taken}
    for target, data in {**defaults, **job.files}.items():
        layers.append(_Layer(target, ["--perms", "0600", "--file", str(hand_over(data))]))
    # Parents first, or they would hide what is mounted below them.
    return sorted(layers, key=lambda layer: layer.target.count("/"))


def options(job: Job, hand_over: Callable[[bytes], int]) -> list[str]:
    """`hand_over` turns bytes into a descriptor that bubblewrap inherits."""
    words = ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    if allowances.here().host_name:
        words += ["--hostname", HOST_NAME]
    if allowances.here().proc:
        words += ["--proc", "/proc"]
    words += ["--uid", str(job.user), "--gid", str(job.user), "--cap-drop", "ALL", "--new-session"]
    words += ["--seccomp", str(hand_over(seccomp.program(job.nested)))]
    words += ["--dev", "/dev", "--chdir", job.cwd]
    if not job.network:
        words.append("--unshare-net")
        if job.low_ports:
            words += ["--cap-add", "CAP_NET_BIND_SERVICE"]
    for name, value in job.env.items():
        words += ["--setenv", name, value]
    if _chosen_roots(job):
        words += ["--setenv", "SSL_CERT_FILE", _CHOSEN_ROOTS]
    for layer in _layers(job, hand_over):
        words += [*layer.option, layer.target]
    return [*words, "--remount-ro", "/dev", "--remount-ro", "/"]
