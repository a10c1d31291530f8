"""The commands of `riido`, in the order of its help.

`riido task lock` is the module `commands/task/lock.py`, which has `configure(parser)` and
`run(args) -> int`. A command with subcommands is a package, which has `configure` and `METAVAR`.
"""

from collections.abc import Sequence
from typing import NamedTuple


class Command(NamedTuple):
    name: str
    summary: str
    subcommands: Sequence["Command"] = ()


COMMANDS = [
    Command("doctor", "check each prerequisite, and name the remedy"),
    Command(
        "task",
        "list, lock, check out, make, mine, check and describe tasks",
        [
            Command("list", "list the shipped tasks, or those in a folder"),
            Command("spec", "print the prompt, or with --json all that an agent may be told"),
            Command("lock", "check a task with its reference, and write its lock"),
            Command("checkout", "write the source that an agent starts from"),
            Command("exec", "run a command in a checkout, in the sandbox, with the task's Go"),
            Command("new", "make a task from a module and its solution"),
            Command("mine", "make tasks from a repository's history"),
            Command("import", "make tasks from SWE-bench rows or Exercism exercises"),
            Command("check", "review a task's controls, fairness and strength, and try tampering"),
            Command("describe", "have a model write a task's problem statement, and check it"),
            Command("conditions", "state what the verifier enforces, for a prompt"),
            Command("export", "write a task as a Harbor task folder"),
        ],
    ),
    Command("verify", "judge one candidate against a task"),
    Command("batch", "judge a file of predictions"),
    Command("serve", "judge patches for clients, over HTTP"),
    Command("build", "build a recipe reproducibly"),
    Command(
        "audit",
        "prepare or run a finite property audit",
        [
            Command("all", "prepare, commit the prepared files, and run"),
            Command("prepare", "write dataset.json and plan.json; run no candidate"),
            Command("run", "log an attempt on a frozen plan, and observe"),
        ],
    ),
    Command("freeze", "commit prepared files, and nothing else"),
    Command("replay", "run evidence again, and compare"),
    Command(
        "experiment",
        "plan and run a budgeted comparison of agents",
        [
            Command("new", "copy an example that runs with no account"),
            Command("plan", "write the child plans and the manifest"),
            Command("run", "pass the gates, then spend the unstarted slots of a committed plan"),
            Command("status", "count reservations, start markers and receipts"),
            Command("stop", "end a paused experiment for good"),
            Command("report", "report on a plan with its ledger, or on published results"),
            Command("publish", "write the public receipts, candidates and tasks, for `riido replay`"),
        ],
    ),
    Command("counts", "count distinct requests, versions and records"),
    Command("report", "present a batch's results, or evidence, as a page"),
    Command("adopt", "propose which items of a plan are delivered"),
    Command("cache", "show or trim the cache"),
    Command("schema", "print the JSON Schema of a file format"),
    Command("completion", "print a shell's completion script"),
]
