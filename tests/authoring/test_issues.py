"""Which issues a change closes, and the prompt that mining makes of them."""

import json
import shutil

import pytest

from riido.authoring.making import TaskSettings
from riido.authoring.mining import export, messages
from riido.authoring.mining.export import Export, Home
from riido.authoring.mining.miner import mine
from riido.authoring.outcomes import OUTCOMES_FILE
from riido.authoring.prompts.quoting import quotes_fix
from riido.authoring.solved import solution
from riido.core.errors import Refusal
from riido.task.loading import load
from riido.verify.verifier import Verifier
from tests.authoring.histories import HOME, History, issue, merged, write_export
from tests.authoring.samples import BASE, CLAMP, GO, SOLUTION, SUM, by_item, constant, encoded
from tests.support import riido, riido_json

ACME = Home(frozenset({"forge.example/acme/stats"}), is_certain=True)
OTHER = "https://forge.example/other/thing"
SETTINGS = TaskSettings(runs=1, go=GO)
OPTIONS = ("--go", GO, "--runs", 1)


def closed(tmp_path, entries, text="", number=None, home=ACME):
    exported = Export(export.read([write_export(tmp_path / "issues.json", *entries)]), home)
    found = exported.closed_by(number, [text], merged_at=1_700_000_000)
    return [exported.name_of(each) for each in found.issues], [str(each) for each in found.missing]


@pytest.mark.parametrize(
    ("text", "issues", "missing"),
    [
        *((f"Work\n\n{word} #3.", ["3"], []) for word in ("close", "CLOSES", "Fixed", "fix:", "ReSoLvEs")),
        ("fixes GH-3, and closes #4; fixes #3", ["3", "4"], []),
        ("Fixes Acme/Stats#3", ["3"], []),
        (f"Fixes {HOME}/issues/3#issuecomment-1", ["3"], []),
        (f"Closes {HOME}/-/issues/3", ["3"], []),
        ("Fixes #3, #4", ["3"], []),
        ("Fixes #34", [], ["#34"]),
        ("Fixes other/stats#3", [], ["other/stats#3"]),
        ("Fixes https://elsewhere.example/acme/stats/issues/3", [], ["elsewhere.example/acme/stats#3"]),
        ("See #3. Prefixes #3. Fixes #3a. Does not fix #3. <!-- Fixes #3 -->", [], []),
        ('Revert "Fix #3"', [], []),
        # The next is a pull request, and the last was opened after the change.
        ("Fixes #5", [], []),
        ("Fixes #6", [], ["#6"]),
    ],
)
def test_a_message_closes_issues_as_on_github(tmp_path, text, issues, missing):
    entries = [issue(3), issue(4), issue(5, state="MERGED"), issue(6, createdAt="2024-01-01T00:00:00Z")]
    assert closed(tmp_path, entries, text) == (issues, missing)


@pytest.mark.parametrize(
    ("entries", "issues"),
    [
        ([issue(3, closedByPullRequestsReferences=[{"number": 7, "url": f"{HOME}/pull/7"}])], ["3"]),
        ([issue(3, closedByPullRequestsReferences=[{"number": 7, "url": f"{OTHER}/pull/7"}])], []),
        ([issue(3), issue(7, closingIssuesReferences=[{"number": 3, "url": f"{HOME}/issues/3"}])], ["3"]),
        ([issue(3), issue(7, closingIssuesReferences=[{"number": 3, "url": f"{OTHER}/issues/3"}])], []),
        ([issue(3), issue(7, body="Fixes #3", state="MERGED")], ["3"]),
        ([issue(3), issue(7, body="Fixes #3", state="closed", pull_request={})], ["3"]),
        ([issue(3), issue(7, body="Fixes #3")], []),
        ([issue(7, body="Fixes #7", url=f"{HOME}/pull/7")], []),
    ],
)
def test_an_export_says_what_a_pull_request_closes(tmp_path, entries, issues):
    assert closed(tmp_path, entries, number=7)[0] == issues


def test_an_issue_of_another_repository_is_found_only_by_its_full_name(tmp_path):
    theirs = [issue(3, url=f"{OTHER}/issues/3")]
    assert closed(tmp_path, theirs, "Fixes #3") == ([], ["#3"])
    assert closed(tmp_path, theirs, "Fixes other/thing#3") == (["forge.example/other/thing#3"], [])
    # A clone with no remote, and one of a fork.
    assert closed(tmp_path, theirs, "Fixes #3", home=ACME._replace(is_certain=False))[0] == ["3"]
    assert closed(tmp_path, [issue(3, url="https://forge.example/first/stats/issues/3")], "Fixes #3")[0] == [
        "3"
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{}", "gh issue list"),
        ('[{"title": "A", "state": "OPEN"}]', "has a number"),
        ('[{"title": "A", "state": "OPEN", "number": 1, "mergeCommit": 3}]', "mergeCommit"),
    ],
)
def test_a_bad_export_is_refused_before_anything_is_written(tmp_path, text, words):
    (tmp_path / "issues.json").write_text(text)
    with pytest.raises(Refusal) as refused:
        mine(tmp_path, tmp_path / "out", SETTINGS, issues=[tmp_path / "issues.json"])
    assert words in refused.value.message + refused.value.remedy
    assert not (tmp_path / "out").exists()


def test_a_squashed_message_loses_its_number_and_its_review():
    message = "Add One (#7)\r\n\r\n* Add One for callers\r\n* Address required argument review follow-up"
    assert messages.own_words(message) == "Add One\n\n* Add One for callers"


@pytest.mark.parametrize(
    ("text", "is_quoted"),
    [
        (f"Try this:\n```go\n{CLAMP}```", True),
        ('```diff\n+  total += max(value, 0)\n+  return 0, errors.New("the bound is negative")\n```', True),
        (f"This is wrong:\n```go\n{SUM}```", False),
        ('Add `func Clamp(value, most int) (int, error) {`, which says "the bound is negative".', False),
    ],
)
def test_an_issue_quotes_the_fix_if_it_holds_most_of_the_new_code(toolchain, text, is_quoted):
    solved = BASE | {"clamp.go": CLAMP, "sum.go": SUM.replace("+= value", "+= max(value, 0)")}
    assert quotes_fix(text, solution.parse(toolchain, encoded(BASE), encoded(solved), {})) == is_quoted


BODY = "Callers need a one.\r\n\r\n## Conditions\r\n\r\n- Only on Tuesdays."


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    history = History(tmp_path_factory.mktemp("requests") / "stats")
    history.on("topic", "first").add("work", "Add One\n\nFIXES #3", constant("One", 0))
    history.add("review", "Address review follow-up", constant("One", 1))
    history.on("main").add("quoted", "Add Clamp\n\nCloses #4. Closes #99.", SOLUTION)
    history.merge("merge", "topic", message=merged(7, "Give callers a one"))
    history.add("squashed", "Add Two (#8)", constant("Two", 2))
    history.add("empty", "Add Three\n\nResolves #5", constant("Three", 3))
    entries = [
        issue(3, "There is no one", BODY, comments=[{"body": "A comment"}]),
        issue(4, "Clamp", f"```go\n{CLAMP}```"),
        issue(5, "Three", "<!-- Describe it. -->\r\n### What happened?\r\n\r\n_No response_"),
        issue(8, "A two", "This request adds a two.", state="MERGED"),
    ]
    # As Windows saves it.
    text = json.dumps(entries, indent=1).replace("\n", "\r\n")
    (history.folder.parent / "issues.json").write_text(text, encoding="utf-8-sig")
    return history


@pytest.fixture(scope="module")
def mined(history):
    root = history.folder.parent
    command = ("task", "mine", "stats", "--out", "tasks", "--issues", "issues.json", *OPTIONS)
    outcomes = by_item(riido_json(*command, cwd=root, expect=0))
    log = (root / "tasks" / OUTCOMES_FILE).read_bytes()
    shown = riido(*command, cwd=root, expect=0).stdout
    assert (root / "tasks" / OUTCOMES_FILE).read_bytes() == log
    named = {name: outcomes[commit] for name, commit in history.ids.items()}
    tasks = {name: load(root / "tasks" / each["task"]) for name, each in named.items() if each["task"]}
    return named, tasks, shown


def test_a_pull_request_is_one_task_with_the_text_of_its_issue(history, mined):
    outcomes, tasks, _ = mined
    for name in "work", "review":
        assert (outcomes[name]["reason"], outcomes[name]["part_of"]) == (
            "in_pull_request",
            history.ids["merge"],
        )
    task = tasks["merge"]
    start = (
        "There is no one\n\nCallers need a one.\n\n### Conditions\n\n- Only on Tuesdays.\n\n## Declarations"
    )
    assert task.prompt.decode().startswith(start)
    assert b"A comment" not in task.prompt
    assert task.definition.source.commit == history.ids["quoted"]
    assert (b"+func One() int { return 1 }" in task.reference, [*task.contract]) == (True, ["one_test.go"])
    assert Verifier(task).verify(task.reference).status == "accepted"


def test_only_an_issue_that_says_something_and_hides_the_fix_is_no_draft(mined):
    _, tasks, shown = mined
    keys = ("prompt_source", "pull_request", "issue", "prompt_note")
    assert {
        name: (task.definition.prompt_is_draft, *map(task.definition.origin.get, keys))
        for name, task in tasks.items()
    } == {
        "merge": (False, "issue", "7", "3", None),
        "quoted": (True, "issue", None, "4", "the export lacks #99; the issue quotes the fix"),
        "empty": (True, "issue", None, "5", "the issue has only a title"),
        "squashed": (True, "pull_request", "8", None, None),
    }
    assert tasks["squashed"].prompt.startswith(b"A two\n\nThis request adds a two.")
    assert "prompts by source: issue (3), pull request (1); 3 drafts" in shown
    assert f"{tasks['empty'].id}: the issue has only a title" in shown


def test_task_new_takes_a_merge_and_its_issue(history, mined, tmp_path):
    command = ("task", "new", tmp_path / "one", "--from", history.folder, *OPTIONS)
    issues = ("--issues", history.folder.parent / "issues.json")
    assert "Pass --commit" in riido(*command, *issues, expect=2).stderr
    assert "draft" not in riido(*command, *issues, "--commit", history.ids["merge"], expect=0).stderr
    task, same = load(tmp_path / "one"), mined[1]["merge"]
    assert (task.prompt, task.reference, task.contract) == (same.prompt, same.reference, same.contract)
    assert (task.definition.prompt_is_draft, task.definition.origin["issue"]) == (False, "3")


def test_a_task_made_of_a_commit_within_a_request_stands_for_it_until_it_is_deleted(history, tmp_path):
    ids, notes = history.ids, []
    [old] = mine(history.folder, tmp_path, SETTINGS, revisions=[f"{ids['review']}^!"]).outcomes
    assert (old.status, old.prompt.source) == ("kept", "commit")

    def reasons(**more):
        revisions = [f"{ids['quoted']}..{ids['merge']}"]
        summary = mine(history.folder, tmp_path, SETTINGS, revisions=revisions, note=notes.append, **more)
        return {history.name_of(each.item): (each.reason, each.task) for each in summary.outcomes}

    within = ("in_pull_request", None)
    assert reasons() == {"merge": ("same_request", old.task), "review": ("kept", old.task), "work": within}
    shutil.rmtree(tmp_path / old.task)
    whole = f"stats-{ids['merge'][:12]}"
    assert reasons() == {"merge": ("kept", whole), "review": within, "work": within}
    assert load(tmp_path / whole).prompt.startswith(b"Give callers a one\n\nAdd One\n\nFIXES #3\n\n## Decl")
    assert not notes
    reasons(issues=[history.folder.parent / "issues.json"])
    assert f"without their issue's text, and stay so: {whole}." in notes[0]
