"""The patch in a completion, in the forms that models write. The completions are controls."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.api import Refusal
from riido.integrations.rewards import patch_in
from riido.patch.apply import apply
from tests.samples import encoded, patch

LINES = "".join(f"line {number}\n" for number in range(1, 21))
SOURCE = {"a.go": LINES, "b.go": "b\n", "doc.md": "Run:\n```\nold\n```\n"}
TOP = {"a.go": LINES.replace("line 2\n", "\ttop\n")}
BOTTOM = {"a.go": LINES.replace("line 19\n", "bottom\n")}
BOTH = {"a.go": TOP["a.go"].replace("line 19\n", "bottom\n")}
DRAFT = {"a.go": LINES.replace("line 2\n", "draft\n")}
OTHER = {"b.go": "other\n"}
TAGS = {"b.go": 'const start = "<think>"\nconst end = "</think>"\n'}
MARKDOWN = {"doc.md": "Run:\n```\nnew\n```\n"}


def bare(edits):
    return patch(edits, SOURCE).decode()


def fenced(edits, language="diff", fence="```"):
    return f"{fence}{language}\n{bare(edits)}{fence}\n"


def from_line(start, edits):
    return start + bare(edits).partition(start)[2]


FORMS = {
    "bare": (bare(TOP), TOP),
    "bare, in prose": (f"Here it is:\n\n{bare(TOP)}\nThis:\n- fixes the top\n", TOP),
    "fenced, in prose": (f"Sure!\n{fenced(TOP)}- one\n+ two\n", TOP),
    "no language": (fenced(TOP, ""), TOP),
    "another language": (fenced(TOP, "go"), TOP),
    "tildes": (fenced(TOP, fence="~~~~"), TOP),
    "never closed": (fenced(TOP).removesuffix("\n```\n"), TOP),
    "fence after a sentence": (f"{fenced(DRAFT)}No, in `a.go` this: {fenced(TOP)}Done.", TOP),
    "in a list": ("1. Apply:\n" + textwrap.indent(fenced(TOP), "   "), TOP),
    "CRLF": (f"So:\n{fenced(TOP)}And:\n{fenced(OTHER)}".replace("\n", "\r\n"), TOP | OTHER),
    "beside code": (f"```go\nfunc F()\n```\n{fenced(TOP)}```sh\ngo test\n```\n", TOP),
    "beside an illustration": (f"{fenced(TOP)}In short:\n```diff\n-old\n+new\n```\n", TOP),
    "tags": (f"<answer>{from_line('--- ', TOP)}</answer>", TOP),
    "thought": (f"<think>\n{fenced(OTHER)}</think>\n{fenced(TOP)}", TOP),
    "thought opened in the prompt": (f"{fenced(OTHER)}So.</think>{fenced(TOP)}", TOP),
    "thought that ends in a list": (f"<think>{fenced(OTHER)}- done</think>\n{fenced(TOP)}", TOP),
    "list in a thought opened in the prompt": (f"{fenced(OTHER)}- done</think>\n{fenced(TOP)}", TOP),
    "tags in the code": (fenced(TAGS), TAGS),
    "tags in the code, after a thought": (f"<think>\nHm.\n</think>\n{fenced(TAGS)}", TAGS),
    "fence as context": (fenced(MARKDOWN), MARKDOWN),
    "a block for each file": (f"{fenced(TOP)}and\n{fenced(OTHER)}", TOP | OTHER),
    "a block for each place": (f"{fenced(TOP)}and\n{fenced(BOTTOM)}", BOTH),
    "a block of more hunks": (f"{fenced(TOP)}and\n```diff\n{from_line('@@', BOTTOM)}```", BOTH),
    "second thoughts": (f"{fenced(DRAFT | OTHER)}Wait:\n{fenced(TOP)}", TOP | OTHER),
    "a new file twice": (fenced({"c.go": "1\n"}) + fenced({"c.go": "2\n"}), {"c.go": "2\n"}),
    "parts, then the whole": (fenced(TOP) + fenced(BOTTOM) + fenced(BOTH), BOTH),
    "a damaged draft": (f"```diff\n--- a/a.go\n+++ b/a.go\n...\n```\n{fenced(TOP)}", TOP),
}


@pytest.mark.parametrize(("completion", "edits"), FORMS.values(), ids=FORMS)
def test_the_patch_makes_what_was_meant(completion, edits):
    assert apply(encoded(SOURCE), patch_in(completion)) == encoded(SOURCE | edits)


@pytest.mark.parametrize(
    "completion",
    ["", "I cannot.", "\ud83d", f"<think>{fenced(TOP)}", f"<think>{fenced(TOP)}</think>No.", []],
)
def test_no_answer_is_the_empty_patch(completion):
    assert patch_in(completion) == b""


def test_a_chat_gives_the_assistants_last_patch():
    chat = [
        {"role": "assistant", "content": fenced(DRAFT)},
        {"role": "assistant", "content": [{"type": "image"}, {"type": "text", "text": fenced(TOP)}]},
        {"role": "assistant", "content": None, "tool_calls": [], "reasoning_content": fenced(BOTTOM)},
        {"role": "tool", "content": fenced(OTHER)},
        {"role": "assistant", "content": "Done."},
    ]
    assert patch_in(chat).decode() == bare(TOP)


@pytest.mark.parametrize("completion", [None, [1, 2], {"content": ""}])
def test_what_is_no_completion_is_refused(completion):
    with pytest.raises(Refusal, match="text or a list of messages"):
        patch_in(completion)


PIECES = [*bare(TOP | OTHER).splitlines(keepends=True), "```", "```diff\n", "\n", "\r", "<think>", "</think>"]


@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_no_rambling_hides_the_answer_that_follows_it(rambling):
    assert patch_in(f"<think>{rambling}\n</think>\n{fenced(TOP)}").decode() == bare(TOP)
    assert len(patch_in(rambling)) <= len(rambling) + 1
