"""How a history is divided into pull requests and lone commits. Nothing is built here."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.authoring.mining import export, reading, same_request
from riido.authoring.mining.changes import Division
from riido.authoring.mining.export import Export, Home
from riido.authoring.solved import provenance
from riido.authoring.solved.history import Commit
from tests.authoring.histories import History, issue, merged, write_export
from tests.support import git

NO_EXPORT = Export(None, Home(frozenset(), is_certain=False))


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "stats")


def read(history, *revisions, exports=()):
    repository = provenance.open_repository(history.folder)
    exported = reading.export_for(repository, "example.com/stats", export.read(exports))
    return reading.read(repository, revisions or ["HEAD"], exported)


def divided(history, *revisions, exports=()):
    """Each change as its base, number and other commits; and the reason of each commit that is none."""
    found, name = read(history, *revisions, exports=exports), history.name_of
    changes = {
        name(change.id): (name(change.base), change.pull_request, [name(each.id) for each in change.inner])
        for change in found.changes
        if change.base
    }
    assert sorted([*found.passed_over, *(each.id for each in found.changes)]) == sorted(
        each.id for each in found.commits
    )
    return changes, {name(commit): why.reason for commit, why in found.passed_over.items()}


@pytest.mark.parametrize(
    ("message", "number"),
    [
        (merged(7), 7),
        ("Merge branch 'topic' into 'main'\n\nTitle\n\nSee merge request acme/stats!7", 7),
        ("Merge pull request 'Title' (#7) from topic into main", 7),
        ("Merged in topic (pull request #7)", 7),
        ("Merged PR 7: Title", 7),
        ("Title (#7)", 7),
        ("Merge branch 'topic'", None),
        ("Merge branch 'main' of https://forge.example/someone/stats", None),
    ],
)
def test_a_merged_branch_is_one_change_from_the_first_parent(history, message, number):
    history.on("topic", "first").add("work").add("review").on("main").add("other")
    history.merge("merge", "topic", message=message)
    changes, rest = divided(history)
    assert changes == {"merge": ("other", number, ["work", "review"]), "other": ("first", None, [])}
    assert rest == {"work": "in_pull_request", "review": "in_pull_request"}
    assert read(history).changes[0].commit.files == ["review.txt", "work.txt"]


def test_a_back_merge_brings_nothing_of_the_mainline_into_a_request(history):
    history.on("topic", "first").add("work").on("main").add("one", "One (#1)").add("two", "Two (#2)")
    history.on("topic").merge("back", "main").add("review").on("main").merge(
        "merge", "topic", message=merged(7)
    )
    changes, _ = divided(history)
    assert changes["merge"] == ("two", 7, ["work", "back", "review"])
    assert (changes["one"], changes["two"]) == (("first", 1, []), ("one", 2, []))


@pytest.mark.parametrize(
    "message", ["Merge branch 'main' into topic", "Merge branch 'main' of forge.example:acme/stats"]
)
def test_a_merge_that_turned_the_mainline_into_a_side_is_opened(history, message):
    history.on("topic", "first").add("work").on("main").add("one").add("two")
    history.on("topic").merge("pull", "main", message=message)
    changes, rest = divided(history)
    assert ({*changes}, rest) == ({"work", "one", "two"}, {"pull": "merge"})


def test_a_request_with_one_merged_into_it_stays_whole(history):
    history.on("topic", "first").add("work").on("help", "work").add("helped")
    history.on("topic").merge("inner", "help", message=merged(6)).on("main").merge(
        "merge", "topic", message=merged(7)
    )
    assert divided(history)[0] == {"merge": ("first", 7, ["work", "helped", "inner"])}


@pytest.mark.parametrize(
    ("message", "is_tried"), [(merged(9, "Release"), False), ("Merge branch 'develop'", True)]
)
def test_a_branch_that_gathers_requests_gives_each_of_them(history, message, is_tried):
    history.on("topic", "first").add("work").add("review").on("develop", "first")
    history.merge("inner", "topic", message=merged(6)).add("squashed", "More (#7)").add("bump")
    history.on("main").merge("merge", "develop", message=message)
    changes, rest = divided(history)
    assert (changes.pop("inner"), changes.pop("squashed")) == (
        ("first", 6, ["work", "review"]),
        ("inner", 7, []),
    )
    assert ([*changes], rest["merge"]) == (["bump"] if is_tried else [], "merge")


def test_the_requests_within_a_fork_are_part_of_the_one_that_comes_from_it(history):
    history.on("fork", "first").add("work", "Work (#1)").add("review", "Review (#2)")
    history.on("main").merge("merge", "fork", message=merged(2269))
    assert divided(history)[0] == {"merge": ("first", 2269, ["work", "review"])}


def test_each_side_of_an_octopus_is_a_change(history):
    history.on("a", "first").add("a1").add("a2").on("b", "first").add("b1").on("main").add("other")
    history.on("b").merge("back", "main").add("b2").on("main").merge("octopus", "a", "b")
    changes, rest = divided(history)
    assert (changes["a2"], changes["b2"]) == (("first", None, ["a1"]), ("other", None, ["b1", "back"]))
    assert rest["octopus"] == "merge"


def test_commits_that_name_one_request_are_a_series(history):
    trailer = "\n\nPart-of: <https://forge.example/acme/stats/-/merge_requests/7>"
    history.add("work", f"Work{trailer}").add("review", f"Review{trailer}").add("next", "Next (#8)")
    assert divided(history)[0] == {"review": ("first", 7, ["work"]), "next": ("review", 8, [])}


def test_a_number_that_the_export_has_as_an_issue_is_no_pull_request(history, tmp_path):
    history.add("one", "One (#7)").add("two", "Two (#7)")
    exports = [write_export(tmp_path / "issues.json", issue(7))]
    assert divided(history, exports=exports)[0] == {"one": ("first", None, []), "two": ("one", None, [])}


def test_an_export_shows_a_rebased_series(history, tmp_path):
    history.add("other").add("work", "Work " + "long " * 20).add("review").add("squashed")
    subjects = ["Work long lo…", "Merge branch 'main' into topic", "review"]
    listed = [{"messageHeadline": subject} for subject in subjects]
    rebased = issue(7, state="MERGED", mergeCommit={"oid": history.ids["review"]}, commits=listed)
    squashed = issue(8, state="MERGED", mergeCommit={"oid": history.ids["squashed"]}, commits=listed)
    changes, _ = divided(history, exports=[write_export(tmp_path / "requests.json", rebased, squashed)])
    assert changes == {
        "other": ("first", None, []),
        "review": ("other", 7, ["work"]),
        "squashed": ("review", 8, []),
    }


def test_a_mirror_shows_a_rebased_series(history):
    history.on("topic", "first").add("work").add("review").on("main").add("other")
    git(history.folder, "update-ref", "refs/pull/7/head", "topic")
    for name in "work", "review":
        git(history.folder, "cherry-pick", history.ids[name])
        history.ids[name] = git(history.folder, "rev-parse", "HEAD")
    assert divided(history)[0] == {"other": ("first", None, []), "review": ("other", 7, ["work"])}


def test_a_range_that_begins_within_a_request_takes_all_of_it(history):
    history.on("topic", "first").add("work").add("review").on("main").merge(
        "merge", "topic", message=merged(7)
    )
    history.add("one", "One (#8)").add("two", "Two (#8)")
    assert divided(history, f"{history.ids['merge']}^!") == ({"merge": ("first", 7, ["work", "review"])}, {})
    assert divided(history, f"{history.ids['work']}..")[1] == dict.fromkeys(
        ["review", "one"], "in_pull_request"
    )
    assert divided(history, "HEAD^!") == ({"two": ("merge", 8, ["one"])}, {})


def test_a_revert_of_a_request_is_that_request_and_one_made_in_passing_is_not(history):
    history.on("topic", "first").add("work").on("main").merge("merge", "topic", message=merged(7))
    undoing = f"Undo\n\nThis reverts commit {history.ids['work']}."
    history.on("topic", "merge").add("undo", undoing).on("main").merge("revert", "topic", message=merged(8))
    history.on("topic", "revert").add("again", undoing).add("more").on("main").merge(
        "new", "topic", message=merged(9)
    )
    groups = same_request.groups(read(history).changes, {})
    assert [[history.name_of(each.id) for each in group] for group in groups] == [
        ["new"],
        ["merge", "revert"],
        ["first"],
    ]


def graph(parents_of, message_of=str):
    """Commits that are named by their place, oldest first."""
    made = [
        Commit(str(at), [*map(str, parents)], "", message_of(at), []) for at, parents in enumerate(parents_of)
    ]
    return made[::-1]


@pytest.mark.parametrize(("size", "changes"), [(100, 2), (101, 102)])
def test_a_branch_of_more_than_a_hundred_commits_is_mined_as_a_history(size, changes):
    commits = graph(
        [[], *([at] for at in range(size)), [0, size]], lambda at: merged(7) if at > size else "Work"
    )
    assert len(Division(commits, {}, NO_EXPORT).changes) == changes


def test_merges_may_be_nested_to_any_depth():
    commits = graph([[], [0], *([0, at] for at in range(1, 5000))], lambda at: "Merge branch 'main'")
    assert [change.id for change in Division(commits, {}, NO_EXPORT).changes] == ["1", "0"]


@given(st.data())
def test_each_commit_of_any_history_is_in_one_change_or_has_a_reason(data):
    parents_of = [[]]
    for at in range(1, data.draw(st.integers(1, 14))):
        parents_of.append(data.draw(st.lists(st.integers(0, at - 1), max_size=3, unique=True)))
    subjects = st.sampled_from(
        ["Work", "Work (#1)", "Work (#2)", merged(3), merged(4), "Merge branch 'main'"]
    )
    commits = graph(parents_of, lambda at: data.draw(subjects))
    division = Division(commits, {}, NO_EXPORT)
    own = [change.id for change in division.changes]
    assert sorted([*own, *division.passed_over]) == sorted(commit.id for commit in commits)
    inner = [(commit.id, change.id) for change in division.changes for commit in change.inner]
    assert all(division.passed_over[name].part_of == whole for name, whole in inner)
