"""Reading what programs print, and gathering credentials. No program runs here."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.core.errors import Refusal
from riido.experiments.agents import claude, codex, command, credentials
from riido.experiments.plan.profile import Profile
from riido.sandbox import Outcome
from tests import support

KEYS = st.sampled_from(
    ["type", "subtype", "message", "usage", "error", "modelUsage", "is_error", "input_tokens", "schema"]
)
WORDS = st.sampled_from(
    ["result", "assistant", "turn.completed", "turn.failed", "error", "riido.agent-report/1"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.dictionaries(KEYS, inner),
    max_leaves=8,
)


def printed(*events, tail=b""):
    return Outcome(
        "exited", 0, "".join(f"{json.dumps(event)}\n" for event in events).encode() + tail, b"", False, 1
    )


@given(events=st.lists(VALUES, max_size=4), tail=st.binary())
def test_no_output_crashes_an_adapter_or_invents_usage(tmp_path_factory, events, tail):
    for adapter in codex, claude, command:
        assert (
            adapter.read(printed(*events, tail=tail), tmp_path_factory.getbasetemp() / "none").usage is None
        )


@pytest.mark.parametrize(
    ("adapter", "events", "status"),
    [
        (codex, [{"type": "error", "message": "Reconnecting"}, {"type": "turn.completed"}], "completed"),
        (codex, [{"type": "turn.started"}, {"type": "error", "message": "Reconnecting"}], "service_error"),
        (
            codex,
            [{"type": "turn.failed", "error": {"message": "no room in the model's context window"}}],
            "failed",
        ),
        (claude, [{"type": "system", "subtype": "api_retry", "error_status": 529}], "service_error"),
        (claude, [{"type": "system", "subtype": "api_retry"}, {"type": "assistant"}], None),
        (command, [{"schema": "riido.agent-report/1", "error": "service_error"}], "completed"),
        (claude, [{"type": "result", "subtype": "error_max_turns", "is_error": True}], "failed"),
    ],
)
def test_only_a_retry_that_never_recovered_is_the_services_fault(tmp_path, adapter, events, status):
    assert adapter.read(printed(*events), tmp_path).status == status


REPORT = b'{"schema": "riido.agent-report/1", '


@pytest.mark.parametrize(
    ("value", "is_read"),
    [
        (b"[" * 500 + b"]" * 500, True),
        (b"9" * 5000, True),
        (b'"\xff"', True),
        (rb'"\ud83d\ude00 \\ud800"', True),
        (b"[" * 1_000_000 + b"]" * 1_000_000, False),
        (rb'"\ud800"', False),
        (rb'"\ude00\ud83d"', False),
        (b"NaN", False),
    ],
    ids=["deep", "long", "not UTF-8", "a pair", "bottomless", "half a pair", "a pair reversed", "NaN"],
)
def test_a_tools_input_hides_its_event_only_if_it_cannot_be_read_as_json(tmp_path, value, is_read):
    line = b'{"type": "assistant", "message": {"model": "m", "content": [{"input": %s}]}}' % value
    assert claude.read(printed(tail=line), tmp_path).served_model == ("m" if is_read else None)


@pytest.mark.parametrize(
    "rest",
    [
        b'"served_model": "\xff"}',
        rb'"served_model": "\udcff"}',
        b'"served_model": 5}',
        b'"other": 1}',
        b'"\xff": 1}',
        b'"usage": {"input_tokens": -1, "output_tokens": 1}}',
        b'"usage": {"input_tokens": 1.0, "output_tokens": 1}}',
        b'"usage": {"input_tokens": true, "output_tokens": 1}}',
        b'"usage": {"input_tokens": 1000000000000001, "output_tokens": 1}}',
        b'"usage": {"input_tokens": 1, "cached_input_tokens": 2, "output_tokens": 1}}',
    ],
)
def test_a_bad_report_leaves_the_one_before_it_standing(tmp_path, rest):
    outcome = printed(tail=REPORT + b'"served_model": "m"}\n' + REPORT + rest)
    assert command.read(outcome, tmp_path) == ("completed", None, "m")


@pytest.mark.parametrize(("fresh", "total"), [(5, 7), (-5, None), (10**30, None)])
def test_impossible_counts_give_no_usage_but_keep_the_ending(tmp_path, fresh, total):
    tokens = {"inputTokens": fresh, "cacheReadInputTokens": 1, "cacheCreationInputTokens": 1}
    result = {"type": "result", "modelUsage": {"m": tokens | {"outputTokens": 1}}}
    status, usage, _ = claude.read(printed(result), tmp_path)
    assert (status, usage and usage.input_tokens) == ("completed", total)


def test_a_saved_login_is_staged_and_its_tokens_are_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    profile, token = Profile(adapter="codex", model="m", login=True), "dummy-token-0123456789"
    with pytest.raises(Refusal, match="no saved login"):
        credentials.gather(profile)
    support.write(tmp_path, {"auth.json": json.dumps({"tokens": {"access_token": token}})})
    found = credentials.gather(profile)
    assert [*found.files] == ["/settings/auth.json"]
    assert found.scrub(f"Bearer {token}".encode()) == b"Bearer [secret removed]"
