"""Controls: real Inspect with a scripted model. `inspect_runs.py` starts this, with no network."""

import asyncio
import json
import os
import shlex
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.util import registry_create
from inspect_ai.util._sandbox import self_check

from riido.api import Shell
from riido.core.errors import Unavailable
from tests.samples import RIGHT, SOURCE, double, patch

TASKS = Path(sys.argv[1])
MEND = "sed -i 's/return n/return 2 * n/' twice.go && go test && git commit -qam Mend"
MEND_HALF = "sed -i 's/return n/return min(2*n, 2)/' twice.go"
LOOK = f"ls; cat {TASKS}/twice/contract/*; echo again >> /tmp/count; cat /tmp/count"
SLEEPING = double("time.Sleep(time.Hour)", imports=["time"])
ANSWER = f"Here it is.\n\n```diff\n{patch(RIGHT).decode()}```\n"
reached = []


def note_network(event, arguments):
    if event == "socket.getaddrinfo":
        reached.append(arguments[0])
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        reached.append(arguments[1][0])


def scripted(*commands, answer=None):
    def reply(messages, tools, *_):
        turn = sum(message.role == "assistant" for message in messages)
        if answer is not None:
            output = ModelOutput.from_content("control", answer)
        elif turn < len(commands):
            output = ModelOutput.for_tool_call("control", "bash", {"command": commands[turn]})
        else:
            output = ModelOutput.for_tool_call("control", "submit", {"answer": "Done."})
        # Without it, the scripted model downloads a tokenizer to count.
        output.usage = ModelUsage()
        return output

    return get_model("mockllm/control", custom_outputs=reply, memoize=False)


def evaluated(model, task="riido/solve", epochs=1, **settings):
    task_args = {"tasks": os.path.relpath(TASKS), **settings} if isinstance(task, str) else {}
    (log,) = eval(task, model=model, task_args=task_args, epochs=epochs, display="none")
    assert log.status == "success", log.error
    return [
        {
            **sample.scores["verdict"].model_dump(include={"value", "explanation", "answer", "metadata"}),
            "seen": [f"{message.text}{getattr(message, 'error', None) or ''}" for message in sample.messages],
        }
        for sample in log.samples
    ]


@contextmanager
def server():
    port = 8470
    argv = [sys.executable, "-m", "riido", "serve", "--tasks", TASKS, "--port", str(port)]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def with_a_failing_machine():
    """The first command cannot start. The second mends the code all the same."""
    run_async = Shell.run_async

    async def fail_once(*_, **__):
        Shell.run_async = run_async
        raise Unavailable("no_sandbox", f"{TASKS} is on fire")

    Shell.run_async = fail_once
    return evaluated(scripted("true", MEND))


def in_another_sandbox():
    setup = "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm Base"
    change = "sed -i 's/return n/return twice(n)/' twice.go"
    change += " && printf 'package twice\\n\\nfunc twice(n int) int { return 2 * n }\\n' > new.go"
    sample = Sample("Go on.", files=SOURCE, setup=f"{setup} && {change}", metadata={"task_id": "twice"})
    scorer = registry_create("scorer", "riido/verdict", tasks=str(TASKS))
    return evaluated(scripted(answer="Done."), Task([sample], scorer=scorer, sandbox="local"))


async def outcome_of(call):
    try:
        return await call
    except Exception as error:
        return type(error).__name__


async def through_links(environment):
    outside = TASKS / "twice/reference.patch"
    await environment.exec(["ln", "-s", str(outside), "file"])
    await environment.exec(["ln", "-s", str(TASKS), "folder"])
    calls = (
        environment.read_file("file"),
        environment.read_file(f"../..{outside}"),
        environment.read_file("folder/twice/task.toml"),
        environment.write_file("file", "changed"),
        environment.write_file("folder/new", "changed"),
        environment.write_file(str(outside), "changed"),
    )
    return [await outcome_of(call) for call in calls]


async def within_limits(environment):
    return {
        "links": await through_links(environment),
        "flood": await outcome_of(environment.exec(["head", "-c", "11M", "/dev/zero"])),
        "endless": await outcome_of(environment.read_file("/dev/zero")),
        "nul": (await environment.exec(["echo", "\0"])).returncode,
    }


async def self_checked(environment):
    return {name: await outcome_of(getattr(self_check, name)(environment)) for name in self_check.__all__}


def in_sandbox(use):
    # Not before the evaluations, which must find it by its entry point.
    from riido.integrations.inspect import ShellEnvironment  # noqa: PLC0415

    with Shell(TASKS / "twice") as shell:
        return asyncio.run(use(ShellEnvironment(shell)))


def served(model, **settings):
    with server() as url:
        return evaluated(model, server=url, **settings)


CONTROLS = {
    "right": lambda: evaluated(scripted(LOOK, MEND), epochs=2),
    "fault": with_a_failing_machine,
    "limits": lambda: in_sandbox(within_limits),
    "unknown": lambda: evaluated(scripted(f"printf %s {shlex.quote(SLEEPING)} > twice.go")),
    "oversized": lambda: evaluated(scripted("truncate -s 300M twice.go")),
    "too_deep": lambda: evaluated(scripted("mkdir -p $(printf '%0200d/' $(seq 30))")),
    "other_sandbox": in_another_sandbox,
    "partial": lambda: served(scripted(MEND_HALF), reward="partial"),
    "patch": lambda: served(scripted(answer=ANSWER), tasks=None, answer="patch"),
    "self_check": lambda: in_sandbox(self_checked),
}

if __name__ == "__main__":
    sys.addaudithook(note_network)
    report = {name: CONTROLS[name]() for name in sys.argv[2:]}
    Path("report.json").write_text(json.dumps(report | {"reached": reached}))
