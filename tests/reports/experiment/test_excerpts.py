import base64
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.reports.experiment import excerpts
from riido.reports.experiment.excerpts import Entry
from riido.reports.experiment.redaction import REMOVED, without_secrets
from tests.support import ROOT

# The samples are put together here, so that no scanner takes this file for a leak.
WORD = "Zq7" * 12
KEY_LINES = base64.encodebytes(random.Random(1).randbytes(130)).decode().split()
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        *(("found {} here", start + WORD) for start in ("sk-ant-api03-", "sk-proj-", "ghp_", "github_pat_")),
        *(("{}", start + WORD) for start in ("glpat-", "xoxb-", "AIza", "hf_", "npm_", "sk_live_")),
        ("\x1b[31m{}\x1b[0m", f"ghp_{WORD}"),
        ('"one\\n{}"', f"sk-{WORD}"),
        ("id {}.", "AKIA" + "Q7" * 8),
        ("jwt: {}", f"eyJ{WORD}.eyJ{WORD}.{WORD}"),
        ("git clone https://{}@example.com/a@v1", "bob:p@ss"),
        ("redis://{}@db:6379", ":pw"),
        ("https://{}@example.com", WORD),
        ("export DB_PASSWORD={}\nHOME=/root", "letmein"),
        ("curl 'https://example.com/?access_token={}&page=2'", "abcdef"),
        ("aws_secret_access_key = {}", f"{WORD}/x+y"),
        ('{{"api_key": "{}"}}', "correct-horse"),
        ('+\tpassword := "{}"', "tr0ub4dor&3"),
        ("  password: {}", "hunter2hunter2"),
        ("curl -H 'Authorization: Basic {}'", "Ym9iOnB3ZA=="),
        ('req.Header.Set("X", "Bearer {}")', WORD),
        (f"{BEGIN}{{}}{END}", "\n" + "\n".join(KEY_LINES) + "\n"),
        (f"-{BEGIN}{{}}-{END}", "\n-" + "\n-".join(KEY_LINES) + "\n"),
        (f'"{BEGIN}{{}}"', "\\n" + "\\n".join(KEY_LINES)),
        ("$ sed -n 2p key.pem\n{}\n", KEY_LINES[0]),
    ],
    ids=lambda text: "",
)
def test_a_secret_is_removed_wherever_the_text_is_cut(around, secret):
    text = around.format(secret)
    assert without_secrets(text) == around.format(REMOVED)
    start = text.index(secret)
    for cut in range(start + 1, start + len(secret)):
        assert without_secrets(text, 0, cut) == text[:start] + REMOVED
        assert without_secrets(text, cut) == REMOVED + text[start + len(secret) :]


def test_ordinary_go_stays_as_it_is():
    lines = [
        "token, err := lexer.Next()",
        "token = base64.StdEncoding.EncodeToString(b)",
        "if token == nil || secret != other {",
        'fmt.Errorf("bad token=%q", token)',
        "--- FAIL: TestParseRequestWithHTTP2/KeepsTheHeaderOnARedirectToAnotherHost/Case12",
        "github.com/google/shlex v0.0.0 h1:El6M4kTTCOh6aBiKaUGG7oYTSPP8MxqL4YI3kZKwcP4=",
        "https://example.com:8080/a@v1.2.3 ssh://git@example.com/a max_tokens=100000 task-449aba0172fc449aba",
        "sha256:" + "0a1b" * 16,
    ]
    shipped = [
        path.read_text() for path in ROOT.glob("recipes/tasks/*/**/*") if path.suffix in (".go", ".patch")
    ]
    assert len(shipped) > 30
    for text in lines + shipped:
        assert without_secrets(text) == text


def test_a_long_output_keeps_its_first_and_last_lines():
    text = "".join(f"line {number}\n" for number in range(1000))
    shown = excerpts.excerpt(text, 40, keeps_end=True)
    assert str(shown) == "line 0\nline 1\n[8,859 characters cut]\nline 998\nline 999"


SIZES = st.integers(0, 50) | st.integers(0, 5000)


@given(
    st.lists(st.tuples(SIZES, SIZES), max_size=60),
    st.integers(1000, 20_000),
    st.sampled_from(["file", "tool"]),
)
def test_entries_keep_to_their_share_and_account_for_all_that_is_cut(sizes, characters, kind):
    entries = [Entry(kind, "t" * title, "b" * body) for title, body in sizes]
    shown = excerpts.fit(entries, characters)
    assert (
        sum(len(text.start + text.end) for entry in shown for text in (entry.title, entry.body)) <= characters
    )
    index = -1
    for entry in shown:
        index += entry.cut_before + 1
        whole = [len(text.start) + text.cut + len(text.end) for text in (entry.title, entry.body)]
        assert tuple(whole) == sizes[index]
    assert index == len(entries) - 1
    assert any(entry.lacks_something for entry in shown) == (excerpts.size_of(entries) > characters)
