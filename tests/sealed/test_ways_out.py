"""Each way out of riido is searched for the markers of a sealed task.

`open` is the same task as development data. Its markers must be found, or the search would prove nothing.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
from contextlib import contextmanager
from io import BytesIO

import pytest

from riido.api import Client, Refusal, Unavailable, Verifier, VerifierPool, checkout, lock_task, verify_all
from riido.authoring.harbor import export
from riido.core import cache, records
from riido.core.records import seals
from riido.integrations.harbor_trial import ExportedTask, reward_of
from riido.integrations.rewards import TrlReward, compute_score, trl_rows, verl_rows
from riido.integrations.rewards.judging import Judge
from riido.replay import verdicts
from riido.verify import verifier
from riido.verify.rules import machine_failed
from tests.batch.rows import results, row, save
from tests.batch.test_cluster import cluster  # noqa: F401
from tests.integrations.inspect_runs import installed
from tests.integrations.test_harbor_trial import FolderAsContainer
from tests.sealed.marked import ACCEPTED, CANDIDATES, FAILING, make_marked, markers
from tests.server.support import Server
from tests.support import ROOT, commit, riido, riido_json, write

IN_VERDICTS = {"name", "subtest", "failure", "expression", "candidate", "file"}
OF_FAILURE = {"name", "subtest", "failure", "candidate"}
COUNTS = {
    "must_fix": {"passed": 1, "total": 3, "results": {}},
    "must_keep": {"passed": 0, "total": 1, "results": {}},
}


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    repository = tmp_path_factory.mktemp("sealed")
    for name, partition in ("final", "final"), ("training", "training"), ("open", "development"):
        make_marked(repository / "tasks" / name, partition)
    commit(repository, {})
    return repository / "tasks"


@contextmanager
def served(tasks, log, *options):
    argv = [sys.executable, "-m", "riido", "serve", "--json", "--tasks", tasks, "--port", "0", *options]
    env = os.environ | {"RIIDO_TOKEN": ""}
    with (
        log.open("wb") as errors,
        subprocess.Popen(argv, cwd=ROOT, env=env, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        try:
            yield Server(process, json.loads(process.stdout.readline())["url"], None)
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def server(tasks):
    """It shows all that it can without --show-sealed."""
    with served(tasks, tasks.parent / ".git/server.log", "--show-output") as running:
        yield running


def batch(folder, task_id, *options):
    """Return the finished command and its results. One candidate comes twice, and one is too large."""
    patches = [*CANDIDATES.values(), FAILING, b"zqcandidateqz\n" + b"\n" * 2_000_001]
    rows = save(folder / "rows.jsonl", [row(patch, "m", task_id) for patch in patches])
    out = folder / "out"
    done = riido("batch", rows, "--out", out / "results.jsonl", "--report", out, *options, expect=2)
    found = results(out / "results.jsonl")
    assert [(each["status"], each["reason"]) for each in found] == [*CANDIDATES, ("rejected", "tests_failed")]
    return done, found


@pytest.fixture(scope="module")
def batches(tasks, tmp_path_factory):
    """Each one's folder of results, finished command and results."""
    found = {}
    for name, *args in ("open", "open"), ("withheld", "final"), ("shown", "final", "--show-sealed"):
        folder = tmp_path_factory.mktemp(name)
        found[name] = (folder / "out", *batch(folder, *args, "--tasks", tasks))
    return found


def report(folder, *args):
    out = folder / "report"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    done = riido("report", *args, "--out", out / "page.html", "--json", expect=0)
    return json.loads(done.stdout), (out / "page.html").read_text(), markers(done, out)


def as_released(path, folder):
    """The results as riido 0.2.0 wrote them."""
    older = [{key: value for key, value in each.items() if key != "sealed"} for each in results(path)]
    (folder / "out").mkdir(exist_ok=True)
    return save(folder / "out/results.jsonl", [each | {"content": "blake3:older"} for each in older])


def test_the_api_gives_the_same_outcomes_and_nothing_else(tasks):
    whole = list(verify_all(Verifier(tasks / "final", show_sealed=True), CANDIDATES.values()))
    assert markers(*whole) == IN_VERDICTS
    with VerifierPool(tasks) as pool:
        withheld = [pool.verify("final", patch) for patch in CANDIDATES.values()]
        assert markers(pool.verify("open", FAILING)) == OF_FAILURE
    assert markers(*withheld) == set()
    kept = {"status", "reason", "cause", "checks", "terminal_passes", "digests", "sealed"}
    assert [each.model_dump(include=kept) for each in withheld] == [
        each.model_dump(include=kept) for each in whole
    ]
    assert withheld[1].tests.model_dump() == COUNTS
    assert withheld[1].withheld == [
        *("changed", "diagnostics", "ignored", "output"),
        *("tests.must_fix.results", "tests.must_keep.results"),
    ]


def test_verify_prints_counts_and_says_what_it_withheld(tasks):
    done = riido("verify", "-v", tasks / "final", "-", stdin=FAILING, expect=1)
    assert markers(done) == set()
    assert done.stdout.splitlines() == [
        "rejected  final  tests_failed",
        "  passed 1 of 3 tests to fix, and 0 of 1 to keep",
        "  withheld, since the task is sealed: diagnostics, test output, and the names of tests and files",
        "  To see them, give this command --show-sealed.",
    ]
    assert markers(riido("verify", tasks / "final", "-", "--show-sealed", stdin=FAILING)) == OF_FAILURE


def test_the_action_and_taskverify_print_withheld_verdicts(tasks, tmp_path):
    launcher = f'#!/bin/sh\nexec {sys.executable} -m riido "$@"\n'
    write(tmp_path, {"riido/venv/bin/riido": launcher, "failing.patch": FAILING, "job/output": ""})
    programs = tmp_path / "riido/venv/bin"
    (programs / "riido").chmod(0o755)
    (programs / "python").symlink_to(sys.executable)
    env = os.environ | {
        "PATH": f"{programs}:{os.environ['PATH']}",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_OUTPUT": str(tmp_path / "job/output"),
        "INPUT_COMMAND": "verify",
        "INPUT_ARGUMENTS": f"{tasks / 'final'}\n{tmp_path / 'failing.patch'}",
    }
    done = subprocess.run([ROOT / "deploy/action/run"], cwd=ROOT, env=env, capture_output=True)
    assert "status=rejected" in (tmp_path / "job/output").read_text() and b'"withheld"' in done.stdout
    assert markers(done, tmp_path / "job", *tmp_path.glob("riido-*.json")) == set()

    checkout(Verifier(tasks / "final").task, tmp_path / "work")
    code = "from riido.cli.taskverify import main; main()"
    argv = [
        sys.executable,
        "-c",
        code,
        "--task",
        tasks / "final",
        "--candidate-dir",
        write(tmp_path / "work", ACCEPTED),
    ]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True)
    assert (json.loads(done.stdout)["status"], markers(done)) == ("accepted", set())


def test_a_batch_writes_only_outcomes(batches):
    out, done, found = batches["withheld"]
    assert markers(out, done) == set()
    assert "5 verdicts are of sealed tasks" in done.stderr and "--show-sealed" in done.stderr
    assert (found[1]["tests"], found[4]["reused"]) == (COUNTS, True)
    assert all(each["sealed"] and "patch" in each["withheld"] for each in found)
    (bad,) = results(out / "results.jsonl.bad-rows")
    assert (bad["code"], bad["cause"]) == ("limit_exceeded", "candidate")
    assert markers(batches["open"][0]) == markers(batches["shown"][0]) == IN_VERDICTS
    assert [{each["sealed"] for each in batches[name][2]} for name in ("open", "shown")] == [{False}, {True}]
    assert (out / "m.json").read_text() == (batches["shown"][0] / "m.json").read_text()


@pytest.mark.parametrize(
    ("earlier", "options", "resumed", "found"),
    [("withheld", [], 5, set()), ("shown", [], 5, set()), ("withheld", ["--show-sealed"], 0, IN_VERDICTS)],
)
def test_a_batch_resumes_with_or_without_the_option(
    tasks, batches, tmp_path, earlier, options, resumed, found
):
    shutil.copytree(batches[earlier][0], tmp_path / "out")
    done, _ = batch(tmp_path, "final", "--tasks", tasks, "--json", *options)
    assert (json.loads(done.stdout)["resumed"], markers(done, tmp_path / "out")) == (resumed, found)
    assert ("now hold only their outcomes" in done.stderr) == (earlier == "shown")


def test_a_batch_sets_older_results_aside_withheld(tasks, batches, tmp_path):
    as_released(batches["shown"][0] / "results.jsonl", tmp_path)
    done, _ = batch(tmp_path, "final", "--tasks", tasks)
    assert len(results(tmp_path / "out/results.jsonl.superseded")) == 5
    assert markers(done, tmp_path / "out") == set()


@pytest.mark.slow
def test_a_cluster_withholds_for_one_batch_what_it_showed_to_another(tasks, cluster, tmp_path):  # noqa: F811
    for name, options, found in ("shown", ["--show-sealed"], IN_VERDICTS), ("withheld", [], set()):
        (tmp_path / name).mkdir()
        done, _ = batch(tmp_path / name, "final", "--tasks", tasks, "--scheduler", cluster[0], *options)
        assert markers(done, tmp_path / name / "out") == found


def test_a_report_withholds_whatever_its_results_hold(batches, tmp_path):
    withheld, shown, opened = (batches[name][0] / "results.jsonl" for name in ("withheld", "shown", "open"))
    done, page, found = report(tmp_path, withheld, shown, "--markdown", tmp_path / "report/tables.md")
    assert (found, done["withheld"], done["models"]["m"]["accepted"]) == (set(), 10, 2)
    assert "5 verdicts are of sealed tasks, and their batch withheld patches" in page
    assert "5 verdicts are of sealed tasks, and the report withholds patches" in page
    assert "must fix 1/3" in page and "must fix 0/3 (3 not run)" in page
    assert report(tmp_path, shown, "--show-sealed")[2] == report(tmp_path, opened)[2] == IN_VERDICTS


def test_older_results_are_withheld_until_their_task_is_known_to_be_open(tasks, batches, tmp_path):
    older = as_released(batches["shown"][0] / "results.jsonl", tmp_path)
    done, _, found = report(tmp_path, older)
    assert found == set() and "do not say whether their tasks are sealed (final)" in done["warnings"][0]
    assert report(tmp_path, older, "--tasks", tasks)[2] == set()
    older = as_released(batches["open"][0] / "results.jsonl", tmp_path)
    assert report(tmp_path, older, "--tasks", tasks)[2] == IN_VERDICTS


def test_a_server_that_shows_output_gives_only_the_prompt_of_a_sealed_task(tasks, server):
    def answers(task_id):
        asked = [{"task": task_id, "patch": patch.decode()} for patch in CANDIDATES.values()]
        return [server.ask("/verify", asked[1]), server.ask("/verify/batch", {"candidates": asked})]

    assert markers(*answers("open")) == IN_VERDICTS
    one, many = answers("final")
    assert one[1]["tests"] == COUNTS and markers(one, many) == set()
    assert [(each["verdict"]["status"], each["verdict"]["reason"]) for each in many[1]["results"]] == [
        *CANDIDATES
    ]
    others = [server.ask(path) for path in ("/tasks", "/tasks/final", "/health", "/metrics", "/openapi.json")]
    assert [status for status, _ in others] == [200] * 5 and markers(*others) == set()
    assert markers(server.ask("/tasks/final/spec")) == {"prompt"}
    with tarfile.open(fileobj=BytesIO(server.ask("/tasks/final/source")[1])) as source:
        # The test that is set aside is the source's own.
        assert markers(*(source.extractfile(each).read() for each in source if each.isfile())) == {"aside"}
    log = tasks.parent / ".git/server.log"
    assert markers(log) == set() and "sealed tasks: 2" in log.read_text()


def test_a_client_cannot_ask_a_server_for_more(server, tmp_path):
    for resumed in 0, 5:
        done, _ = batch(tmp_path, "final", "--server", server.url, "--show-sealed", "--json")
        assert (json.loads(done.stdout)["resumed"], markers(done, tmp_path / "out")) == (resumed, set())
        assert "give both this command and the server --show-sealed" in done.stderr


def test_a_server_that_shows_sealed_tasks_leaves_the_choice_to_its_client(tasks, tmp_path):
    with served(tasks, tmp_path / "log", "--show-output", "--show-sealed") as showing:
        assert markers(Client(showing.url, show_sealed=True).verify("final", FAILING)) == OF_FAILURE
        assert markers(Client(showing.url).verify("final", FAILING)) == set()
        done, _ = batch(tmp_path, "final", "--server", showing.url)
        assert markers(done, tmp_path / "out") == set()


def test_training_tasks_are_trained_on_and_held_out_ones_are_not(tasks, server):
    completions = [f"```diff\n{patch.decode()}```" for patch in CANDIDATES.values()]
    reward = TrlReward(server=server.url, reward="partial")
    keeping = f"```diff\n{FAILING.decode().replace('n + 1', 'min(2*n, 2)')}```"
    rewards = reward([None] * 3, [*completions[:2], keeping], task_id=["training"] * 3)
    assert rewards == [1, 0, pytest.approx(1 / 6)]
    scored = compute_score("riido", completions[2], "training", tasks=tasks)
    assert scored == {"score": 0, "acc": 0, "reason": "build_failed"}
    for rows, place in (trl_rows, {"tasks": tasks}), (verl_rows, {"server": server.url}):
        assert markers(rows(ids=["training"], **place)) == {"prompt"}
        with pytest.raises(Refusal, match=r"final is sealed as `final`.*task_sealed"):
            rows(**place)
    assert markers(trl_rows(tasks, ids=["final"], show_sealed=True)) == {"prompt"}


def test_an_export_is_refused_and_a_trial_keeps_digests(tasks, tmp_path):
    error = riido_json("task", "export", tasks / "final", tmp_path / "harbor", expect=2)["error"]
    assert error["code"] == "task_sealed" and "--show-sealed" in error["remedy"]
    assert os.listdir(tmp_path) == []
    riido("task", "export", tasks / "final", tmp_path / "harbor", "--show-sealed", expect=0)
    export(tasks / "open", tmp_path / "open")
    assert markers(tmp_path / "harbor") == markers(tmp_path / "open") > {"prompt", "contract", "reference"}

    checkout(Verifier(tasks / "final").task, tmp_path / "app")
    write(tmp_path / "app", ACCEPTED)
    metadata = tomllib.loads((tmp_path / "harbor/task.toml").read_text())["metadata"]
    exported = ExportedTask(tmp_path / "harbor", metadata)
    for logs, show_sealed in (tmp_path / "withheld", False), (tmp_path / "shown", True):
        judge = Judge(tasks, None, "binary", show_sealed)
        assert asyncio.run(reward_of(judge, exported, FolderAsContainer(tmp_path), logs)) == 1
    assert sorted(os.listdir(tmp_path / "withheld")) == ["candidate.patch.withheld", "verdict.json"]
    assert markers(tmp_path / "withheld") == set()
    assert markers(tmp_path / "shown") == {"name", "subtest", "candidate", "file"}
    with pytest.raises(Refusal, match="`show_sealed` is 'no'"):
        Judge(tasks, None, "binary", "no")


@pytest.mark.slow
@pytest.mark.parametrize(("task_id", "show_sealed"), [("final", False), ("final", True), ("open", False)])
def test_inspects_log_has_only_what_the_model_saw_and_wrote(tasks, tmp_path, task_id, show_sealed):
    env = os.environ | {
        "PYTHONPATH": f"{installed(tmp_path / 'site')}:{ROOT}",
        "RIIDO_CACHE": str(cache.root()),
        **dict.fromkeys(["XDG_DATA_HOME", "XDG_CACHE_HOME"], str(tmp_path / "own")),
    }
    offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    argv = [
        *offline,
        sys.executable,
        "-m",
        "tests.sealed.inspect_control",
        tasks,
        task_id,
        json.dumps(show_sealed),
    ]
    done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, check=True)
    withholds = task_id == "final" and not show_sealed
    assert markers(done) == (set() if withholds else OF_FAILURE)
    assert markers(tmp_path / "logs") == {"prompt", "candidate"} | (set() if withholds else OF_FAILURE)
    assert ("keep it as private as the tasks" in next((tmp_path / "logs").iterdir()).read_text()) == withholds


def edit_record(folder, change):
    recorded = json.loads((folder / verdicts.VERDICTS_FILE).read_text())
    change(recorded)
    shutil.rmtree(folder)
    seals.write_sealed(folder, {verdicts.VERDICTS_FILE: records.canonical(recorded)})


def test_recorded_verdicts_hold_outcomes_and_still_replay(tasks):
    evidence = tasks.parent / "withheld"
    done = riido("replay", evidence, "--json", "--record", tasks / "final", expect=0)
    assert markers(done, evidence) == set() and "its record leaves out" in done.stdout
    assert list(verdicts.read(evidence / "verdicts/final").verdicts) == ["reference", "untouched", "wrong/1"]
    assert "only digests and outcomes" in riido("replay", evidence, expect=0).stdout
    edit_record(evidence / "verdicts/final", lambda it: it["verdicts"]["wrong/1"].update(reason="crashed"))
    done = riido("replay", evidence, expect=1)
    assert 'wrong/1.reason was "crashed"' in done.stdout and markers(done) == set()


def test_a_whole_record_of_an_older_riido_is_compared_and_not_shown(tasks, tmp_path):
    def as_older(recorded):
        del recorded["sealed"]
        recorded["verdicts"]["wrong/zqwrongqz"]["diagnostics"][0]["message"] = "zqfailureqz"

    for task_id, found in ("open", {"wrong", "name", "subtest", "failure"}), ("final", set()):
        evidence = tasks.parent / f"whole-{task_id}"
        verdicts.record(str(tasks / task_id), evidence, show_sealed=True)
        edit_record(evidence / "verdicts" / task_id, as_older)
        done = riido("replay", evidence, expect=1)
        _, page, in_report = report(tmp_path, evidence)
        assert markers(done) | in_report == found
    assert "a detail differs" in done.stdout and "names of controls are withheld" in page
    assert "name" in report(tmp_path, evidence, "--show-sealed")[2]


def test_an_agent_gets_the_prompt_and_the_source_alone(tasks, tmp_path):
    assert markers(riido("task", "spec", tasks / "final", "--json", expect=0)) == {"prompt"}
    assert markers(riido("task", "checkout", tasks / "final", tmp_path / "work", expect=0)) == set()
    assert markers(tmp_path / "work") == {"aside"}
    assert (
        markers(riido("task", "list", tasks, "--json", expect=0), riido("counts", tasks, "--json")) == set()
    )


@pytest.mark.slow
def test_the_shell_shows_an_agent_nothing_of_the_contract(tasks, tmp_path):
    checkout(Verifier(tasks / "final").task, tmp_path / "work")
    search = 'go vet . && grep -rhaoiE \'zq[a-z]+qz\' . "$(go env GOCACHE)/" "$HOME" /tmp'
    assert markers(riido("task", "exec", tasks / "final", tmp_path / "work", "--", "sh", "-c", search)) == {
        "aside"
    }


def test_locking_names_tests_only_when_asked(tasks, tmp_path):
    task = shutil.copytree(tasks / "final", tmp_path / "final")
    done = riido("task", "lock", task, "--runs", 2, expect=0)
    assert markers(done) == set() and "1 test set aside (1 fails)" in done.stdout
    write(task, {"reference.patch": FAILING})
    with pytest.raises(Refusal) as refused:
        lock_task(task, runs=1)
    assert (refused.value.code, markers(refused.value)) == ("reference_fails", set())
    assert "--show-sealed" in refused.value.remedy
    assert "failure" in markers(riido("task", "lock", task, "--show-sealed", expect=2))


@pytest.mark.slow
def test_locking_prints_counts_in_place_of_the_lock(tasks, tmp_path):
    task = shutil.copytree(tasks / "final", tmp_path / "final")
    printed = riido_json("task", "lock", task, "--runs", 2, expect=0)
    assert (printed["required"], printed["must_fix"], markers(printed)) == (4, 3, set())
    assert "name" in markers(riido_json("task", "lock", task, "--runs", 2, "--show-sealed", expect=0))


def test_a_damaged_task_is_not_quoted(tasks, server, tmp_path):
    for task_id, found in ("open", {"name"}), ("final", set()):
        damaged = shutil.copytree(tasks / task_id, tasks / f"damaged-{task_id}")
        definition = damaged / "task.toml"
        definition.write_text(f'essential_tests = ["TestZqnameqz"]\n{definition.read_text()}')
        try:
            answers = [server.ask(f"/tasks/{damaged.name}{path}") for path in ("", "/spec", "/source")]
            answers.append(server.ask("/verify", {"task": damaged.name, "patch": ""}))
            rows = save(tmp_path / "rows.jsonl", [row(b"", "m", damaged.name)])
            done = riido("batch", rows, "--tasks", tasks, "--out", tmp_path / task_id / "out.jsonl", expect=2)
        finally:
            shutil.rmtree(damaged)
        assert [(status, answer["error"]["code"]) for status, answer in answers] == [
            (409, "invalid_file")
        ] * 4
        assert [markers(each) for each in (*answers, done, tmp_path / task_id)] == [found] * 6


@pytest.mark.parametrize(("reason", "is_shown"), [("reference_fails", False), ("no_sandbox", True)])
def test_only_a_fault_that_cannot_quote_the_task_keeps_its_words(tasks, monkeypatch, reason, is_shown):
    monkeypatch.setattr(verifier, "_judge_and_blame", lambda *_: machine_failed(reason, "zqfailureqz"))
    with pytest.raises(Unavailable) as raised:
        compute_score("riido", FAILING.decode(), "training", tasks=tasks)
    assert (raised.value.code, bool(markers(raised.value))) == (reason, is_shown)


def test_a_crash_keeps_its_place_and_loses_its_text(tasks, monkeypatch):
    def crash(pipeline, *_):
        raise KeyError(pipeline.prepared.reference.taken)

    monkeypatch.setattr(verifier, "_judge_and_blame", crash)
    with pytest.raises(KeyError, match="zqreferenceqz"):
        Verifier(tasks / "open").verify(FAILING)
    with pytest.raises(Unavailable, match=r"(?s)KeyError.*in crash.*internal_error") as raised:
        Verifier(tasks / "final").verify(FAILING)
    assert markers(raised.value) == set() and raised.value.__suppress_context__
