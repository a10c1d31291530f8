"""A repository to work in, and the command run within this process, so that the model clients load once."""

import json

import pytest

from riido.cli.main import main
from tests import support
from tests.adopt import scripted

CODE = (
    'def parse_config(text):\n    """Read settings."""\n    return dict(line.split("=") for line in text)\n'
)


class Project:
    def __init__(self, folder, capture):
        self.folder, self._capture = folder, capture

    def commit(self, files):
        return support.commit(self.folder, files)

    def plan(self, text):
        return self.commit({"PLAN.md": text})

    def text(self, *args, expect=0):
        with pytest.raises(SystemExit) as ending:
            main(["adopt", "PLAN.md", *map(str, args)])
        printed = self._capture.readouterr()
        assert ending.value.code == expect, printed
        return printed.out

    def json(self, *args, expect=0):
        return json.loads(self.text(*args, "--json", expect=expect))

    def items(self, *args):
        return {item["id"]: item for item in self.json(*args)["items"]}

    def column(self, key, *args):
        return {name: item[key] for name, item in self.items(*args).items()}

    def refusal(self, *args):
        return self.json(*args, expect=2)["error"]["code"]

    def checks(self, commands, *args):
        """Run a plan with one item for each command, and return their checks."""
        self.plan("".join(f"- [ ] T{n}\n  verify: {command}\n" for n, command in enumerate(commands)))
        return [item["evidence"]["checks"][0] for item in self.json(*args)["items"]]


@pytest.fixture
def project(tmp_path, monkeypatch, capfd):
    folder = tmp_path / "my projé"
    support.commit(folder, {"src/config.py": CODE, ".gitignore": ".env\n.venv\nnode_modules\n"})
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for protocol in "OPENAI", "ANTHROPIC":
        monkeypatch.setenv(f"{protocol}_API_KEY", "dummy-key-for-tests")
        monkeypatch.delenv(f"{protocol}_BASE_URL", raising=False)
    return Project(folder, capfd)


@pytest.fixture
def server():
    with scripted.serving() as running:
        yield running
