"""The reward functions, called as TRL and verl call them. The completions are controls."""

import json
import logging
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest

from riido.api import Refusal, Verifier, lock_task
from riido.integrations.rewards import TrlReward, compute_score, partial_credit, trl_rows, verl_rows
from riido.verify.verdict import RequiredResults, ResultGroup
from tests.integrations.serving import serving
from tests.samples import CONTRACT, RIGHT, SOURCE, WRONG, body, go, make_task, patch
from tests.support import ROOT

GUARDED = RIGHT | {"extra.go": go("var _ unsafe.Pointer", "unsafe")}
HALF_RIGHT = body(result="n * n")
OF_TWO = go("func TestTwo(t *testing.T) {\n\tif Double(2) != 4 {\n\t\tt.Fail()\n\t}\n}", "testing")
PAST_A_LIMIT = patch({"a/" * 200 + "a.go": "package a\n"}).decode()


def answer(edits):
    return f"<think>\nHm.\n</think>\nHere:\n```diff\n{patch(edits).decode()}```\nThat is all."


def call(reward, completions, task_ids, **more):
    prompts = ["prompt"] * len(completions)
    of_trl = {"completion_ids": [[1]] * len(completions), "trainer_state": None}
    return reward(prompts=prompts, completions=completions, task_id=task_ids, **of_trl, **more)


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rewarded")
    lock_task(make_task(folder / "two", contract=CONTRACT | {"two_test.go": OF_TWO}), runs=1)
    return folder


def in_new_process(code, **env):
    """What the code prints last, as JSON, and its log."""
    imports = "import json\nfrom riido.integrations.rewards import *\n"
    env = os.environ | {"PYTHONPATH": str(ROOT)} | env
    done = subprocess.run([sys.executable, "-c", imports + code], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def test_only_accepted_work_earns_the_binary_reward(tasks):
    chat = [{"role": "assistant", "content": answer(RIGHT)}]
    unfitting = answer(RIGHT).replace("-\treturn n", "-\treturn m")
    failures = [answer(HALF_RIGHT), answer(GUARDED), unfitting, "No idea.", PAST_A_LIMIT]
    rewards = call(TrlReward(tasks), [chat, *failures, "for another reward"], ["two"] * 6 + [None])
    assert rewards == [1, 0, 0, 0, 0, 0, None]


def test_partial_credit_reaches_both_tools(tasks):
    completions = [answer(RIGHT), answer(HALF_RIGHT), answer(WRONG)]
    assert call(TrlReward(tasks, reward="partial"), completions, ["two"] * 3) == [1, 0.25, 0]
    scored = compute_score("riido", completions[1], "two", {}, tasks=str(tasks), reward="partial")
    assert scored == {"score": 0.25, "acc": 0, "reason": "tests_failed"}


def test_partial_credit_is_for_fixing_without_breaking(twice):
    verdict = Verifier(twice).verify(patch(WRONG))
    assert partial_credit(verdict) == 0
    half = ResultGroup(passed=1, total=2, results={})
    halfway = verdict.model_copy(update={"tests": RequiredResults(must_fix=half, must_keep=half)})
    assert partial_credit(halfway) == 0.125
    with pytest.raises(ValueError, match="fail_fast"):
        partial_credit(halfway.model_copy(update={"fail_fast": True}))


def test_the_same_patch_in_other_words_is_verified_once(tasks, monkeypatch):
    verdicts = []
    verify = Verifier.verify

    def noting(*args, **options):
        verdicts.append(verify(*args, **options))
        return verdicts[-1]

    monkeypatch.setattr(Verifier, "verify", noting)
    completions = [answer(WRONG), patch(WRONG).decode(), f"Well.\n{answer(WRONG)}"]
    assert call(TrlReward(tasks), completions, ["two"] * 3) == [0, 0, 0]
    assert [verdict.fail_fast for verdict in verdicts] == [True]


def test_a_machines_fault_masks_the_sample_or_raises(tasks):
    code = f"""
from riido.api import Unavailable
text, metrics, code = {answer(RIGHT)!r}, {{}}, None
rewards = TrlReward({str(tasks)!r})([""], [text], task_id=["two"], log_metric=metrics.__setitem__)
try:
    compute_score("riido", text, "two", tasks={str(tasks)!r})
except Unavailable as fault:
    code = fault.code
print(json.dumps([rewards, metrics, code]))
"""
    (rewards, metrics, code), log = in_new_process(code, PATH="/none")
    assert (rewards, metrics) == ([None], {"rewards/riido_binary/masked": 1})
    assert code in ("no_sandbox", "program_missing")
    assert "masked 1 of 1" in log and code in log


@pytest.mark.parametrize(
    "completion", [answer(RIGHT), "No idea.", PAST_A_LIMIT], ids=["right", "none", "bad"]
)
def test_a_wrong_id_is_an_error_whatever_the_completion(tasks, completion):
    with pytest.raises(Refusal, match="three"):
        call(TrlReward(tasks), [completion], ["three"])
    with pytest.raises(Refusal, match="three"):
        compute_score("riido", completion, "three", tasks=tasks)


def test_other_mistakes_are_errors(tasks, tmp_path):
    with pytest.raises(Refusal, match="column `id`"):
        call(TrlReward(tasks, column="id"), [""], ["two"])
    with pytest.raises(Refusal, match="must be a task's id"):
        compute_score("riido", "", {"id": "two"}, tasks=tasks)
    with pytest.raises(Refusal, match="no reward 'some'"):
        TrlReward(tasks, reward="some")
    with pytest.raises(TypeError, match="sever"):
        compute_score("riido", "", "two", sever="")
    changed = shutil.copytree(tasks / "two", tmp_path / "two")
    (changed / "prompt.md").write_text("Another request.\n")
    with pytest.raises(Refusal, match="task_changed"):
        call(TrlReward(tmp_path), [answer(RIGHT)], ["two"])


def test_a_used_reward_is_pickled_into_a_forked_worker(tasks):
    reward = TrlReward(tasks)
    assert call(reward, [answer(RIGHT)], ["two"]) == [1]
    assert pickle.loads(pickle.dumps(reward)).__name__ == "riido_binary"
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as workers:
        assert workers.submit(reward, [""], [answer(RIGHT)], task_id=["two"]).result() == [1]


def test_rows_show_the_mutable_source_and_no_test(tasks, caplog):
    (row,) = trl_rows(tasks)
    (message,) = row["prompt"]
    assert (row["task_id"], message["role"]) == ("two", "user")
    assert message["content"].startswith("Make `Double` double.")
    assert f"```go\n{SOURCE['twice.go']}```" in message["content"]
    assert "func Test" not in message["content"]
    (of_verl,) = verl_rows(tasks, ids=["two"])
    assert (of_verl["prompt"], of_verl["reward_model"]["ground_truth"]) == (row["prompt"], "two")
    with caplog.at_level(logging.WARNING):
        (short,) = trl_rows(tasks, source_bytes=10)
    assert "are not shown: twice.go." in short["prompt"][0]["content"]
    assert "twice.go" in caplog.text


def test_a_trainer_without_a_sandbox_uses_a_server(tasks, tmp_path, monkeypatch):
    (tmp_path / "git").symlink_to(shutil.which("git"))
    completions = [answer(RIGHT), answer(HALF_RIGHT), PAST_A_LIMIT, ""]
    with serving(tasks, RIIDO_TOKEN="a-token-for-this-test") as url:
        code = f"""
reward = TrlReward(server={url!r}, reward="partial")
rewards = reward([""] * 4, {completions!r}, task_id=["two"] * 4)
print(json.dumps([rewards, trl_rows(server={url!r})]))
"""
        (rewards, rows), _ = in_new_process(code, PATH=str(tmp_path), RIIDO_TOKEN="a-token-for-this-test")
        monkeypatch.setenv("RIIDO_TOKEN", "another")
        with pytest.raises(Refusal, match="token"):
            call(TrlReward(server=url), completions, ["two"] * 4)
    assert rewards == [1, 0.25, 0, 0]
    assert rows == trl_rows(tasks)
    code = f"print(json.dumps(TrlReward(server={url!r})([''], [{completions[0]!r}], task_id=['two'])))"
    rewards, log = in_new_process(code)
    assert rewards == [None] and "no_server" in log
