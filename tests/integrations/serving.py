"""A real `riido serve` on loopback, for the length of a `with` block."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

from tests.support import ROOT


@contextmanager
def serving(tasks, **env):
    """Yield its address."""
    argv = [sys.executable, "-m", "riido", "serve", "--tasks", tasks, "--port", "0", "--jobs", "1", "--json"]
    env = os.environ | {"PYTHONPATH": str(ROOT)} | env
    with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()
