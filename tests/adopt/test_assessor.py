"""The assessor over HTTP. Every model here is a scripted control."""

import json
import threading

import pytest

from tests import support
from tests.adopt.scripted import answer, cite_first_match, read, search

DEFINITION = ("src/config.py", 1, 1, "def parse_config(text):")
FINDS_IT = [search("def parse_config"), cite_first_match]
PLAN = """\
- [ ] T1 Add parse_config
- [ ] T2 Add the exporter
- [ ] T3 Add a cache
  verify: true
- [ ] T4 Read settings
  verify: ["test", "-f", "missing"]
- [ ] T5 Add logging
- [x] T6 Start the project
"""


def everything_in(folder):
    paths = sorted(folder.rglob("*"))
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
def test_end_to_end_with_a_scripted_control(project, server, tmp_path, protocol):
    support.write(tmp_path, {"outside.txt": "HIDDEN outside\n"})
    support.write(project.folder, {".env": "HIDDEN ignored\n"})
    (project.folder / "link").symlink_to("../outside.txt")
    project.plan(PLAN)
    support.write(project.folder, {"untracked.txt": "HIDDEN untracked\n"})
    support.git(project.folder, "config", "remote.origin.url", "HIDDEN-setting")
    elsewhere = [
        ".env",
        ".git/config",
        "link",
        "../outside.txt",
        str(tmp_path / "outside.txt"),
        "untracked.txt",
    ]
    server.script = {
        "T1": [
            [("list_files", {})],
            search("parse_config"),
            read("src/config.py"),
            answer("done", DEFINITION),
        ],
        "T2": [read("src/config.py"), answer("done", ("src/config.py", 2, 2, "def export(rows):"))],
        "T4": FINDS_IT,
        "T5": [
            [("write_file", {"path": "src/log.py", "text": "x"}), ("shell", {"command": "touch src/log.py"})],
            *map(read, elsewhere),
            [("list_files", {"path": ".."}), *search("IDDEN"), *search("IDDEN", path="..")],
            answer("done", ("src/log.py", 1, 1, "import logging")),
        ],
    }
    before = everything_in(tmp_path / project.folder.name)

    items = project.items(*server.options(protocol))

    assert everything_in(project.folder) == before
    assert "HIDDEN" not in "".join(server.sent())
    steps = items["T5"]["evidence"]["assessment"]["steps"]
    assert len([step for step in steps if "-> error:" in step]) == 9
    assert {name: item["proposal"] for name, item in items.items()} == {
        "T1": "done", "T2": "todo", "T3": "unconfirmed", "T4": "todo", "T5": "todo", "T6": "done",
    }  # fmt: skip
    assert {item["state"] for item in items.values()} == {"todo"}
    (cited,) = items["T1"]["evidence"]["assessment"]["citations"]
    assert cited["blob"] == support.git(project.folder, "rev-parse", "HEAD:src/config.py")
    assert (cited["refused"], cited["lines"]) == (None, ["def parse_config(text):"])
    assert "the quoted text is not on those lines" in items["T2"]["notes"][0]
    assert items["T4"]["notes"] == ["the assessor says done, and cites src/config.py:1"]
    assert not server.sent("T6")

    calls = len(server.requests)
    states = project.column("state", *server.options(protocol), "--approve-drop", "T1")
    assert [name for name, state in states.items() if state == "dropped"] == ["T1"]
    assert len(server.requests) == calls


def test_a_done_needs_a_citation_that_was_shown_and_is_not_the_plan(project, server):
    long_line = "x = 1; " * 100 + "def hidden_tail(): pass\n"
    plan = "".join(f"- [ ] T{number} Add part {number}\n" for number in range(1, 14))
    project.commit({"docs/copy.md": plan, "long.py": long_line, "PLAN.md": plan})
    whole = read("src/config.py")
    refused = {
        "T1": ([answer("done", DEFINITION)], "showed"),
        "T2": ([whole + answer("done", DEFINITION)], "showed"),
        "T3": ([search("def parse"), answer("done", ("src/config.py", 1, 3, "parse_config"))], "showed"),
        "T4": ([read("long.py"), answer("done", ("long.py", 1, 1, "def hidden_tail"))], "showed"),
        "T5": ([read("./PLAN.md"), answer("done", ("./PLAN.md", 5, 5, "Add part 5"))], "the plan"),
        "T6": ([search("part 6", path="docs"), cite_first_match], "the plan"),
        "T7": ([whole, answer("done", ("src/config.py", 1, 1, " "))], "too short"),
        "T8": ([whole, answer("done", ("src/config.py", 0, 10**15, "parse_config"))], "lines 1 to 3"),
    }
    server.script = {name: steps for name, (steps, _) in refused.items()} | {
        "T9": [whole, answer("done")],
        "T10": [whole, answer("unsure", DEFINITION)],
        "T11": [search("HIDDEN_TAIL", ignore_case=True), answer("done", ("long.py", 1, 1, "hidden_tail()"))],
        "T12": [whole, answer("done", ("src/config.py", 1, 2, 'parse_config(text): """Read'))],
        "T13": [whole, answer("maybe"), "Well.", json.dumps(answer("done", DEFINITION)[0][1])],
    }
    items = project.items(*server.options())
    assert [name for name, item in items.items() if item["proposal"] != "todo"] == ["T11", "T12", "T13"]
    for name, (_, reason) in refused.items():
        assert reason in items[name]["evidence"]["assessment"]["citations"][0]["refused"], name


def test_citations_are_checked_again_without_a_model(project, server, tmp_path):
    project.plan("- [ ] T1 Add parse_config\n")
    server.script = {"T1": FINDS_IT}
    saved = project.text(*server.options(), "--json")
    project.commit({"src/config.py": "gone\n"})
    (result,) = project.json("--check-citations")["citations"]
    assert (result["fault"], result["unchanged_at_head"]) == (None, False)
    edits = {"path": ".gitignore", "blob": "0" * 40, "quote": "def other", "end_line": 2, "lines": ["pass"]}
    for key, value in edits.items():
        proposal = json.loads(saved)
        proposal["items"][0]["evidence"]["assessment"]["citations"][0][key] = value
        (tmp_path / "edited.json").write_text(json.dumps(proposal))
        assert "0 of 1 hold" in project.text("--check-citations", tmp_path / "edited.json", expect=1), key


def test_an_assessment_is_reused_while_item_commit_and_model_are_unchanged(project, server):
    project.plan("- [ ] T1 One\n- [ ] T2 Two\n")

    def asked(*options):
        server.requests.clear()
        assert project.json(*options)["spending"]["steps"] == len(server.requests)
        return sorted(name for name, _ in server.requests)

    assert asked(*server.options()) == ["T1", "T2"]
    assert asked(*server.options()) == []
    support.write(project.folder, {"PLAN.md": "# Moved\n- [ ] T1 One\n- [ ] T2 Two and more\n"})
    assert asked(*server.options()) == ["T2"]
    assert asked(*server.options(model="another-control")) == ["T1", "T2"]
    assert asked(*server.options(), "--fresh") == ["T1", "T2"]
    project.commit({"new": ""})
    assert asked(*server.options()) == ["T1", "T2"]


@pytest.mark.parametrize(
    ("option", "cap"),
    [
        ("item-steps", 2),
        ("item-tokens", 6000),
        ("project-steps", 5),
        ("project-tokens", 15000),
        ("item-tokens", 1),
    ],
)
def test_a_spent_budget_leaves_todo_and_is_never_passed(project, server, option, cap):
    whose, unit = option.split("-")
    names = ["T1"] if whose == "item" else [f"T{number}" for number in range(6)]
    project.plan("".join(f"- [ ] {name} Endless\n" for name in names))
    server.script = {name: [read("src/config.py")] for name in names}
    proposal = project.json(*server.options(), f"--{option}", cap)
    used = {"steps": len(server.requests), "tokens": sum(server.tokens)}
    assert cap // 3 <= used[unit] == proposal["spending"][unit] <= cap
    for item in proposal["items"]:
        assert item["proposal"] == "todo"
        assert f"the {whose}'s budget of {cap:,} {unit}" in item["reason"]


def test_cost_is_shown_and_a_missing_one_is_not_zero(project, server):
    project.plan("- [ ] T1 One\n")
    assert project.json(*server.options(model="gpt-4o"))["spending"]["usd"] > 0
    assert "cost unknown" in project.text(*server.options())
    server.reports_usage = False
    spending = project.json(*server.options(model="gpt-4o"), "--fresh")["spending"]
    assert (spending["usd"], spending["estimated"]) == (None, True)
    assert spending["tokens"] > len(server.sent()[-1])


def test_a_service_error_leaves_todo_and_is_not_reused(project, server):
    project.plan("".join(f"- [ ] T{number} Part\n" for number in range(6)))
    busy = iter([429])
    server.script = {"T0": [500], "T1": [b"<html>"], "T2": [b"{}"], "T4": [401]}
    server.script["T3"] = [lambda _: next(busy, search("def parse_config")), cite_first_match]
    reasons = project.column("reason", *server.options(), "--jobs", 1)
    assert [name for name, reason in reasons.items() if "service error" not in reason] == ["T3"]
    assert "dummy-key" not in reasons["T4"]
    assert [name for name, _ in server.requests] == ["T0", "T1", "T2", "T3", "T3", "T3", "T4"]
    server.script = {"T0": FINDS_IT}
    assert project.column("proposal", *server.options())["T0"] == "done"


def test_a_model_that_only_says_done_is_not_believed_or_asked_for_long(project, server):
    project.plan("- [ ] T1 One\n")
    server.script = {"T1": ["done"]}
    item = project.items(*server.options())["T1"]
    assert (item["proposal"], len(server.requests)) == ("todo", 3)
    assert "called no tool" in item["reason"]


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
def test_arguments_are_read_leniently_and_a_bad_one_is_named(project, server, protocol):
    project.plan("- [ ] T1 One\n")
    server.script = {
        "T1": [
            read("src/config.py", start_line="first"),
            read("src/config.py", start_line="1", end_line="null"),
            answer("done", ("src/config.py", "1", 1.0, "def parse_config")),
        ]
    }
    assert project.column("proposal", *server.options(protocol)) == {"T1": "done"}
    first, second, _ = server.sent()
    assert "$ref" not in first
    assert "the arguments are not valid: at `start_line`" in second


def test_items_are_assessed_side_by_side(project, server):
    project.plan("- [ ] T1 One\n- [ ] T2 Two\n- [ ] T3 Three\n")
    meeting = threading.Barrier(3, timeout=60)

    def answer_once_all_have_asked(_):
        meeting.wait()
        return answer("unsure")

    server.script = {name: [answer_once_all_have_asked] for name in ("T1", "T2", "T3")}
    assert set(project.column("reason", *server.options()).values()) == {"the assessor says unsure: scripted"}


def test_replies_are_bounded_however_large_the_files(project, server):
    files = {f"many/{number}.txt": "needle " * 500 + "\n" for number in range(300)}
    project.commit(
        files | {"big.txt": "needle\n" * 50_000, "data.bin": b"needle\0", "PLAN.md": "- [ ] T1 x\n"}
    )
    results = []
    calls = [
        search("needle"),
        read("big.txt"),
        [("list_files", {"path": "many"})],
        read("data.bin"),
        answer("todo"),
    ]

    def next_call(result):
        results.append(result)
        return calls.pop(0)

    server.script = {"T1": [next_call]}
    project.json(*server.options())
    endings = ["narrow the text or the path]", "50000 lines]", "pass skip=100]", "larger than 4 MiB"]
    for result, ending in zip(results[1:], endings, strict=True):
        assert result.endswith(ending) and len(result) < 8300


def test_the_clients_load_only_when_a_call_is_due(project, server):
    project.plan("- [ ] T1 One\n")

    def imports(*options):
        listing = {"PYTHONPROFILEIMPORTTIME": "1"}
        return support.riido("adopt", "PLAN.md", *options, env=listing, expect=0).stderr

    assert "pydantic_ai" not in imports()
    assert "pydantic_ai" in imports(*server.options())
    assert "pydantic_ai" not in imports(*server.options())


def test_a_model_that_cannot_be_reached_is_refused_before_any_work(project, monkeypatch):
    project.plan("- [ ] T1 One\n")
    monkeypatch.delenv("OPENAI_API_KEY")
    assert project.refusal("--assessor", "gpt") == "unknown_model"
    assert project.refusal("--assessor", "openai:x") == "no_api_key"
    assert project.refusal("--assessor", "openai:x", "--assessor-url", "nowhere") == "invalid_url"
