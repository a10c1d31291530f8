import errno
import itertools
import json
import os
import shutil
import signal
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from riido.core import records
from riido.core.errors import Refusal
from riido.core.journal import JournalWriter
from riido.experiments.ledger import results, rules, runs
from riido.experiments.ledger.chain import HEAD, JOURNAL, HashChain
from riido.experiments.ledger.results import status_of
from riido.experiments.ledger.storage import CANDIDATE, ExperimentLedger
from riido.experiments.plan import plan_files
from riido.experiments.plan.manifest import Binding
from tests.experiments.synthetic import GATES, PATCH, make_plan, make_receipt, spend
from tests.support import ROOT

PLAN, CAP = make_plan(2), 4


def ledger_in(folder, name="ledger", plan=PLAN):
    return ExperimentLedger(folder / name, plan, folder / plan.digest[-8:])


def run(folder, slots, name="ledger", plan=PLAN):
    with ledger_in(folder, name, plan).controlled() as ledger:
        ledger.append(GATES)
        for _ in range(slots):
            spend(ledger, plan)


def code_of(work):
    try:
        work()
    except Refusal as refusal:
        return refusal.code
    return None


class LedgerMachine(RuleBasedStateMachine):
    """Any calls in any order, beside a model of a counter and two sets."""

    @initialize(concurrency=st.sampled_from([1, 2, 3]))
    def begin(self, concurrency):
        self.concurrency, self.plan = concurrency, make_plan(3, concurrency=concurrency)
        self.cap = len(self.plan.manifest.slots)
        self.folder, self.held, self.ledger = Path(tempfile.mkdtemp()), ExitStack(), None
        self.reserved, self.started, self.finished = 0, set(), set()
        self.stopped = False
        self.open()

    def teardown(self):
        if hasattr(self, "folder"):
            self.held.close()
            shutil.rmtree(self.folder)

    @property
    def open_slots(self):
        return self.reserved - len(self.finished)

    def is_taken(self, entry):
        return code_of(lambda: self.ledger.append(entry)) is None

    @rule()
    def open(self):
        def enter():
            self.ledger = self.held.enter_context(ledger_in(self.folder, plan=self.plan).controlled())
            self.ledger.append(GATES)

        if self.ledger:
            expected = "ledger_busy"
        elif self.stopped:
            expected = "ledger_stopped"
        else:
            expected = None
        assert code_of(enter) == expected

    @precondition(lambda self: self.ledger and self.reserved >= self.concurrency)
    @rule()
    def lose_the_controller(self):
        self.held.close()
        self.ledger, self.stopped = None, self.open_slots > 0

    @precondition(lambda self: self.ledger)
    @rule(
        offset=st.sampled_from([1, 1, 1, 0, 2]),
        wrong=st.sampled_from([None] * 24 + [*Binding.model_fields]),
    )
    def reserve(self, offset, wrong):
        slot = self.reserved + offset
        binding = self.plan.bindings()[min(slot, self.cap) - 1]
        entry = rules.Reserved(
            slot=slot, binding=binding.model_copy(update={wrong: "other"}) if wrong else binding
        )
        is_due = offset == 1 and slot <= self.cap and not wrong and self.open_slots < self.concurrency
        assert self.is_taken(entry) == is_due
        if is_due:
            self.reserved += 1

    @precondition(lambda self: self.ledger)
    @rule(back=st.sampled_from([0, 0, 1, 1, 2, -1]))
    def start(self, back):
        slot = self.reserved - back
        is_due = 1 <= slot <= self.reserved and slot not in self.started
        assert self.is_taken(rules.Started(slot=slot)) == is_due
        if is_due:
            self.started.add(slot)

    @precondition(lambda self: self.ledger and self.reserved)
    @rule(back=st.sampled_from([0, 0, 1, 2]), sign=st.sampled_from("+-?"))
    def finish(self, back, sign):
        slot = max(1, self.reserved - back)
        receipt, is_due = make_receipt(self.plan, slot, sign), slot in self.started - self.finished
        kept = {CANDIDATE: PATCH} if is_due else {}
        assert (code_of(lambda: self.ledger.finish(receipt, kept)) is None) == is_due
        if is_due:
            self.finished.add(slot)

    @precondition(lambda self: self.ledger)
    @rule()
    def pause_or_pass_gates(self):
        for entry in rules.Paused(after_slot=self.reserved, reason="slot_limit"), GATES:
            assert self.is_taken(entry) == (self.open_slots == 0)

    @precondition(lambda self: self.ledger and self.open_slots < self.concurrency)
    @rule()
    def spend_a_whole_slot(self):
        is_spent = self.reserved == self.cap
        assert code_of(lambda: spend(self.ledger, self.plan)) == ("budget_spent" if is_spent else None)
        if not is_spent:
            self.reserved += 1
            self.started.add(self.reserved)
            self.finished.add(self.reserved)

    @precondition(lambda self: not self.ledger)
    @rule()
    def try_a_second_ledger(self):
        assert code_of(lambda: run(self.folder, 1, "second", self.plan)) == "second_ledger"

    @invariant()
    def the_disk_agrees(self):
        found = results.of_ledger(self.plan, ledger_in(self.folder, plan=self.plan).read())
        status = found.status
        assert (status.reservations, status.start_markers) == (self.reserved, len(self.started))
        assert [receipt.slot for receipt in found.receipts] == sorted(self.finished)
        assert status.stopped == self.stopped
        assert status.launch_state_unknown == (self.open_slots if self.stopped else 0)
        assert self.open_slots <= self.concurrency and self.reserved <= self.cap


TestLedgerMachine = LedgerMachine.TestCase
TestLedgerMachine.settings = settings(max_examples=40, stateful_step_count=25)


@pytest.mark.parametrize(
    ("slot", "change", "code"),
    [
        (1, {}, "slot_taken"),
        (3, {}, "wrong_order"),
        (5, {}, "budget_spent"),
        (2, {"prompt": "x"}, "binding_mismatch"),
    ],
)
def test_each_bad_reservation_has_its_own_refusal(tmp_path, slot, change, code):
    run(tmp_path, 1)
    with ledger_in(tmp_path).controlled() as ledger:
        binding = PLAN.bindings()[min(slot, CAP) - 1].model_copy(update=change)
        assert code_of(lambda: ledger.append(rules.Reserved(slot=slot, binding=binding))) == code
    assert ledger_in(tmp_path).read().state.reservations == 1


def forked(work):
    if not (pid := os.fork()):
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return pid


def note(path, slot):
    with path.open("a") as file:
        file.write(f"{slot}\n")


def noted(path):
    return [int(line) for line in path.read_text().split()] if path.exists() else []


def spend_together(ledger, plan, launch, told=lambda slot: None):
    """Reserve as many slots as may be open, and then start and finish them from as many threads."""
    state = ledger.state
    state.check_reservation(state.next_slot)
    slots = range(state.next_slot, state.cap + 1)[: state.concurrency]
    for slot in slots:
        ledger.append(rules.Reserved(slot=slot, binding=state.bindings[slot - 1]))

    def attempt(slot):
        ledger.append(rules.Started(slot=slot))
        launch(slot)
        ledger.finish(make_receipt(plan, slot), {CANDIDATE: PATCH})
        told(slot)

    with ThreadPoolExecutor(len(slots)) as threads:
        list(threads.map(attempt, reversed(slots)))


@pytest.mark.parametrize("concurrency", [1, 8])
def test_sixteen_racing_controllers_launch_each_slot_once(tmp_path, concurrency):
    plan, (wait, go) = make_plan(12, concurrency=concurrency), os.pipe()

    def race(name):
        os.read(wait, 1)
        while True:
            try:
                with ledger_in(tmp_path, name, plan).controlled() as ledger:
                    ledger.append(GATES)
                    spend_together(ledger, plan, partial(note, tmp_path / "launched"))
            except Refusal as refusal:
                if refusal.code != "ledger_busy":
                    assert refusal.code in ("budget_spent", "second_ledger")
                    return
                signal.sigtimedwait([], 0.02)

    racers = [forked(lambda name=name: race(name)) for name in ["one", "other"] * 8]
    os.write(go, b"." * 16)
    assert [os.waitpid(pid, 0)[1] for pid in racers] == [0] * 16
    assert sorted(noted(tmp_path / "launched")) == [*range(1, 25)]
    [used] = tmp_path.glob(f"*/{JOURNAL}")
    assert len(ledger_in(tmp_path, used.parent.name, plan).read().state.receipts) == 24


def die_at(point):
    """Count the moments before and after each call by which the ledger reaches the disk."""
    moments = itertools.count()

    def watched(call):
        def wrapper(*args, **options):
            if next(moments) == point:
                os.kill(os.getpid(), signal.SIGKILL)
            call(*args, **options)
            if next(moments) == point:
                os.kill(os.getpid(), signal.SIGKILL)

        return wrapper

    for name in "mkdir", "fchmod", "fsync", "link", "replace":
        setattr(os, name, watched(getattr(os, name)))


@pytest.mark.parametrize("concurrency", [pytest.param(1, marks=pytest.mark.slow), 2])
def test_a_kill_at_each_write_point_neither_exceeds_the_cap_nor_loses_a_receipt(
    tmp_path, monkeypatch, concurrency
):
    plan, endings = make_plan(1, concurrency=concurrency), set()
    # A kill loses nothing that the kernel has, so waiting for the disk would only take time.
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)

    def control(folder):
        with ledger_in(folder, plan=plan).controlled() as ledger:
            ledger.append(GATES)
            while ledger.state.reservations < 2:
                spend_together(
                    ledger, plan, partial(note, folder / "launched"), partial(note, folder / "told")
                )

    def control_until(point, folder):
        die_at(point)
        control(folder)

    for point in itertools.count():
        folder = tmp_path / str(point)
        folder.mkdir()
        _, ending = os.waitpid(forked(partial(control_until, point, folder)), 0)
        if not ending:
            break
        assert ending == signal.SIGKILL
        found = results.of_ledger(plan, ledger_in(folder, plan=plan).read())
        after = found.status
        assert {*noted(folder / "told")} <= {receipt.slot for receipt in found.receipts}
        assert len(noted(folder / "launched")) <= after.start_markers <= after.reservations
        assert after.launch_state_unknown == after.reservations - after.terminal_receipts <= concurrency
        assert after.stopped == (after.launch_state_unknown > 0)
        assert code_of(partial(control, folder)) == ("ledger_stopped" if after.stopped else None)
        launched = noted(folder / "launched")
        assert len(launched) == len({*launched})
        final = status_of(ledger_in(folder, plan=plan).read())
        assert final == after if after.stopped else final.terminal_receipts == 2
        endings.add((after.reservations, after.start_markers, after.terminal_receipts))
    if concurrency == 1:
        assert endings == {(0, 0, 0), (1, 0, 0), (1, 1, 0), (1, 1, 1), (2, 1, 1), (2, 2, 1), (2, 2, 2)}
    else:
        assert endings >= {(0, 0, 0), (1, 0, 0), (2, 0, 0), (2, 1, 0), (2, 2, 1), (2, 2, 2)}


def test_after_a_failed_write_no_other_attempt_adds_to_half_a_line(tmp_path, monkeypatch):
    plan = make_plan(1, concurrency=2)

    def fill_the_disk(writer, line):
        with writer.path.open("ab") as file:
            file.write(line[:20])
        raise OSError(errno.ENOSPC, "No space left on device")

    with ledger_in(tmp_path, plan=plan).controlled() as ledger:
        ledger.append(GATES)
        for slot, binding in enumerate(plan.bindings(), 1):
            ledger.append(rules.Reserved(slot=slot, binding=binding))
        with monkeypatch.context() as patched, pytest.raises(OSError, match="No space"):
            patched.setattr(JournalWriter, "append", fill_the_disk)
            ledger.append(rules.Started(slot=1))
        with pytest.raises(OSError, match="No space"):
            ledger.append(rules.Started(slot=2))
    status = status_of(ledger_in(tmp_path, plan=plan).read())
    assert (status.stopped, status.launch_state_unknown) == (True, 2)


@pytest.mark.parametrize(
    ("slots", "fits"),
    [([1, 3], True), ([2, 4], True), ([3, 1], False), ([3, 3], False), ([1, 5], False), ([4], False)],
)
def test_published_receipts_may_have_gaps_only_where_slots_were_lost(slots, fits):
    plan = make_plan(3, concurrency=2)
    status = results.LedgerStatus(
        state="stopped",
        slots=6,
        reservations=4,
        start_markers=4,
        terminal_receipts=len(slots),
        launch_state_unknown=4 - len(slots),
        stopped=True,
        stop_reason="killed",
    )
    receipts = [make_receipt(plan, slot, candidate=None) for slot in slots]
    recorded = results.ExperimentResults(
        manifest=plan.digest,
        continues=None,
        status=status,
        gates=[],
        routings=None,
        pauses=[],
        receipts=receipts,
    )
    contents = {**plan.contents, results.RESULTS_FILE: records.canonical(recorded)}
    assert code_of(lambda: runs.parse(contents, "results")) == (None if fits else "evidence_changed")


def test_a_half_written_entry_stops_it_and_keeps_the_receipts(tmp_path):
    run(tmp_path, 1)
    with (tmp_path / "ledger" / JOURNAL).open("ab") as journal:
        journal.write(b'{"chain":"sha')
    status = status_of(ledger_in(tmp_path).read())
    assert (status.stopped, status.terminal_receipts) == (True, 1)
    assert code_of(lambda: run(tmp_path, 1)) == "ledger_stopped"


def test_each_deleted_or_edited_entry_is_detected(tmp_path):
    run(tmp_path, 2)
    path = tmp_path / "ledger" / JOURNAL
    whole = path.read_bytes()
    lines = whole.splitlines(keepends=True)
    damaged = [b"".join(lines[:at] + lines[at + 1 :]) for at in range(len(lines))]
    damaged += [whole[:at] for at in range(0, len(whole), 97)]
    damaged += [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(0, len(whole), 13)]
    for journal in damaged:
        path.write_bytes(journal)
        assert code_of(ledger_in(tmp_path).read) == "ledger_damaged"
    path.write_bytes(whole)
    assert code_of(ledger_in(tmp_path).read) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"slot":1,', b'"slot": 1,'),
        (b'"agent_seconds":11.0', b'"agent_seconds":11'),
        (b'"started"}', rb'"\u0073tarted"}'),
        (b'{"slot":1,"type":"started"}', b'{"type":"started","slot":1}'),
        (b'"started"}}', b'"started"},"entry":{"slot":1,"type":"started"}}'),
        (b'"cache_write_tokens":null,', b""),
    ],
)
def test_an_edit_that_keeps_an_entrys_meaning_is_detected(tmp_path, old, new):
    run(tmp_path, 1)
    path = tmp_path / "ledger" / JOURNAL
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    assert code_of(ledger_in(tmp_path).read) == "ledger_damaged"


def test_a_released_ledger_is_resumed_with_the_bytes_that_the_release_wrote(tmp_path):
    released = ROOT / "tests/released/0.1.0/experiment"
    folder = shutil.copytree(released / "ledger", tmp_path / "ledger")
    whole = (folder / JOURNAL).read_bytes()
    entries = list(HashChain(folder).read())
    # Take it back to just after its first receipt.
    lines = whole.splitlines(keepends=True)[:6]
    (folder / JOURNAL).write_bytes(b"".join(lines))
    head = json.loads((folder / HEAD).read_bytes()) | {"entries": 6, "chain": json.loads(lines[-1])["chain"]}
    (folder / HEAD).write_text(json.dumps(head))

    with ledger_in(tmp_path, plan=plan_files.read(released / "plan")).controlled() as ledger:
        for entry in entries[6:]:
            ledger.append(entry)
    assert (folder / JOURNAL).read_bytes() == whole


@pytest.mark.parametrize("name", [JOURNAL, HEAD, f"attempts/1/{CANDIDATE}"])
def test_a_deleted_file_is_detected(tmp_path, name):
    run(tmp_path, 1)
    (tmp_path / "ledger" / name).unlink()
    assert code_of(lambda: run(tmp_path, 1)) == "ledger_damaged"


def test_an_older_copy_or_a_fresh_start_refunds_nothing(tmp_path):
    run(tmp_path, 1)
    shutil.copytree(tmp_path / "ledger", tmp_path / "backup")
    run(tmp_path, 1)
    assert code_of(lambda: run(tmp_path, 1, "backup")) == "ledger_damaged"
    shutil.rmtree(tmp_path / "ledger")
    assert code_of(lambda: run(tmp_path, 1)) == "second_ledger"


def test_it_is_private_bound_to_one_manifest_and_takes_no_other_folder(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/mine.txt").write_text("mine")
    assert code_of(lambda: run(tmp_path, 1, "notes")) == "not_a_ledger"
    assert code_of(lambda: run(tmp_path, 1, "notes/mine.txt")) == "not_a_ledger"
    run(tmp_path, 1)
    assert stat.S_IMODE((tmp_path / "ledger").stat().st_mode) == 0o700
    assert code_of(ledger_in(tmp_path, plan=make_plan(3)).read) == "wrong_ledger"
