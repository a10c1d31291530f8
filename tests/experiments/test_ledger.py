import itertools
import json
import os
import shutil
import signal
import stat
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from riido.core.errors import Refusal
from riido.experiments.ledger import rules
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


def run(folder, slots, name="ledger"):
    with ledger_in(folder, name).controlled() as ledger:
        ledger.append(GATES)
        for _ in range(slots):
            spend(ledger, PLAN)


def code_of(work):
    try:
        work()
    except Refusal as refusal:
        return refusal.code
    return None


class LedgerMachine(RuleBasedStateMachine):
    """Any calls in any order, beside a model of three counters."""

    def __init__(self):
        super().__init__()
        self.folder, self.held, self.ledger = Path(tempfile.mkdtemp()), ExitStack(), None
        self.reserved = self.started = self.finished = 0
        self.stopped = False
        self.open()

    def teardown(self):
        self.held.close()
        shutil.rmtree(self.folder)

    @rule()
    def open(self):
        def enter():
            self.ledger = self.held.enter_context(ledger_in(self.folder).controlled())
            self.ledger.append(GATES)

        if self.ledger:
            expected = "ledger_busy"
        elif self.stopped:
            expected = "ledger_stopped"
        else:
            expected = None
        assert code_of(enter) == expected

    @precondition(lambda self: self.ledger)
    @rule()
    def lose_the_controller(self):
        self.held.close()
        self.ledger, self.stopped = None, self.reserved > self.finished

    @precondition(lambda self: self.ledger)
    @rule(
        offset=st.sampled_from([1, 1, 1, 0, 2]),
        wrong=st.sampled_from([None] * 12 + [*Binding.model_fields]),
    )
    def reserve(self, offset, wrong):
        slot = self.reserved + offset
        binding = PLAN.bindings()[min(slot, CAP) - 1]
        entry = rules.Reserved(
            slot=slot, binding=binding.model_copy(update={wrong: "other"}) if wrong else binding
        )
        is_due = offset == 1 and slot <= CAP and not wrong and self.reserved == self.finished
        assert (code_of(lambda: self.ledger.append(entry)) is None) == is_due
        if is_due:
            self.reserved += 1

    @precondition(lambda self: self.ledger)
    @rule(offset=st.sampled_from([0, 0, -1, 1]))
    def start(self, offset):
        is_due = not offset and self.started < self.reserved
        assert (
            code_of(lambda: self.ledger.append(rules.Started(slot=self.reserved + offset))) is None
        ) == is_due
        if is_due:
            self.started += 1

    @precondition(lambda self: self.ledger and self.reserved)
    @rule(sign=st.sampled_from("+-?"))
    def finish(self, sign):
        receipt, is_due = make_receipt(PLAN, self.reserved, sign), self.finished < self.started
        kept = {CANDIDATE: PATCH} if is_due else {}
        assert (code_of(lambda: self.ledger.finish(receipt, kept)) is None) == is_due
        if is_due:
            self.finished += 1

    @precondition(lambda self: self.ledger and self.reserved == self.finished)
    @rule()
    def spend_a_whole_slot(self):
        assert code_of(lambda: spend(self.ledger, PLAN)) == ("budget_spent" if self.reserved == CAP else None)
        self.reserved = self.started = self.finished = min(CAP, self.reserved + 1)

    @precondition(lambda self: not self.ledger)
    @rule()
    def try_a_second_ledger(self):
        assert code_of(lambda: run(self.folder, 1, "second")) == "second_ledger"

    @invariant()
    def the_disk_agrees(self):
        status = status_of(ledger_in(self.folder).read())
        found = (status.reservations, status.start_markers, status.terminal_receipts, status.stopped)
        assert found == (self.reserved, self.started, self.finished, self.stopped)
        assert status.launch_state_unknown == self.stopped
        assert self.finished <= self.started <= self.reserved <= CAP


TestLedgerMachine = LedgerMachine.TestCase
TestLedgerMachine.settings = settings(max_examples=30, stateful_step_count=25)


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


def test_sixteen_racing_controllers_launch_each_slot_once(tmp_path):
    plan, (wait, go) = make_plan(12), os.pipe()

    def race(name):
        os.read(wait, 1)
        while True:
            try:
                with ledger_in(tmp_path, name, plan).controlled() as ledger:
                    ledger.append(GATES)
                    spend(ledger, plan, launch=lambda slot: note(tmp_path / "launched", slot))
            except Refusal as refusal:
                if refusal.code != "ledger_busy":
                    assert refusal.code in ("budget_spent", "second_ledger")
                    return
                signal.sigtimedwait([], 0.02)

    racers = [forked(lambda name=name: race(name)) for name in ["one", "other"] * 8]
    os.write(go, b"." * 16)
    assert [os.waitpid(pid, 0)[1] for pid in racers] == [0] * 16
    assert noted(tmp_path / "launched") == [*range(1, 25)]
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


def test_a_kill_at_each_write_point_neither_exceeds_the_cap_nor_loses_a_receipt(tmp_path):
    plan, endings = make_plan(1), set()

    def control(folder):
        with ledger_in(folder, plan=plan).controlled() as ledger:
            ledger.append(GATES)
            while ledger.state.reservations < 2:
                note(
                    folder / "told", spend(ledger, plan, launch=lambda slot: note(folder / "launched", slot))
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
        after = status_of(ledger_in(folder, plan=plan).read())
        assert len(noted(folder / "told")) <= after.terminal_receipts
        assert len(noted(folder / "launched")) <= after.start_markers <= after.reservations
        assert after.stopped == (after.reservations > after.terminal_receipts) == after.launch_state_unknown
        assert code_of(partial(control, folder)) == ("ledger_stopped" if after.stopped else None)
        assert noted(folder / "launched") in ([], [1], [1, 2])
        final = status_of(ledger_in(folder, plan=plan).read())
        assert final == after if after.stopped else final.terminal_receipts == 2
        endings.add((after.reservations, after.start_markers, after.terminal_receipts))
    assert endings == {(0, 0, 0), (1, 0, 0), (1, 1, 0), (1, 1, 1), (2, 1, 1), (2, 2, 1), (2, 2, 2)}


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
