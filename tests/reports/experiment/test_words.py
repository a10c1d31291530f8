"""What the report says, read from its Markdown and its JSON."""

import pytest
from markdown_it import MarkdownIt

from riido.core import records
from riido.core.errors import Refusal
from riido.core.limits import Limit
from riido.experiments.analysis.steps.reading import read_steps
from riido.experiments.analysis.steps.step import Step
from riido.experiments.ledger.rules import Paused
from riido.experiments.ledger.storage import CANDIDATE, STDOUT, VERDICT
from riido.reports.experiment import attempts, headlines, limits, text
from riido.reports.experiment.report import Report
from tests.reports.experiment.samples import (
    CONTROL,
    MODELS,
    json_lines,
    new_file,
    plan_of,
    run_of,
    verdict_with,
)


def markdown_of(*runs, **options):
    return b"".join(text.as_markdown(Report(runs, **options))).decode()


def test_it_opens_with_the_result_and_the_limits_follow():
    tasks = [f"t{number}" for number in range(8)]
    plan = plan_of(
        tasks, {"idle": CONTROL, **MODELS}, kinds={"t0": "draft", "t1": "draft", "t2": "model_written"}
    )
    costs = {slot: {"estimated_usd": 0.25} for slot in range(1, 25) if slot % 3 != 1 and slot != 2}
    opening, rest = markdown_of(run_of(plan, "--+" * 7 + "-++", costs)).split("## What may be claimed")
    assert opening.split("\n") == [
        "# Experiment synthetic",
        "",
        "b solved 8 of 8 tasks; a solved 1.",
        "",
        "b is ahead of a on these tasks (p = 0.016).",
        "",
        "| Profile | Solved | 95% interval | Median time | Estimated cost at list prices |",
        "| --- | --- | --- | --- | --- |",
        r"| b | 100% | 67.6% to 100% | 13.0 s | \$2.00 |",
        r"| a | 12.5% | 2.2% to 47.1% | 12.5 s | at least \$1.75 (1 attempt unknown) |",
        "| idle (control) | 0% | 0% to 32.4% | 12.5 s | unknown |",
        "",
        "",
    ]
    assert rest.startswith("\n\n- This is a development observation")
    assert "Of 8 prompts, 2 are drafts and 1 was written by a model." in rest
    # The control asks no model, so it leaves no cost unknown.
    assert r"In all it is at least \$3.75 (1 attempt unknown). There was no cap on it." in rest
    assert "| t0 | ✓ | ✗ | ✗ | profiles differ, draft prompt |" in rest
    assert "| t7 | ✓ | ✓ | ✗ |  |" in rest


def test_slots_lost_side_by_side_are_unknown_in_outcome_and_in_cost():
    plan = plan_of(
        ["one", "two", "three"], concurrency=4, max_usd=5.0, kinds={"one": "draft"}, sealed=["two"]
    )
    run = run_of(plan, "+_ _- +", {slot: {"estimated_usd": 1.5} for slot in (1, 4, 5)})
    summary = records.plain(Report([run]).summary)
    outcomes = ["accepted", "unknown", "unknown", "rejected", "accepted", "not_run"]
    assert [row["outcome"] for row in summary["slots"]] == outcomes
    assert summary["cost"] == {"estimated_usd": 4.5, "attempts_known": 3, "attempts_unknown": 2}
    assert summary["profiles"][1]["cost"] == {
        "estimated_usd": 1.5,
        "attempts_known": 1,
        "attempts_unknown": 1,
    }
    assert (summary["parts"][0]["concurrency"], summary["parts"][0]["max_usd"]) == (4, 5)
    assert (summary["draft_prompts"], summary["sealed_tasks"]) == (1, ["two"])
    said = markdown_of(run, tasks=["one"])
    assert "a solved at least 2 of 3 tasks; b solved at least 0." in said
    assert "up to 4 at a time (concurrency 4)" in said and r"no attempt starts, was \$5.00." in said
    assert "Not run: 1 of 6 slots." in said and "Outcome unknown: 2 of 6 slots." in said
    assert "so its launch state is unknown" in said and "It lists 1 of 3 tasks." in said


@pytest.mark.parametrize(
    ("reason", "words"),
    [("cost_cap", "reached its cap"), ("cost_unknown", "cost was unknown"), ("sigterm", "by SIGTERM")],
)
def test_a_pause_is_explained(reason, words):
    run = run_of(plan_of(["one", "two"]), "+-", pauses=[Paused(after_slot=2, reason=reason)])
    [line] = [line for line in headlines.in_brief(Report([run]).summary) if "The run is paused" in line]
    assert words in line
    assert f"after slot 2 ({reason}: " in markdown_of(run)
    resumed = run_of(run.plan, "+-+", pauses=run.results.pauses)
    assert "The run is paused. " in markdown_of(resumed)


def test_nothing_is_claimed_before_the_first_attempt_or_of_a_stranger():
    run = run_of(plan_of(["one"]), "")
    assert "No attempt has been made yet." in markdown_of(run)
    with pytest.raises(Refusal, match="has no task other"):
        Report([run], tasks=["other"])


def test_an_agents_text_stays_text_in_markdown(tmp_path):
    hostile = "<img src=x> | *a* [b](c) _d_ `e` https://example.com www.example.com"
    printed = f"```\n````\n# Heading\n{hostile}\n\x1b[2J"
    kept = {
        STDOUT: printed.encode(),
        CANDIDATE: new_file(hostile, "```"),
        VERDICT: verdict_with({hostile: "~~~"}),
    }
    run = run_of(plan_of(["one"]), "-", {1: {"served_model": hostile}}, ledger=tmp_path, kept={1: kept})
    said = markdown_of(run, tasks=["one"])
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(said)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert sum(hostile in child.content for child in inline) == 4
    assert r"https\://example.com www\.example.com" in said
    fenced = [token.content for token in tokens if token.type == "fence"]
    assert fenced == ["~~~\n", "@@ -0,0 +1,1 @@\n+```\n", printed.replace("\x1b", "\\x1b") + "\n"]


def test_what_is_cut_is_said_with_where_the_rest_is(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALL_TEXT", Limit("", 12_000, "characters"))
    monkeypatch.setattr(limits, "ATTEMPTS", Limit("", 2, "attempts"))
    binary = (
        b"diff --git a/a.out b/a.out\nnew file mode 100644\nGIT binary patch\nliteral 4\nLcmZQzU|;|M00aO5\n"
    )
    kept = {
        CANDIDATE: new_file("big.go", "generated\n" * 99_999) + new_file("fix.go", "the fix") + binary,
        VERDICT: b"{",
        STDOUT: b"first\n" + b"-" * (64 << 20) + b"\nlast",
    }
    run = run_of(plan_of(["one", "two"]), "+-+-", ledger=tmp_path, kept={2: kept})
    report = Report([run])
    assert report.notes_on_scope() == [
        "Only the first 2 attempts open. For another, pass --task and its task."
    ]
    _, attempt = attempts.accounts(report)
    tests, diff, steps = attempt.parts
    assert tests.note == "Its verdict cannot be read. It is in the ledger, as attempts/2/verdict.json."
    big, fix, unread = diff.entries
    assert (big.remark, len(big.body.start) + big.body.cut) == ("new, +100,000 -0", 1_100_011)
    assert (str(fix.body), unread.remark) == ("@@ -0,0 +1,1 @@\n+the fix", "new, binary, not shown")
    assert diff.rest == "Cut for size. The whole is in the ledger, as attempts/2/candidate.patch."
    [output] = steps.entries
    assert output.body.start.startswith("first\n") and output.body.end.endswith("\nlast")
    assert 5000 < len(str(output.body)) + len(str(big.body)) < 6000
    assert "at most 64 MiB" in steps.note and "attempts/2/stdout" in steps.rest


def test_an_attempt_before_a_stop_is_read_from_its_own_run(tmp_path):
    earlier = run_of(plan_of(["one", "two"]), "+_")
    earlier = earlier._replace(published={"candidates/1.patch": new_file("old.go", "old\n" * 200_000)})
    later = run_of(plan_of(["two"]), "-+", ledger=tmp_path, kept={1: {CANDIDATE: new_file("new.go", "new")}})
    old, lost, new, _ = attempts.accounts(Report([earlier, later]))
    [old_diff] = old.parts
    assert old_diff.rest.endswith("the results, as earlier/candidates/1.patch.")
    assert "stay in the ledger" in old.notes[0] and lost.parts == []
    assert (new.row.slot, str(new.parts[1].entries[0].title)) == (3, "new.go")


@pytest.mark.parametrize("adapter", ["codex", "claude"])
def test_output_that_is_no_event_is_kept_as_it_is(adapter):
    deep = b'{"type": "user", "item": ' + b"[" * 9000 + b"]" * 9000 + b"}\n"
    odd = b"warning \xff\n" + deep + json_lines({"type": 7, "note": "wrong"})
    stdout = odd + json_lines({"type": "turn.started"}) + b'{"type": "item.comp'
    assert read_steps(adapter, stdout, b"\n") == [
        Step("output", text=odd.decode(errors="replace")),
        Step("output", text='{"type": "item.comp'),
    ]


def test_steps_that_no_scripted_reply_can_make():
    items = [
        {"id": "1", "type": "reasoning", "text": "Why?"},
        {"id": "2", "type": "web_search", "query": "go"},
        {"id": "3", "type": "command_execution", "command": "sleep 9", "status": "in_progress"},
    ]
    of_codex = json_lines(*({"type": "item.started", "item": item} for item in items))
    assert read_steps("codex", of_codex, b"") == [
        Step("reasoning", text="Why?"),
        Step("tool", "web_search", '{"query": "go"}'),
        Step("command", "sleep 9", fault="did not finish"),
    ]
    calls = [{"type": "tool_use", "id": name, "name": "Grep", "input": {"pattern": name}} for name in "ab"]
    answer = {"type": "tool_result", "tool_use_id": "b", "content": [{"type": "text", "text": "b.go"}]}
    of_claude = json_lines(
        {"type": "assistant", "message": {"content": [{"type": "thinking", "thinking": "Why?"}, *calls]}},
        {"type": "user", "message": {"content": [answer]}},
    )
    assert read_steps("claude", of_claude, b"") == [
        Step("reasoning", text="Why?"),
        Step("tool", 'Grep {"pattern": "a"}', fault="did not finish"),
        Step("tool", 'Grep {"pattern": "b"}', "b.go"),
    ]
