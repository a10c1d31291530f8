"""Plans and receipts of any size, for what needs no agent: the ledger, the statistics and the benchmark."""

from riido.core import files, records
from riido.core.digests import sha256
from riido.experiments.ledger import rules
from riido.experiments.ledger.receipts import Gates, Judgement, Receipt, TokenUsage
from riido.experiments.ledger.storage import CANDIDATE
from riido.experiments.plan import plan_files
from riido.experiments.plan.experiment_file import Statements
from riido.experiments.plan.manifest import Agent, ChildPlan, Manifest, Slot, attempt_by_profile
from riido.experiments.plan.profile import Profile
from riido.experiments.plan.requests import TaskRequest

GATES = rules.Gated(
    gates=Gates(
        frozen_commit="0" * 40,
        riido_version="0",
        riido_origin="wheel",
        riido_commit=None,
        controls={},
        probed_profiles=[],
    )
)
VERDICTS = {
    "+": Judgement(status="accepted", reason="tests_passed", cause=None, terminal_passes=3),
    "-": Judgement(status="rejected", reason="tests_failed", cause=None, terminal_passes=None),
    "?": Judgement(
        status="verifier_unknown", reason="unsupported_shape", cause="candidate", terminal_passes=None
    ),
}
DIGESTS = ("lock", "prompt", "spec", "definition", "contract", "recipe")
PATCH = b"a patch\n"


def make_plan(
    tasks, profiles="ab", *, repeats=1, partition="development", control=False, concurrency=1, **statements
):
    digest = sha256(b"")
    agents = {
        name: Agent(profile=Profile(command=["true"], model=f"model-{name}", control=control), program=digest)
        for name in profiles
    }
    names, contents = [f"task-{number}" for number in range(tasks)], {}
    attempts = list(attempt_by_profile(agents).values()) * repeats
    for name in names:
        child = ChildPlan(
            task=name,
            location=name,
            digests=dict.fromkeys(DIGESTS, sha256(name.encode())),
            language="1.21",
            go="go1.27.3",
            go_identity=digest,
            riido=digest,
            request=TaskRequest(task=name, logical_id=name, partition=partition, marks=(f"prompt:{name}",)),
            attempts=attempts,
        )
        contents[plan_files.child_file(name)] = records.canonical(child)
    manifest = Manifest(
        id="synthetic",
        domain="model_routing",
        riido=digest,
        agents=agents,
        router=None,
        concurrency=concurrency,
        statements=Statements(**statements),
        contents={name: sha256(data) for name, data in contents.items()},
        slots=[
            Slot(task=name, profile=profile) for _ in range(repeats) for name in names for profile in profiles
        ],
    )
    contents[plan_files.MANIFEST_FILE] = records.canonical(manifest)
    return plan_files.parse(contents.__getitem__, "plan")


def write_plan(folder, plan):
    files.write_tree(folder, plan.contents)
    return folder


def make_receipt(plan, number, sign="+", **changes):
    slot = plan.manifest.slots[number - 1]
    profile = plan.manifest.agents[slot.profile].profile
    fields = {
        "slot": number,
        "task": slot.task,
        "profile": slot.profile,
        "control": profile.is_control,
        "requested_model": profile.model,
        "requested_effort": None,
        "served_model": None,
        "process": "completed",
        "exit_code": 0,
        "surviving_processes": 0,
        "candidate": sha256(PATCH),
        "secret_removed": False,
        "verdict": VERDICTS[sign],
        "usage": TokenUsage(input_tokens=100, cached_input_tokens=40, output_tokens=7),
        "started": "2027-01-01T00:00:00Z",
        "agent_seconds": 10.0 + number % 7,
        "verification_seconds": 0.5,
    }
    return Receipt(**fields | changes)


def spend(ledger, plan, sign="+", launch=lambda slot: None):
    """Take the next slot through the same entries as an attempt."""
    slot = ledger.state.next_slot
    ledger.state.check_reservation(slot)
    ledger.append(rules.Reserved(slot=slot, binding=ledger.state.bindings[slot - 1]))
    ledger.append(rules.Started(slot=slot))
    launch(slot)
    ledger.finish(make_receipt(plan, slot, sign), {CANDIDATE: PATCH})
    return slot
