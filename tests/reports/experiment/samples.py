"""Runs of any size and shape, with the files of their attempts, for what needs no agent."""

import json

from riido.core import files, records
from riido.core.digests import sha256
from riido.experiments.ledger import results, storage
from riido.experiments.ledger.runs import RecordedRun
from riido.experiments.plan import plan_files
from riido.experiments.plan.manifest import Agent, Slot, attempt_by_profile
from riido.experiments.plan.profile import Profile
from tests.experiments import synthetic
from tests.support import ROOT

MODELS = {name: Profile(command=["true"], model=f"model-{name}") for name in "ab"}
CONTROL = Profile(command=["true"])
_VERDICT = json.loads((ROOT / "tests/released/0.2.0/verdicts/rejected.json").read_bytes())


def plan_of(tasks, profiles=MODELS, *, repeats=1, sealed=(), kinds=None, **settings):
    """Task by task, and within that profile by profile. `settings` are the manifest's."""
    model = synthetic.make_plan(1)
    agents = {name: Agent(profile=profile, program=sha256(b"")) for name, profile in profiles.items()}
    attempts = [attempt for attempt in attempt_by_profile(agents).values() for _ in range(repeats)]
    [child] = model.children.values()
    contents = {}
    for task in tasks:
        request = {"task": task, "logical_id": task, "marks": ()}
        request["partition"] = "final" if task in sealed else "development"
        changes = {"task": task, "attempts": attempts, "prompt_kind": (kinds or {}).get(task)}
        changes["request"] = child.request.model_copy(update=request)
        contents[plan_files.child_file(task)] = records.canonical(child.model_copy(update=changes))
    settings |= {
        "agents": agents,
        "contents": {name: sha256(data) for name, data in contents.items()},
        "slots": [Slot(task=task, profile=attempt.profile) for task in tasks for attempt in attempts],
    }
    contents[plan_files.MANIFEST_FILE] = records.canonical(model.manifest.model_copy(update=settings))
    return plan_files.parse(contents.__getitem__, "plan")


def run_of(plan, signs, changes=None, *, ledger=None, kept=None, pauses=()):
    """`signs` has + for accepted, - for rejected, ? for unknown and _ for a slot without a receipt.

    `changes` to the receipts and the files `kept` in `ledger` are by slot.
    """
    signs = signs.replace(" ", "")
    receipts = []
    for slot, sign in enumerate(signs, 1):
        if sign != "_":
            receipts.append(synthetic.make_receipt(plan, slot, sign, **(changes or {}).get(slot, {})))
    for slot, contents in (kept or {}).items():
        files.write_tree(storage.attempt_folder(ledger, slot), contents)
    lost = signs.count("_")
    status = results.LedgerStatus(
        state="stopped" if lost else "complete" if len(signs) == len(plan.manifest.slots) else "paused",
        slots=len(plan.manifest.slots),
        reservations=len(signs),
        start_markers=len(signs),
        terminal_receipts=len(receipts),
        launch_state_unknown=lost,
        stopped=bool(lost),
        stop_reason="its controller ended" if lost else None,
    )
    recorded = results.ExperimentResults(
        manifest=plan.digest,
        continues=None,
        status=status,
        gates=[synthetic.GATES.gates],
        routings=None,
        pauses=list(pauses),
        receipts=receipts,
    )
    return RecordedRun(plan, recorded, ledger)


def new_file(name, text):
    lines = text.split("\n")
    header = f"diff --git a/{name} b/{name}\nnew file mode 100644\n--- /dev/null\n+++ b/{name}\n"
    return (f"{header}@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)).encode()


def verdict_with(failing, passing=()):
    """`failing` has what each failing test logged."""
    package = "example.com/sample"
    to_fix = {"passed": 0, "total": len(failing), "results": {package: dict.fromkeys(failing, "failed")}}
    to_keep = {"passed": len(passing), "total": len(passing)}
    to_keep["results"] = {package: dict.fromkeys(passing, "passed")}
    changes = {
        "tests": {"must_fix": to_fix, "must_keep": to_keep},
        "diagnostics": [{"message": "failed", "package": package, "test": test} for test in failing],
        "output": [{"package": package, "test": test, "text": text} for test, text in failing.items()],
    }
    return json.dumps(_VERDICT | changes).encode()


def json_lines(*events):
    return "".join(f"{json.dumps(event)}\n" for event in events).encode()
