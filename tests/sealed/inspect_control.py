"""A control: real Inspect, whose scripted model answers with a patch. It takes over its process's logging."""

import json
import sys

from inspect_ai import eval

from tests.integrations.inspect_controls import scripted
from tests.sealed.marked import FAILING

if __name__ == "__main__":
    tasks, task_id, show_sealed = sys.argv[1:]
    settings = {"tasks": tasks, "ids": task_id, "answer": "patch", "show_sealed": json.loads(show_sealed)}
    model = scripted(answer=f"```diff\n{FAILING.decode()}```\n")
    (log,) = eval("riido/solve", model=model, task_args=settings, display="none", log_format="json")
    assert log.status == "success", log.error
    print(log.samples[0].scores["verdict"].model_dump_json())
