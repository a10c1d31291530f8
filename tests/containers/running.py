"""Start riido's image, with a warm cache and a folder of files to work on."""

import json
import subprocess
import time
from contextlib import contextmanager

from riido.core import cache, files
from riido.core.shipped import RECIPES
from tests.containers.podman import STORE, ULIMITS, command, podman
from tests.support import riido

USER, ROOT_USER = 1000, 0
UNMASKED = ("--security-opt", "unmask=ALL")
# riido checks each of these against its digests, so a copy that was made during other work is safe.
_WARM_KINDS = ("toolchains", "gocache", "programs", "modules", "inventories")
# A shipped task. Its source is in the warm cache, so it needs no network.
SHIPPED = "shlex-join"


def warm_cache(user):
    """A volume for /cache. It starts as a copy of this machine's Go and of what that has compiled."""
    volume = STORE / f"caches/{user}"
    if not volume.exists():
        riido("verify", SHIPPED, RECIPES / f"tasks/{SHIPPED}/reference.patch", expect=0)
        draft = files.make_folder(volume.with_suffix(".draft") / "riido")
        subprocess.run(
            ["cp", "-a", *(cache.root() / kind for kind in _WARM_KINDS), draft], capture_output=True
        )
        draft.chmod(0o700)
        # Root's cache has the right owners already, and some of its folders are nobody's.
        if user != ROOT_USER:
            subprocess.run(["chown", "-hR", f"{user}:{user}", draft.parent], check=True)
        draft.parent.rename(volume)
    return volume


def run_options(user, network="none"):
    """Nothing here changes what a container may do."""
    options = ["--network", network, *ULIMITS, "--volume", f"{warm_cache(user)}:/cache"]
    # The image's own user is left to the image.
    return options if user == USER else [*options, "--user", f"{user}:{user}"]


class Container:
    def __init__(self, name, launcher=()):
        """`launcher` is a command that starts Podman."""
        self.name = name
        self._launcher = launcher

    def run(self, *argv):
        return subprocess.run(
            [*self._launcher, *command("exec", self.name, *argv)], capture_output=True, text=True
        )

    def wait_until_served(self, url):
        ask = f"import urllib.request; urllib.request.urlopen({url!r})"
        for _ in range(120):
            if self.run("python3", "-c", ask).returncode == 0:
                return
            time.sleep(0.5)
        logs = podman("logs", self.name)
        raise AssertionError(f"nothing answers at {url}:\n{logs.stdout}{logs.stderr}")

    def riido_json(self, *args):
        done = self.run("riido", *args, "--json")
        assert done.stdout and "Traceback" not in done.stderr, done.stderr
        return json.loads(done.stdout)


@contextmanager
def started(*options_and_command):
    name = podman("run", "--detach", *options_and_command).stdout.strip()
    try:
        yield Container(name)
    finally:
        podman("rm", "--force", "--time", "0", name)
