"""Exit code 1 means "rejected", so no crash of any command may give it."""

import json
import subprocess
import sys
import threading

import pytest

from riido.core.errors import Unavailable
from riido.core.system.threads import in_background, in_order
from tests.support import ROOT

COMMANDS = {
    "main": ["task", "list"],
    "taskverify": ["--task", "none", "--spec"],
    "propertyaudit": ["--stage", "audit", "--out", "none"],
}
RAISE = """
import riido.cli.commands.task.spec, riido.cli.output, riido.cli.standalone.propertyaudit
def crash(*arguments):
    raise {error}
riido.cli.standalone.propertyaudit.run = crash
riido.cli.commands.task.spec.show_spec = riido.cli.output.show_table = crash
"""


def run(module, sabotage, *options):
    words = [*COMMANDS[module], *options]
    code = f"import sys\n{sabotage}\nfrom riido.cli.{module} import main\nmain({words})"
    return subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize("module", COMMANDS)
def test_a_failing_import_is_an_unknown(module):
    done = run(module, "sys.modules['pydantic'] = None")
    assert (done.returncode, "pydantic" in done.stderr) == (3, True)
    assert "Check its installation" in done.stderr


@pytest.mark.parametrize("module", COMMANDS)
def test_a_command_that_cannot_be_loaded_is_an_unknown_in_json_too(module):
    done = run(module, "sys.modules['riido.task'] = sys.modules['riido.audit'] = None", "--json")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (3, "internal_error")


@pytest.mark.parametrize(
    ("module", "error", "code"),
    [
        ("main", "MemoryError", "out_of_memory"),
        ("taskverify", "RecursionError", "internal_error"),
        ("propertyaudit", "SystemExit(1)", "internal_error"),
        ("main", "BaseException", "internal_error"),
    ],
)
def test_any_exception_is_an_unknown(module, error, code):
    done = run(module, RAISE.format(error=error))
    assert (done.returncode, f"({code})" in done.stderr) == (3, True)


@pytest.mark.parametrize("sabotage", ["riido.cli.output.note = crash", "import os; os.close(2)"])
def test_an_error_while_reporting_one_is_an_unknown(sabotage):
    assert run("main", RAISE.format(error="MemoryError") + sabotage).returncode == 3


def test_work_goes_on_with_the_threads_that_could_start(monkeypatch):
    starts = [threading.Thread.start]

    def start(thread):
        if not starts:
            raise RuntimeError("can't start new thread")
        starts.pop()(thread)

    monkeypatch.setattr(threading.Thread, "start", start)
    assert list(in_order(abs, [-1, -2, -3, -4], 3)) == [1, 2, 3, 4]
    with pytest.raises(Unavailable, match="resource_limit"):
        list(in_order(abs, [1], 3))
    with pytest.raises(Unavailable, match="resource_limit"), in_background(list):
        pass
