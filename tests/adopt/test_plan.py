import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.adopt.plan.markdown import parse
from riido.core.errors import Refusal

PLAN = """\
# Python3 roadmap

## P0.1: Storage
verify: make storage

- [X] **T1** Open the file
  - verify: `go test ./open`
  - [ ] `T1.1` - Lock it
    **Verify:** ["test", "-f", "lock"]
1. [ ] t2: Close it (verify: `true`)

```markdown
- [ ] T90 An example
verify: rm example
```

<!--
- [ ] T91 Commented out
-->

    - [ ] T92 Indented code

## Later

| Done | Id | What | Verify |
|---|---|---|---|
| [x] | ITEM-3 | Export | `ls \\| wc` |
| [ ] | ITEM-4 | Import | - |
verify: [ -f import ]

- [x](https://example.com) is a link
- T93 A plain bullet
* [ ] riido verify: add a flag

  verify:
  ```sh
  one
  two
  ```
"""


def summary(text):
    return [(item.id, item.title, item.ticked, item.commands) for item in parse(text).items]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_plan_as_people_write_it(ending):
    *named, unnamed = summary(PLAN.replace("\n", ending))
    assert named == [
        ("P0.1", "Storage", False, ["make storage"]),
        ("T1", "Open the file", True, ["go test ./open"]),
        ("T1.1", "Lock it", False, ['["test", "-f", "lock"]']),
        ("t2", "Close it", False, ["true"]),
        ("ITEM-3", "Export", True, ["ls | wc"]),
        ("ITEM-4", "Import", False, ["[ -f import ]"]),
    ]
    assert unnamed[1:] == ("riido verify: add a flag", False, ["one\ntwo"])


def test_a_made_id_outlasts_ticking_and_moving():
    (first,) = summary("- [ ] Write the guide\n")
    assert summary("# New\n- [ ] Other\n- [x] Write  the guide\n")[1][0] == first[0]
    assert len({row[0] for row in summary("- [ ] Test\n- [ ] Test\n## T1\n- [ ] Test\n")}) == 4


def test_a_verify_line_outside_any_item_is_reported():
    assert "line 3 belongs to no item" in parse("- [ ] T1 One\n\nverify: true\n").notices[0]


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        ("## T1 One\nverify: a\n---\n## T2 Two", ["a"]),
        ("## T1 One\n\nSome words.\nverify: a\n---\n", ["a"]),
        ("- [ ] T1 One\n  verify: `a`, and `b` (both are slow; see `c`)", ["a && b"]),
        ("- [ ] T1 One\n  verify: test `a` = b", ["test `a` = b"]),
    ],
)
def test_no_command_is_lost_to_markdown(text, commands):
    assert parse(text).items[0].commands == commands


def test_a_verify_line_indented_as_code_is_reported():
    assert "line 2 is indented as code" in parse("## T1 One\n    verify: true\n").notices[0]


def test_nesting_is_read_to_its_limit_and_refused_past_it():
    nested = ["  " * depth + f"- [ ] T{depth}" for depth in range(60)]
    assert len(parse("\n".join(nested[:40])).items) == 40
    with pytest.raises(Refusal, match="nesting"):
        parse("\n".join(nested))


def test_a_dropped_item_leaves_the_work_inside_it():
    text = "## P1 Storage\nverify: a\n\n- [x] T1 Open\n  verify: b\n  - [ ] T2 Lock\n- [x] T3 Close\n\nEnd.\n"
    assert parse(text).without({"T1", "T3"}) == (
        "## P1 Storage\nverify: a\n\n- (dropped) T1 Open\n  - [ ] T2 Lock\n\nEnd.\n"
    )


PIECES = [
    "- [ ] @ a",
    "- [x] @",
    "## @ b",
    "# @",
    "# Plain",
    "@ c\n---",
    "> - [ ] @ d",
    "1. [ ] @",
    "- e",
    "",
    "f",
]
PIECES += ["\n| Id | What |\n|-|-|\n| @ | g |\n| @ | h |\n", "```\n- [ ] X1\n```", "- ## @ i", "> ## @"]


@given(st.lists(st.tuples(st.sampled_from(["", "", "  ", "    "]), st.sampled_from(PIECES))), st.randoms())
def test_remaining_work_has_every_item_that_was_not_dropped(pieces, random):
    text = "\n".join(indent + piece for indent, piece in pieces)
    for number in range(text.count("@")):
        text = text.replace("@", f"T{number}", 1)
    plan = parse(text)
    dropped = {item.id for item in plan.items if random.random() < 0.5}
    left = plan.without(dropped)
    assert plan.without(set()) == text
    assert not dropped & {item.id for item in parse(left).items}
    assert all(plan.lines[item.start] in left for item in plan.items if item.id not in dropped)


FRAGMENTS = [*"-*>#|`[]\n\r\t\0 x=é\u2028", "T1", "verify:", "- [ ] ", "\n|-|\n"]


@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join))
def test_any_text_parses(text):
    plan = parse(text)
    assert all(item.id and plan.owners[item.start] for item in plan.items)
    assert plan.without(set()).split("\n") == plan.lines


@pytest.mark.parametrize("line", ["-[ ] T2 Two", "-\xa0[x]\xa0T2 Two", "2.[ ] T2 Two"])
def test_a_checkbox_that_markdown_reads_as_text_is_named(line):
    plan = parse(f"- [ ] T1 One\n{line}\n\n```\n{line}\n```\n")
    assert [item.id for item in plan.items] == ["T1"]
    assert plan.notices == ["The checkbox on line 2 is no item; check the spaces around its bullet."]
