"""What a server answers, and what it keeps to itself."""

import base64
import http.client
import io
import json
import tarfile

import pytest
from prometheus_client.parser import text_string_to_metric_families

from riido.api import Verifier
from riido.core import records
from riido.remote.limits import REQUEST
from riido.verify.verdict import Verdict
from riido.verify.withholding import WITHHELD, withheld
from tests.samples import RIGHT, SOURCE, WRONG, body, encoded, go, patch
from tests.server.support import TOKEN, answer_on, asking, serving
from tests.support import riido

CANDIDATES = {
    "tests_passed": RIGHT,
    "tests_failed": WRONG,
    "build_failed": {"twice.go": go("func Other() {}")},
    "out_of_scope": RIGHT | {"go.mod": "module other\n"},
    "no_change": {},
}


def as_verdict(answer):
    return records.parse(json.dumps(answer), Verdict)


def test_verdicts_are_the_verifiers_own_without_the_output(server, twice):
    many = {"candidates": [*map(asking, CANDIDATES.values()), asking(RIGHT, "absent")]}
    status, answer = server.ask("/verify/batch", many)
    *judged, refused = answer["results"]
    assert (status, refused["error"]["code"]) == (200, "unknown_task")
    with Verifier(twice) as verifier:
        for (reason, edits), result in zip(CANDIDATES.items(), judged, strict=True):
            theirs, ours = as_verdict(result["verdict"]), verifier.verify(patch(edits))
            assert (theirs.reason, theirs.output) == (reason, [])
            assert theirs.observation() == ours.observation()


def test_a_patch_may_be_text_or_exact_bytes_and_may_fail_fast(server):
    exact = base64.encodebytes(b"From caf\xe9\n\n" + patch(RIGHT)).decode()
    assert server.ask("/verify", {"task": "twice", "patch_base64": exact})[1]["status"] == "accepted"
    saved = b"\xef\xbb\xbf" + json.dumps(asking(WRONG, fail_fast=True)).encode()
    verdict = server.ask("/verify", saved)[1]
    assert (verdict["status"], verdict["fail_fast"]) == ("rejected", True)


def test_the_compiler_is_not_made_to_quote_the_contract(server, twice):
    quoting = {"twice.go": go("func Double(n string) string { return n }")}
    assert "wanted[i]" in str(Verifier(twice).verify(patch(quoting)).diagnostics)
    verdict = server.ask("/verify", asking(quoting))[1]
    assert {each["message"] for each in verdict["diagnostics"] if each["file"] == "double_test.go"} == {
        WITHHELD
    }
    assert "wanted" not in json.dumps(verdict)
    own_fault = server.ask("/verify", asking(body(result='"two"')))[1]
    assert '"two"' in own_fault["diagnostics"][0]["message"]


def test_nor_is_a_candidate_let_to_pass_the_contract_on(twice):
    verifier = Verifier(twice)
    quoting = verifier.verify(patch(body(result='"two"')))
    assert [each.message for each in withheld(quoting, ["a_test.go", "answers.go"]).diagnostics] == [WITHHELD]
    naming = verifier.verify(patch(body('os.Remove("LICENSE")', imports=["os"])))
    assert (naming.reason, "LICENSE" in str(naming.diagnostics)) == ("guarded_construct", True)
    assert {each.message for each in withheld(naming, twice.contract).diagnostics} == {WITHHELD}


def test_a_task_gives_its_spec_and_its_source_and_nothing_else(server, twice):
    assert server.ask("/tasks") == (200, {"tasks": ["twice", "unlocked"]})
    assert server.ask("/tasks/twice/spec") == (200, twice.spec())
    assert server.ask("/tasks/twice")[1]["lock"] == twice.lock_digest
    with tarfile.open(fileobj=io.BytesIO(server.ask("/tasks/twice/source")[1])) as archive:
        assert {member.name: archive.extractfile(member).read() for member in archive} == encoded(SOURCE)
    for rest in (
        "contract/double_test.go",
        "reference.patch",
        "source/../reference.patch",
        "%2e%2e/twice/spec",
    ):
        assert server.ask(f"/tasks/twice/{rest}")[0] == 404


@pytest.mark.parametrize(
    ("content", "status", "code"),
    [
        ({"task": "absent", "patch": ""}, 404, "unknown_task"),
        ({"task": "shlex-join", "patch": ""}, 404, "unknown_task"),
        ({"task": "../served0/twice", "patch": ""}, 422, "bad_request"),
        ({"task": "unlocked", "patch": ""}, 409, "task_not_locked"),
        ({"task": "twice"}, 422, "bad_request"),
        ({"task": "twice", "patch_base64": "é"}, 422, "bad_request"),
        (rb'{"task": "twice", "patch": "\udc80"}', 422, "bad_request"),
        (b"[" * 1000, 422, "bad_request"),
    ],
    ids=range(8),
)
def test_a_bad_request_is_refused_with_its_cause(server, content, status, code):
    found, answer = server.ask("/verify", content)
    assert (found, answer["error"]["code"], answer["error"]["cause"]) == (status, code, "request")


def test_past_the_size_limit_a_client_hears_413_however_it_sends(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("POST", "/verify", headers={"Content-Length": str(REQUEST.most + 1)})
    assert answer_on(connection)[0] == 413
    assert server.ask("/verify", b" " * (REQUEST.most + 1), {"Connection": "close"})[0] == 413
    assert server.ask("/verify", (b" " * (1 << 20) for _ in range(100)), {"Connection": "close"})[0] == 413
    status, answer = server.ask("/verify", {"task": "twice", "patch": " " * (65 << 20)})
    assert (status, answer["error"]["cause"]) == (413, "candidate")
    assert server.ask("/verify/batch", {"candidates": [{"task": "a", "patch": ""}] * 1001})[0] == 413
    assert server.ask("/verify", {str(number): 0 for number in range(20_000)})[0] == 413
    assert server.ask("/verify", {"task": "twice", "patch": '\\"[{,' * 30_000})[0] == 200


@pytest.mark.parametrize(
    "headers", [{"Host": "example.com"}, {"Origin": "http://example.com"}, {"Host": "["}]
)
def test_without_a_token_no_other_sites_page_is_answered(server, headers):
    assert server.ask("/tasks", headers=headers)[0] == 403
    assert server.ask("/tasks", headers={"Origin": server.url})[0] == 200


def test_prometheus_reads_the_metrics(server):
    def count():
        families = text_string_to_metric_families(server.ask("/metrics")[1].decode())
        samples = [sample for family in families for sample in family.samples]
        counted = (each for each in samples if each.name == "riido_verdicts_total")
        return sum(each.value for each in counted if each.labels["reason"] == "no_change")

    before = count()
    server.ask("/verify", asking({}))
    assert count() == before + 1


def test_a_token_guards_every_route_and_output_is_sent_on_request(tasks):
    with serving(tasks, "--show-output", token=TOKEN) as server:
        for path in server.ask("/openapi.json")[1]["paths"].keys() - {"/health"}:
            content = asking(RIGHT) if path.startswith("/verify") else None
            for given in "", f"Bearer {TOKEN[:-1]}", "Bearer \xe9":
                assert server.ask(path.format(task="twice"), content, {"Authorization": given})[0] == 401
        assert server.ask("/health", headers={"Authorization": ""})[0] == 200
        assert "Double(1) = 3" in server.ask("/verify", asking(WRONG))[1]["output"][0]["text"]


def test_another_address_than_loopback_needs_a_token(tasks):
    refused = riido("serve", "--tasks", tasks, "--host", "0.0.0.0", env={"RIIDO_TOKEN": " "}, expect=2)
    assert "token_needed" in refused.stderr
