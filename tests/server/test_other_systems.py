"""macOS and Windows, by simulation: `pretend.py` says how."""

import json
import os
import subprocess
import sys

from tests.batch.rows import distinct, results, save
from tests.samples import RIGHT, patch
from tests.support import IDENTITY, ROOT, commit, git, write

COMMAND = "import riido.__main__"


def on(system, *args, code=COMMAND, cwd=ROOT, expect=0):
    argv = [sys.executable, "-P", ROOT / "tests/server/pretend.py", system, code, *args]
    env = os.environ | IDENTITY | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(list(map(str, argv)), cwd=cwd, env=env, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (expect, False), done.stdout + done.stderr
    return done.stdout


def test_on_a_mac_replay_checks_the_seals_and_runs_nothing(tmp_path):
    pieces = json.loads(on("darwin", "replay", "--json", expect=3))["pieces"]
    assert {piece["problem"]["code"] for piece in pieces if piece["problem"]} == {"no_sandbox"}
    git(tmp_path, "clone", "-q", "--shared", ROOT, ".")
    edited = min(tmp_path.glob("evidence/verdicts/*/*.json"))
    edited.write_bytes(edited.read_bytes() + b"\n")
    pieces = json.loads(on("darwin", "replay", "--json", cwd=tmp_path, expect=1))["pieces"]
    mismatched = [piece["path"] for piece in pieces if piece["status"] == "mismatch"]
    assert mismatched == [f"verdicts/{edited.parent.name}"]


def test_on_a_mac_what_needs_no_go_works_and_the_rest_is_unknown(twice, tmp_path):
    on("darwin", "task", "checkout", twice.folder, tmp_path / "work")
    on("darwin", "report", "--out", tmp_path / "report.html")
    verdict = json.loads(on("darwin", "verify", twice.folder, tmp_path / "work", "--json", expect=3))
    assert (verdict["reason"], verdict["cause"]) == ("no_sandbox", "environment")
    assert "--server" in verdict["diagnostics"][0]["message"]
    commit(tmp_path / "work", {"PLAN.md": "- [ ] T1 Add `Double`\n"})
    assert "T1" in on("darwin", "adopt", "PLAN.md", cwd=tmp_path / "work")


def test_a_mac_has_a_server_judge_a_folder_and_a_batch(server, tmp_path):
    there = ["--server", server.url]
    on("darwin", "task", "checkout", "twice", tmp_path / "work", *there)
    assert on("darwin", "verify", "twice", write(tmp_path / "work", RIGHT), *there).startswith("accepted")
    on("darwin", "batch", save(tmp_path / "in", distinct(2)), "--out", tmp_path / "out", *there)
    assert [each["status"] for each in results(tmp_path / "out")] == ["accepted", "rejected"]


def test_windows_has_a_server_judge_a_patch(server, tmp_path):
    write(tmp_path, {"fix.patch": patch(RIGHT)})
    assert on("win32", "verify", "twice", tmp_path / "fix.patch", "--server", server.url).startswith(
        "accepted"
    )
    code = "from riido.api import Client; print(Client(sys.argv[1]).verify('twice', b'').reason)"
    assert on("win32", server.url, code=code) == "no_change\n"
