"""`Client`, and the commands that take --server."""

import asyncio
import http.server
import shutil
import threading
from contextlib import contextmanager

import pytest

from riido.api import BadPatch, Client, Refusal, Unavailable, VerifierPool
from riido.core.system.threads import in_background
from tests.batch.rows import distinct, results, row, save
from tests.samples import RIGHT, WRONG, patch
from tests.server.support import TOKEN, serving, sleeping
from tests.support import git, riido, riido_json, write


def test_a_client_and_a_pool_agree(server, tasks, tmp_path):
    found = []
    for name, service in {"client": Client(server.url), "pool": VerifierPool(tasks)}.items():
        with service:
            work = tmp_path / name
            service.checkout("twice", work)
            head = git(work, "rev-parse", "HEAD")
            write(work, RIGHT | {"notes.bin": b"\0" * (2 << 20)})
            verdict = service.verify("twice", work)
            assert (verdict.status, verdict.ignored) == ("accepted", ["notes.bin"])
            captured = service.capture("twice", work)
            found.append((service.task_ids(), service.spec("twice"), head, captured, verdict.observation()))
            with pytest.raises(BadPatch, match="limit_exceeded"):
                service.verify("twice", b"\n" * 2_000_001)
            for absent in "absent", "../twice", "twice/":
                with pytest.raises(Refusal, match="unknown_task"):
                    service.verify(absent, b"")
    assert found[0] == found[1]


def test_a_cancelled_call_frees_its_place(server):
    async def cancel():
        call = asyncio.create_task(Client(server.url).verify_async("twice", patch(sleeping(100))))
        await asyncio.to_thread(server.await_health, running=1)
        call.cancel()
        await asyncio.to_thread(server.await_health, running=0)
        return await Client(server.url).verify_async("twice", b"")

    assert asyncio.run(cancel()).reason == "no_change"
    assert b"riido_abandoned_total 1.0" in server.ask("/metrics")[1]


def test_a_client_waits_out_a_restart_and_not_a_wrong_token(tasks):
    with serving(tasks, token=TOKEN) as first:
        client = Client(first.url, token=f"{TOKEN}\n")
        assert client.task_ids()
        with pytest.raises(Refusal, match="unauthorized"):
            Client(first.url, token="another").task_ids()
    with (
        in_background(lambda: client.verify("twice", b"")) as asked,
        serving(tasks, token=TOKEN, port=first.port),
    ):
        assert asked.result().reason == "no_change"
    with pytest.raises(Unavailable, match="no_server"):
        Client(first.url, timeout_seconds=0.2).task_ids()


@contextmanager
def proxy_that_answers(*answers):
    """It stands where a user's proxy would. Each answer is a status, headers and a body."""
    left = list(answers)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, content = left.pop(0)
            self.send_response(status)
            for name, value in ({"Content-Length": len(content)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}"
        listening.shutdown()
    assert not left


def test_a_gateways_fault_and_a_cut_answer_are_retried():
    listed = b'{"tasks": ["a"]}'
    with proxy_that_answers(
        (502, {}, b"away"), (200, {"Content-Length": 99}, listed), (200, {}, listed)
    ) as url:
        assert Client(url).task_ids() == ["a"]


@pytest.mark.parametrize(
    "answer", [(413, {}, b"<html>"), (302, {"Location": "/tasks"}, b""), (200, {}, b"<html>")]
)
def test_an_answer_that_is_not_riidos_is_neither_followed_nor_blamed_on_the_candidate(answer):
    with proxy_that_answers(answer) as url, pytest.raises(Unavailable, match="bad_answer"):
        Client(url).task_ids()


@pytest.mark.parametrize(
    "url", ["localhost:8470", "file:///etc", "http://a:b@localhost", "http://a:x", "http://é"]
)
def test_a_bad_address_is_refused(url):
    with pytest.raises(Refusal, match="invalid_setting"):
        Client(url)


def test_the_commands_work_through_a_server(server, twice, tmp_path):
    there = ["--server", server.url]
    riido("task", "checkout", "twice", tmp_path / "work", *there, expect=0)
    write(tmp_path / "work", RIGHT)
    assert riido("task", "spec", "twice", *there).stdout == twice.prompt.decode()
    assert riido("task", "list", *there).stdout.split() == ["id", "twice", "unlocked"]
    assert riido("verify", twice.folder, tmp_path / "work", *there, expect=0).stdout.startswith("accepted")
    assert "tests_failed" in riido("verify", "twice", "-", *there, stdin=patch(WRONG), expect=1).stdout
    lock = shutil.copytree(twice.folder, tmp_path / "other") / "task.lock.json"
    lock.write_text(lock.read_text().replace("TestZero", "TestNone"))
    assert "task_changed" in riido("verify", lock.parent, tmp_path / "work", *there, expect=2).stderr


def test_a_batch_runs_on_a_server_and_resumes(server, tmp_path):
    rows = [*distinct(2), row(patch(RIGHT), instance_id="absent"), row(patch(RIGHT), instance_id="unlocked")]
    out = tmp_path / "out.jsonl"
    command = ["batch", save(tmp_path / "in.jsonl", rows), "--server", server.url, "--out", out]
    first, second = riido_json(*command, expect=2), riido_json(*command, expect=2)
    assert [each["status"] for each in results(out)] == ["accepted", "rejected"]
    assert [each["code"] for each in first["bad_rows"]] == ["unknown_task", "task_not_locked"]
    assert [(each["verified"], each["resumed"]) for each in (first, second)] == [(2, 0), (0, 2)]
    assert [each["output"] for each in results(out)] == [[], []]
