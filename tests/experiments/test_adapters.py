"""Reading what programs print, and gathering credentials. No program runs here."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.core.errors import Refusal
from riido.experiments.agents import claude, codex, command, credentials
from riido.experiments.plan.experiment import Profile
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


def test_a_saved_login_is_staged_and_its_tokens_are_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    profile, token = Profile(adapter="codex", model="m", login=True), "dummy-token-0123456789"
    with pytest.raises(Refusal, match="no saved login"):
        credentials.gather(profile)
    support.write(tmp_path, {"auth.json": json.dumps({"tokens": {"access_token": token}})})
    found = credentials.gather(profile)
    assert [*found.files] == ["/settings/auth.json"]
    assert found.scrub(f"Bearer {token}".encode()) == b"Bearer [secret removed]"
