"""Podman with a store of its own, and riido's image, built there on a base that debootstrap makes."""

import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path

from riido.core import files, shipped
from riido.core.digests import key, tree_digest
from tests.support import ROOT

STORE = ROOT / ".cache/containers"
_BASE = "localhost/riido-base"
_INPUTS = ("deploy/Containerfile", "pyproject.toml", "requirements/image.txt")
# These choices work inside another container or a small VM too. None changes what a container may do.
_SETTINGS = (
    *("--runtime", "runc", "--storage-driver", "vfs"),
    *("--cgroup-manager", "cgroupfs", "--events-backend", "none"),
)
# Podman's own values are higher than some hosts' hard limits.
ULIMITS = ("--ulimit", "nofile=1024:1024", "--ulimit", "nproc=4096:4096")


def command(*args):
    # Podman refuses a long path for its running state.
    running = f"/run/riido-containers-{key(str(STORE))[:8]}"
    return ["podman", "--root", f"{STORE}/images", "--runroot", running, *_SETTINGS, *map(str, args)]


def podman(*args, check=True, **options):
    done = subprocess.run(command(*args), capture_output=True, text=True, **options)
    if check and done.returncode:
        raise RuntimeError(f"podman {' '.join(map(str, args))}:\n{done.stdout}{done.stderr}")
    return done


def _exists(image):
    return podman("image", "exists", image, check=False).returncode == 0


def _make_base():
    with tempfile.TemporaryDirectory(dir=files.make_folder(STORE)) as folder:
        root = Path(folder, "root")
        debootstrap = ["debootstrap", "--variant=minbase", "bookworm", root]
        subprocess.run(debootstrap, check=True, stdout=subprocess.DEVNULL)
        shutil.rmtree(root / "var/cache/apt/archives")
        (root / "etc/dpkg/dpkg.cfg.d/no-sync").write_text("force-unsafe-io\n")
        # The base trusts what this machine trusts, as a company's would behind its proxy.
        roots = files.make_folder(root / "usr/local/share/ca-certificates")
        shutil.copy(ssl.get_default_verify_paths().cafile, roots / "host.crt")
        subprocess.run(["tar", "-C", root, "-cf", f"{folder}/base.tar", "."], check=True)
        podman("import", f"{folder}/base.tar", _BASE)


def base():
    """The name of an image of Debian 12 alone."""
    if not _exists(_BASE):
        _make_base()
    return _BASE


def _inputs_digest():
    inputs = {name: (ROOT / name).read_bytes() for name in _INPUTS}
    data = [tree_digest(files.read_tree(folder)) for folder in (shipped.RECIPES, shipped.DEPLOY)]
    return key(shipped.code_digest(), tree_digest(inputs), *data)


def image():
    """Build the image of the working tree, unless the store has it. Older ones are removed."""
    name = f"localhost/riido:{_inputs_digest()[:12]}"
    if _exists(name):
        return name
    if older := podman("images", "--quiet", "--filter", "label=riido").stdout.split():
        podman("rmi", "--force", *older)
    # vfs would copy the whole file system for each layer.
    options = ["--layers=false", "--network", "host", *ULIMITS, "--label", "riido", "--tag", name]
    podman(
        "build", *options, "--build-arg", f"BASE={base()}", "--file", "deploy/Containerfile", ".", cwd=ROOT
    )
    return name
