"""`task describe` over HTTP. Every model here is a scripted control, which says nothing of a real one."""

import json
import shutil
import socket
import threading

import pytest

from riido.authoring.describing import rewriting, swapping
from riido.authoring.describing.leaks import Secrets
from riido.authoring.prompts import required_api
from riido.authoring.review import reviewer
from riido.authoring.solved import solution
from riido.cli.main import main
from riido.core import files, records
from riido.task.loading import load, read
from riido.verify.locking import locker
from tests.adopt import scripted
from tests.authoring.samples import BASE, CLAMP, REQUEST, encoded, go_test
from tests.killing import kills
from tests.support import commit, write

GOOD = (
    "The package cannot cap a value. `Clamp` gives the lesser of the two, and an error for a negative bound."
)
OMITS = "The package cannot cap a value. `Clamp` gives the lesser of the two."
LEAKS = GOOD + " End with `return least(value, most), nil`."


def says(statement):
    return [("final_result", {"statement": statement})]


def copy_of(made, folder, *settings):
    """The same task under the folder's name. Nothing that changes here bears on the rest of its lock."""
    shutil.copytree(made, folder)
    text = (folder / "task.toml").read_text().replace('id = "clamp"', f'id = "{folder.name}"')
    write(folder, {"task.toml": "\n".join(["# A comment.", *settings, text])})
    lock = load(made).lock
    digests = lock.digests.model_copy(update=read(folder).own_digests())
    lock = lock.model_copy(update={"id": folder.name, "digests": digests})
    records.write(folder / "task.lock.json", lock, replace=True)
    return folder


def draft_of(made, folder, *settings):
    return copy_of(made, folder, "prompt_is_draft = true", *settings)


@pytest.fixture
def draft(made, tmp_path):
    return draft_of(made, tmp_path / "tâches" / "clamp")


class Control:
    def __init__(self, server, capture):
        self.server, self._capture = server, capture

    def text(self, *args, expect=0, protocol="openai", model=scripted.MODEL):
        _, writer, _, url = self.server.options(protocol, model)
        with pytest.raises(SystemExit) as ending:
            main(["task", "describe", "--writer", writer, "--writer-url", url, *map(str, args)])
        printed = self._capture.readouterr()
        assert ending.value.code == expect, printed
        return printed.out + ("" if "--json" in args else printed.err)

    def json(self, *args, **options):
        return json.loads(self.text(*args, "--json", **options))

    def results(self, *args, **options):
        return [(task["status"], task["reason"]) for task in self.json(*args, **options)["tasks"]]

    def refusal(self, *args):
        return self.json(*args, expect=2)["error"]["code"]


@pytest.fixture
def control(monkeypatch, capfd):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for protocol in "OPENAI", "ANTHROPIC":
        monkeypatch.setenv(f"{protocol}_API_KEY", "dummy-key-for-tests")
    with scripted.serving() as server:
        server.script = dict.fromkeys(["clamp", *"abcdefghijkl"], (says(GOOD),))
        yield Control(server, capfd)


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
def test_findings_are_handed_back_until_the_statement_is_fair(control, draft, protocol):
    old, inode = load(draft), draft.stat().st_ino
    looks = [*scripted.search("func Sum"), *scripted.read("clamp_test.go"), *scripted.read("../task.toml")]
    control.server.script["clamp"] = [
        looks,
        says(LEAKS),
        json.dumps({"statement": GOOD + " See TestClamp."}),
        says(GOOD),
    ]

    shown = control.text(draft, protocol=protocol)

    first, after_tools, after_leak, after_text = control.server.sent()
    assert "+func TestClamp" in first and "+func least" in first and REQUEST.strip() in first
    assert "sum.go:3: func Sum" in after_tools and "error: the source has no such text file" in after_tools
    assert (
        "the statement quotes code of the solution: `returnleast(value,most),nil` (clamp.go:9)" in after_leak
    )
    assert "the statement names hidden tests: TestClamp" in after_text
    task = load(draft)
    assert task.prompt.decode() == old.prompt.decode().replace(REQUEST.strip(), GOOD)
    assert task.definition.origin["prompt_writer"] == f"{protocol}:scripted-control"
    assert (draft / "task.toml").read_text().startswith("# A comment.\nschema")
    assert (draft / "prompt.original.md").read_bytes() == old.prompt
    assert (draft.stat().st_ino, list(draft.parent.iterdir())) == (inode, [draft])
    assert GOOD in shown and f"4 steps, {sum(control.server.tokens):,} tokens, cost unknown" in shown


def test_the_lock_is_the_one_that_locking_gives_and_the_review_is_clean(control, draft):
    saved = {name: (draft / name).read_bytes().replace(b"\n", b"\r\n") for name in ("prompt.md", "task.toml")}
    write(draft, saved | {"task.toml": b"\xef\xbb\xbf" + saved["task.toml"]})
    assert control.results(draft) == [("described", "checks_passed")]
    assert load(draft).lock_digest == locker.lock(draft, runs=1).lock_digest
    assert reviewer.check(draft, runs=1, mutants=0, tamper=False).findings == []


@pytest.mark.parametrize(
    ("script", "options", "code", "result"),
    [
        ([says(LEAKS)], [], 1, ("failed", "statement_leaks")),
        ([says(" ")], ["--tries", 1], 1, ("failed", "prompt_is_subject")),
        ([says(GOOD + "\n\n## Conditions\n\n- None.")], [], 1, ("failed", "statement_invalid")),
        ([says(GOOD * 100)], ["--tries", 1], 1, ("failed", "statement_invalid")),
        ([says(LEAKS), 500], [], 3, ("unknown", "service_error")),
        (["I cannot."], [], 1, ("failed", "no_statement")),
        ([scripted.search("x")], ["--task-steps", 2], 1, ("failed", "task_budget_spent")),
        ([says(GOOD)], ["--run-tokens", 100], 1, ("remaining", "run_budget_spent")),
    ],
)
def test_a_failure_leaves_the_task_untouched(control, draft, script, options, code, result):
    before = files.read_tree(draft.parent)
    control.server.script["clamp"] = script
    assert control.results(draft, *options, expect=code) == [result]
    assert files.read_tree(draft.parent) == before


def test_an_omission_that_stays_is_written_with_its_warning(control, made, tmp_path):
    quiet = CLAMP.replace("the bound is negative", "bad bound")
    source = write(tmp_path / "source", BASE)
    test = go_test("Clamp", "_, err := Clamp(1, -1); err == nil")
    solved = write(tmp_path / "solved", BASE | {"clamp.go": quiet, "clamp_test.go": test})
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "task",
                "new",
                str(tmp_path / "clamp"),
                "--from",
                str(source),
                "--solved",
                str(solved),
                "--runs",
                "1",
            ]
        )
    control.server.script["clamp"] = [says(OMITS)]
    shown = control.text(tmp_path / "clamp", "--tries", 2)
    assert (
        "has_warnings  2 steps" in shown and "warning: the prompt does not speak of negative values" in shown
    )
    assert (
        "Mend these, and give all of it again:\\n- the prompt does not speak of neg"
        in control.server.sent()[1]
    )
    assert load(tmp_path / "clamp").prompt.decode().startswith(OMITS)


@pytest.mark.parametrize(
    ("statement", "leak"),
    [
        ("Check if  most<0 first.", None),
        ('Return errors.New( "the bound is negative" ).', "quotes code of the solution"),
        ("Start with:\n\n    if most < 0 {\n", "quotes code of the solution: `ifmost<0` (clamp.go:6)"),
        ("Use errors.New for that.", "library calls that the solution chose: errors.New"),
        ("Add a helper `least`.", "only the solution has: least"),
        ("Keep it in upperBound.", "only the solution has: upperBound"),
        ("TestClamp must pass.", "names hidden tests: TestClamp"),
        ("```diff\n+x\n```", "holds a patch"),
        ("Do as the reference solution does.", "points at the solution"),
        ("`Clamp(5, 3)` gives the least `value` that `Sum` allows, or `the bound is negative`.", None),
    ],
)
def test_what_is_a_leak(made, toolchain, statement, leak):
    code = CLAMP.replace(
        "\treturn least(value, most)", "\tupperBound := most\n\treturn least(value, upperBound)"
    )
    contract = encoded({"clamp_test.go": go_test("Clamp", "got, _ := Clamp(5, 3); got != 3")})
    parsed = solution.parse(toolchain, encoded(BASE), encoded(BASE | {"clamp.go": code}), contract)
    found = [
        each.message for each in Secrets(load(made), parsed, required_api.find(parsed)).leaks_in(statement)
    ]
    assert leak in found[0] if leak else found == []


def test_a_finished_prompt_is_replaced_only_when_asked(control, made, tmp_path):
    folder = copy_of(made, tmp_path / "clamp")
    written = (folder / "prompt.md").read_bytes()
    assert control.refusal(folder) == control.refusal(folder, "--again") == "prompt_is_finished"
    assert control.results(folder, "--overwrite") == [("described", "checks_passed")]
    assert control.results(folder) == [("skipped", "already_described")]
    assert len(control.server.sent()) == 1
    control.text(folder, "--again", model="second")
    assert load(folder).definition.origin["prompt_writer"] == "openai:second"
    assert (folder / "prompt.original.md").read_bytes() == written


def test_a_sealed_task_needs_an_option_and_shows_nothing(control, made, tmp_path):
    for name in "ab":
        draft_of(made, tmp_path / name, 'partition = "final"')
    assert control.refusal(tmp_path / "a") == "task_sealed"
    assert control.results(tmp_path, expect=1) == [("failed", "task_sealed")] * 2
    assert control.server.sent() == []
    control.server.script["b"] = [says(LEAKS)]
    shown = control.text(tmp_path / "a", "--send-sealed") + control.text(
        tmp_path / "b", "--send-sealed", expect=1
    )
    shown += control.text(tmp_path, "--send-sealed", "--again", "--json", expect=1)
    assert "statement_leaks" in shown and "lamp" not in shown and "least" not in shown


def test_a_folder_goes_side_by_side_and_a_bad_task_costs_only_itself(control, made, tmp_path):
    for name in "abcd":
        draft_of(made, tmp_path / name)
    copy_of(made, tmp_path / "e")
    write(tmp_path, {"c/prompt.md": "Edited.\n"})
    commit(tmp_path, {"evidence/plan.json": json.dumps([load(tmp_path / "d").lock_digest])})
    together = threading.Barrier(2, timeout=30)
    for name in "ab":
        control.server.script[name] = [lambda _: (together.wait(), says(GOOD))[1]]
    rest = [("failed", "task_changed"), ("failed", "lock_in_evidence"), ("skipped", "prompt_is_finished")]
    assert control.results(tmp_path, tmp_path / "a", expect=1) == [("described", "checks_passed")] * 2 + rest
    assert control.results(tmp_path, expect=1) == [("skipped", "already_described")] * 2 + rest
    assert len(control.server.sent()) == 2


@pytest.mark.parametrize("reports_usage", [True, False])
def test_calls_side_by_side_keep_to_a_cap_in_dollars(control, made, tmp_path, reports_usage):
    for name in "abcdef":
        draft_of(made, tmp_path / name)
    control.server.reports_usage = reports_usage
    # A call reserves about 9,000 tokens, and the control reports about 1,300.
    summary = control.json(tmp_path, "--price", 100, 100, "--max-usd", 1.2, expect=1)
    described = [task for task in summary["tasks"] if task["status"] == "described"]
    assert "budget of $1.2 does not cover another step" in summary["stopped"]
    assert 0 < len(described) == len(control.server.sent()) < 6
    if reports_usage:
        assert summary["spending"]["usd"] == pytest.approx(sum(control.server.tokens) / 10_000)
    else:
        assert (len(described), summary["spending"]["usd"]) == (1, None)


def test_a_list_price_is_used_and_a_cap_needs_a_price(control, draft):
    assert control.refusal(draft, "--max-usd", 1) == "price_unknown"
    assert control.results(draft, "--max-usd", 0.01, model="gpt-4o", expect=1) == [
        ("remaining", "run_budget_spent")
    ]
    summary = control.json(draft, model="gpt-4o")
    sent = control.server.tokens[0] - 20
    assert (summary["max_usd"], summary["spending"]["usd"]) == (10, pytest.approx(sent * 2.5e-6 + 20 * 1e-5))


def test_a_service_that_is_down_ends_the_run(control, made, tmp_path):
    for name in "abcdefg":
        draft_of(made, tmp_path / name)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        results = control.results(tmp_path, "--writer-url", url, "--jobs", 1, expect=3)
    assert results == [("unknown", "service_error")] * 5 + [("remaining", "not_reached")] * 2


def test_an_edit_while_the_model_writes_is_kept(control, draft):
    control.server.script["clamp"] = [lambda _: (write(draft, {"prompt.md": "Mine.\n"}), says(GOOD))[1]]
    assert control.results(draft, expect=1) == [("failed", "task_changed")]
    assert (draft / "prompt.md").read_text() == "Mine.\n"


def test_what_is_no_task_is_refused(control, tmp_path):
    assert control.refusal(tmp_path) == control.refusal(tmp_path / "missing") == "unknown_task"
    assert control.refusal("shlex-join") == "task_is_shipped"


def test_a_kill_at_any_step_leaves_the_old_task_or_the_new(made, draft):
    old, seen = load(draft), set()
    for _ in kills(lambda: rewriting.rewrite(old, "New.\n", "openai:control"), draft.parent):
        task = load(draft)
        seen.add((task.prompt, task.definition.prompt_is_draft))
        swapping.clear_beside(draft)
        assert list(draft.parent.iterdir()) == [draft]
        if task.prompt != old.prompt:
            shutil.rmtree(draft)
            draft_of(made, draft)
    assert seen == {(old.prompt, True), (b"New.\n", False)}


def test_an_origin_that_is_written_inline(draft):
    text = (draft / "task.toml").read_text()
    origin = load(draft).definition.origin
    inline = ", ".join(f'{key} = "{value}"' for key, value in origin.items())
    write(draft, {"task.toml": f"origin = {{ {inline} }}\n" + text.partition("[origin]")[0]})
    rewriting.rewrite(load(draft), "New.\n", "openai:control")
    assert load(draft).definition.origin == origin | {"prompt_writer": "openai:control"}
