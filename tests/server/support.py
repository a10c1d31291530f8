"""A real `riido serve` on loopback."""

import http.client
import json
import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager

from tests.samples import body, patch
from tests.support import ROOT

TOKEN = "a-token-for-tests"


class Server:
    def __init__(self, process, url, token):
        self.process, self.url = process, url
        self.port = int(url.rpartition(":")[2])
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def send(self, path, content=None, headers=None):
        """Return the connection, with the answer unread."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        data = json.dumps(content).encode() if isinstance(content, dict) else content
        connection.request("GET" if data is None else "POST", path, data, self._headers | (headers or {}))
        return connection

    def ask(self, path, content=None, headers=None):
        return answer_on(self.send(path, content, headers))

    def await_health(self, **wanted):
        deadline = time.monotonic() + 120
        while not wanted.items() <= (health := self.ask("/health")[1]).items():
            assert time.monotonic() < deadline, health
            time.sleep(0.02)


def answer_on(connection):
    with closing(connection):
        response = connection.getresponse()
        data = response.read()
    is_json = response.getheader("Content-Type") == "application/json"
    return response.status, json.loads(data) if is_json else data


def asking(edits, task="twice", **more):
    return {"task": task, "patch": patch(edits).decode(), **more}


def sleeping(seconds):
    """It is right, in the end."""
    pause = f"if n == 1 {{\n\t\ttime.Sleep({int(1000 * seconds)} * time.Millisecond)\n\t}}"
    return body(pause, imports=["time"])


@contextmanager
def serving(tasks, *options, token=None, port=0):
    argv = [sys.executable, "-m", "riido", "serve", "--json", "--tasks", tasks, "--port", port, *options]
    env = os.environ | {"RIIDO_TOKEN": token or ""}
    with subprocess.Popen(
        list(map(str, argv)), cwd=ROOT, env=env, stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        try:
            yield Server(process, json.loads(process.stdout.readline())["url"], token)
        finally:
            process.kill()
