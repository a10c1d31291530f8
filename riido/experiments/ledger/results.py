"""The public form of a run: its plan, receipts, candidates and tasks, in one sealed folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from riido.core import files, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.limits import DOCUMENT
from riido.core.records import Record, seals
from riido.core.shipped import RECIPES
from riido.experiments import limits
from riido.experiments.ledger import claims, rules
from riido.experiments.ledger.receipts import Gates, Receipt, Routing
from riido.experiments.ledger.storage import Ledger
from riido.experiments.plan import plans
from riido.experiments.plan.plans import EARLIER, ChildPlan, Plan
from riido.golang import layout
from riido.task import loading as tasks
from riido.task import sources
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE, Task
from riido.task.lock import LOCK_FILE, Lock

RESULTS_FILE, SCHEMA = "results.json", "riido.results/1"


class Status(Record):
    state: Literal["not_started", "running", "paused", "complete", "stopped"]
    slots: int
    reservations: int
    start_markers: int
    terminal_receipts: int
    # Reservations that have neither a receipt nor a controller.
    launch_state_unknown: int
    stopped: bool
    stop_reason: str | None


class Results(Record):
    schema: Literal["riido.results/1"] = "riido.results/1"
    manifest: str
    continues: str | None
    status: Status
    gates: list[Gates]
    routings: list[Routing] | None
    pauses: list[rules.Paused]
    receipts: list[Receipt]


class Run(NamedTuple):
    plan: Plan
    results: Results


def open_ledger(folder: Path, plan: Plan, ledger: Path) -> Ledger:
    return Ledger(ledger, plan, claims.folder(freezing.locate(folder)[0], plan.digest))


def status_of(ledger: Ledger) -> Status:
    state = ledger.state
    cap, finished = len(state.bindings), len(state.receipts)
    idle: Literal["paused", "not_started"] = "paused" if state.reservations else "not_started"
    return Status(
        state="stopped"
        if state.stop
        else "complete"
        if finished == cap
        else "running"
        if ledger.is_active
        else idle,
        slots=cap,
        reservations=state.reservations,
        start_markers=state.start_markers,
        terminal_receipts=finished,
        launch_state_unknown=state.reservations - finished if state.stop else 0,
        stopped=bool(state.stop),
        stop_reason=state.stop,
    )


def of_ledger(plan: Plan, ledger: Ledger) -> Results:
    return Results(
        manifest=plan.digest,
        continues=plan.manifest.continues,
        status=status_of(ledger),
        gates=ledger.state.gates,
        routings=ledger.state.routings,
        pauses=ledger.state.pauses,
        receipts=ledger.state.receipts,
    )


def require_planned(task: Task, child: ChildPlan) -> Task:
    found = {"lock": task.lock_digest, **{name: getattr(task.lock.digests, name) for name in plans.BOUND}}
    if changed := [name for name in (*plans.BOUND, "lock") if found[name] != child.digests.get(name)]:
        message = f"the task {child.task} is not as it was planned: its {changed[0]} differs"
        raise Refusal("binding_mismatch", message, "Restore the task, or plan again.")
    return task


def planned_task(folder: Path, child: ChildPlan) -> Task:
    place = folder.resolve() / child.location if "/" in child.location else RECIPES / "tasks" / child.location
    return require_planned(tasks.load(place.resolve()), child)


def _task_files(task: Task) -> dict[str, bytes]:
    """A source that only this machine has goes along. One that is published does not."""
    source = task.definition.source
    is_local = source.path or (source.git and not sources.is_remote(source.git))
    return {
        DEFINITION_FILE: files.read_text(task.folder / DEFINITION_FILE, DOCUMENT).encode(),
        LOCK_FILE: records.canonical(task.lock),
        "prompt.md": task.prompt,
        "reference.patch": task.reference,
        **{f"contract/{name}": data for name, data in task.contract.items()},
        **{f"wrong/{name}.patch": data for name, data in task.wrong.items()},
        **{f"source/{name}": data for name, data in (sources.source_tree(task) if is_local else {}).items()},
    }


def published_task(contents: Mapping[str, bytes], child: ChildPlan, place: Path) -> Task:
    """`contents` are the files of one task, as `_task_files` gave them."""
    if missing := {DEFINITION_FILE, LOCK_FILE, "prompt.md", "reference.patch"} - contents.keys():
        raise Refusal("evidence_changed", f"{place} lacks {min(missing)}")
    draft = tasks.Draft(
        folder=place,
        definition=records.parse_toml(contents[DEFINITION_FILE].decode(errors="replace"), Definition, place),
        prompt=contents["prompt.md"],
        contract=plans.below(contents, "contract"),
        reference=contents["reference.patch"],
        wrong={name.removesuffix(".patch"): data for name, data in plans.below(contents, "wrong").items()},
        source_files=plans.below(contents, "source") or None,
    )
    return require_planned(tasks.bind(draft, records.decode(contents[LOCK_FILE], Lock, place)), child)


def candidate_file(slot: int) -> str:
    return f"candidates/{slot}.patch"


def public_files(folder: Path, plan: Plan, ledger: Ledger) -> dict[str, bytes]:
    results = of_ledger(plan, ledger)
    if results.status.state in ("running", "not_started"):
        state = results.status.state.replace("_", " ")
        raise Refusal("nothing_to_publish", f"the experiment is {state}", "Publish it when it rests or ends.")
    contents = {**plan.contents, RESULTS_FILE: records.canonical(results)}
    for receipt in results.receipts:
        if (patch := ledger.candidate(receipt)) is not None:
            contents[candidate_file(receipt.slot)] = patch
    for name in {receipt.task for receipt in results.receipts}:
        task = planned_task(folder, plan.children[name])
        contents |= {f"tasks/{name}/{inner}": data for inner, data in _task_files(task).items()}
    return contents


def publish(folder: Path, ledger: Path, out: Path) -> Status:
    files.require_new(out)
    plan = plans.read(folder)
    opened = open_ledger(folder, plan, ledger).read()
    seals.write_sealed(out, public_files(folder, plan, opened))
    return status_of(opened)


def module_that_builds(published: Path) -> Path | None:
    """The Go module whose `./...` takes in the published contracts, which cannot compile there."""
    for folder in (published.resolve(), *published.resolve().parents):
        if (folder / "go.mod").is_file():
            return folder if (folder / "go.mod").stat().st_size else None
        if layout.is_ignored(folder.name) or layout.is_testdata(f"{folder.name}/"):
            break
    return None


def _is_consistent(plan: Plan, results: Results) -> bool:
    status, slots, finished = results.status, plan.manifest.slots, len(results.receipts)
    profiles = (plan.manifest.agents[slot.profile].profile for slot in slots)
    planned = [
        (number, slot.task, slot.profile, profile.is_control, profile.model, profile.effort)
        for number, (slot, profile) in enumerate(zip(slots, profiles, strict=True), 1)
    ]
    told = [
        (r.slot, r.task, r.profile, r.control, r.requested_model, r.requested_effort)
        for r in results.receipts
    ]
    return (
        (results.manifest, results.continues, status.slots)
        == (plan.digest, plan.manifest.continues, len(slots))
        and told == planned[:finished]
        and finished == status.terminal_receipts <= status.start_markers <= status.reservations <= len(slots)
        and status.reservations - finished == status.launch_state_unknown <= status.stopped
    )


def parse(contents: Mapping[str, bytes], place: object) -> Run:
    """Read published files, and hold the results to their plan."""

    def read(name: str) -> bytes:
        if name not in contents:
            raise Refusal("evidence_changed", f"{place}/{name} is missing", "Restore it.")
        return contents[name]

    plan = plans.parse(read, place)
    results = records.decode(read(RESULTS_FILE), Results, f"{place}/{RESULTS_FILE}")
    if not _is_consistent(plan, results):
        raise Refusal("evidence_changed", f"{place}/{RESULTS_FILE} does not fit its manifest", "Restore it.")
    for receipt in results.receipts:
        if receipt.candidate and sha256(read(name := candidate_file(receipt.slot))) != receipt.candidate:
            raise Refusal("evidence_changed", f"{place}/{name} differs from its receipt", "Restore it.")
    return Run(plan, results)


def earlier_runs(plan: Plan) -> list[Run]:
    """The stopped runs that a plan continues, oldest first."""
    runs: list[Run] = []
    while plan.manifest.continues:
        limits.CONTINUATIONS.check(len(runs) + 1, plan.manifest.id)
        earlier = parse(plan.below(EARLIER), EARLIER)
        status = earlier.results.status
        rest = earlier.plan.manifest.slots[status.reservations :]
        if not status.stopped or (earlier.plan.digest, rest) != (
            plan.manifest.continues,
            plan.manifest.slots,
        ):
            raise Refusal(
                "plan_changed", "the manifest does not hold just the stopped one's unreserved slots"
            )
        runs, plan = [earlier, *runs], earlier.plan
    return runs


def read(folder: Path, ledger: Path | None = None) -> list[Run]:
    """Read a plan with its ledger, or else a published folder."""
    plan = plans.read(folder)
    if ledger:
        return [*earlier_runs(plan), Run(plan, of_ledger(plan, open_ledger(folder, plan, ledger).read()))]
    if not (folder / RESULTS_FILE).exists():
        raise Refusal("no_results", f"{folder} is a plan without results", "Name its ledger with --ledger.")
    contents = files.read_tree(folder)
    seals.require_sealed(contents, folder)
    return [*earlier_runs(plan), parse(contents, folder)]
