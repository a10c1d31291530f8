"""What `task check` finds that a contract demands and a prompt omits."""

import shutil
from dataclasses import replace

import pytest

from riido.authoring.making import TaskSettings
from riido.authoring.mining.miner import mine
from riido.authoring.prompts import messages
from riido.authoring.prompts.statement import as_text, statement_of
from riido.authoring.review import fairness, subject
from riido.authoring.review.controls import by_tests_alone
from riido.authoring.review.fairness import Demands
from riido.authoring.review.omissions import probes
from riido.authoring.solved import solution
from riido.patch import apply
from riido.task import sources
from riido.task.loading import load
from riido.verify.locking import locker
from tests.authoring.samples import GO, GO_MOD, encoded
from tests.support import commit, riido, write

FAILS = 'func F() error { return fmt.Errorf("bound %d is negative, so stop", 1) }'


def sought(toolchain, code, test, before="", data=(), embedded=()):
    base = encoded({"a.go": f"package a\n\n{before}\n"})
    solved = encoded({"a.go": f"package a\n\n{code}\n", **dict(embedded)})
    contract = encoded({"a_test.go": f"package a\n\n{test}\n", **dict(data)})
    return messages.find(solution.parse(toolchain, base, solved, contract))


def in_test(body):
    return f"func TestF(t *testing.T) {{\n{body}\n}}"


@pytest.mark.parametrize(
    ("code", "test", "words"),
    [
        (FAILS, in_test('strings.Contains(F().Error(), "negative")'), ["negative"]),
        (FAILS, in_test('assert.ErrorContains(t, F(), "is negativ")'), ["is negativ"]),
        (FAILS, in_test(r"regexp.MustCompile(`^bound -?\d+ is\s+negative`)"), ["bound", "is negative"]),
        (FAILS, in_test('assert.Regexp(t, ".*, so stop$", F())'), ["so stop"]),
        (
            FAILS,
            in_test('assert.EqualError(t, F(), "bound 1 is negative, so stop")'),
            ["bound", "is negative, so stop"],
        ),
        (
            FAILS,
            'var cases = []row{{1, "negative"}}\n' + in_test("strings.Contains(s, c.want)"),
            ["negative"],
        ),
        (FAILS, in_test('want := fmt.Errorf("is negative, so stop")'), ["is negative, so stop"]),
        (
            FAILS,
            "func ExampleF() {\n\tprint(F())\n\t// Output:\n\t// is negative, so stop\n}",
            ["is negative, so stop"],
        ),
        (
            'const hint = `like "5m" or "1h"`',
            in_test(r'_ = "x: like \"5m\" or \"1h\""'),
            ['like "5m" or "1h"'],
        ),
        (
            'type T struct {\n\tAt int `json:"made_at,omitempty"`\n}',
            in_test('_ = `{"made_at":1}`'),
            ["made_at"],
        ),
        ('const why = "overflow"', in_test(r"regexp.MatchString(`\boverflow\b`, s)"), ["overflow"]),
        ('const head = "NAME  SIZE"', in_test('_ = "NAME  SIZE\\n"'), ["NAME  SIZE"]),
        # What a test says, a benchmark, and a case's name where nothing matches a part of a text.
        (FAILS, in_test('t.Errorf("is negative, so stop")\nname := "negative"'), []),
        (FAILS, 'func BenchmarkF(b *testing.B) { _ = "is negative, so stop" }', []),
    ],
)
def test_the_texts_that_a_test_looks_for(toolchain, code, test, words):
    assert [message.words for message in sought(toolchain, code, test)] == words


def test_a_text_that_the_source_has_is_not_demanded(toolchain):
    test = in_test('strings.Contains(F().Error(), "is negative")')
    assert sought(toolchain, FAILS, test, before='var old = "it is negative"') == []


def test_a_golden_file_with_its_line_and_a_template(toolchain):
    golden = {"testdata/a.golden": "Report\r\n\r\nGrand total: 3\r\nSigned by me\r\n"}
    template = {"page.tmpl": "Signed by {{.Name}}\nNever printed\n"}
    code = 'import _ "embed"\n\n//go:embed page.tmpl\nvar page string\n\nconst row = "Grand total: %d\\n"'
    found = sought(toolchain, code, in_test(""), data=golden, embedded=template)
    assert [message[:3] for message in found] == [
        ("Grand total", "testdata/a.golden", 3),
        ("Signed by", "testdata/a.golden", 4),
    ]


@pytest.mark.parametrize(
    ("reader", "path", "is_output"),
    [
        ("read.go", "pages/a.txt", True),
        ("read.go", "pages", True),
        ("scripts/build.go", "pages/a.txt", False),
    ],
)
def test_only_a_file_that_a_package_reads_is_its_output(toolchain, reader, path, is_output):
    added = {"pages/a.txt": "Signed by me\n", reader: f'package a\n\nconst path = "{path}"\n'}
    found = sought(toolchain, "", in_test('_ = "Signed by me"'), embedded=added)
    assert bool(found) == is_output


def test_any_text_that_a_pattern_takes_will_do(toolchain):
    [message] = sought(toolchain, FAILS, in_test('regexp.MatchString("(?i)(Negative|below zero)", s)'))
    prompts = "It says `NEGATIVE`.", "It says `below\nzero`.", "It says `nonnegative`."
    assert [message.is_in(prompt) for prompt in prompts] == [True, True, False]


def test_thousands_of_texts(toolchain):
    table = "var names = []string{\n" + "".join(f'"name{number}x",\n' for number in range(3000)) + "}"
    found = sought(toolchain, table, table.replace("names", "wanted"), before="// As `name7x` does.")
    assert len(found) == 2999


BEFORE = """package stats

import (
	"errors"
	"strconv"
)

var ErrRange = errors.New("out of range")

func Label(n int) string { return "n" + strconv.Itoa(n) }

func Level(text string) (int, error) {
	return strconv.Atoi(cut(text))
}

func cut(text string) string { return text }
"""
AFTER = """package stats

import (
	"errors"
	"strconv"
	"strings"
)

var ErrRange = errors.New("out of range")

func Label(n int) string { return "L" + strconv.Itoa(n) }

func Level(text string) (int, error) {
	if text == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(cut(strings.TrimSpace(text)))
	if n > 99 {
		return 0, ErrRange
	}
	return n, err
}

func cut(text string) string { return strings.TrimSuffix(text, "%") }
"""
OLD_TEST = """package stats

import "testing"

func TestLabel(t *testing.T) {
	if Label(3) != "n3" {
		t.Fail()
	}
}
"""
NEW_TESTS = """
func TestLevel(t *testing.T) {
	for text, want := range map[string]int{"": 0, " 7": 7, "8%": 8} {
		if got, err := Level(text); got != want || err != nil {
			t.Fail()
		}
	}
}

func TestLevelCeiling(t *testing.T) {
	if _, err := Level("100"); err != ErrRange {
		t.Fail()
	}
}

func TestCut(t *testing.T) {
	if cut("5%") != "5" {
		t.Fail()
	}
}

func TestLevelNegative(t *testing.T) {
	if got, _ := Level("-5%"); got != -5 {
		t.Fail()
	}
}
"""
SUBJECT = "Address review follow-up"
# Each sentence of a full statement, with the finding that its absence brings.
SENTENCES = {
    "`Label(3)` gives `L3`.": "TestLabel now expects `L3` where it had `n3` (level_test.go:6)",
    "Empty text is 0.": "empty input, and TestLevel (level_test.go:11) fails without that (level.go:14",
    "Spaces around it do not count.": "white space, and TestLevel (level_test.go:11) fails",
    "It may end in a percent mark.": "does not speak of `%`, and TestLevel",
    "The most is 99.": "the number 99, and TestLevelCeiling (level_test.go:19) fails without that",
    "The error is `ErrRange`.": "TestLevelCeiling expects the error `ErrRange` (level_test.go:20)",
    "There is a ceiling.": "gives no ground for TestLevelCeiling (level_test.go:19)",
    "`cut` drops the mark too.": "TestCut (level_test.go:25) holds the private function `cut` to new results",
    "It may have a minus.": "negative values, which TestLevelNegative tests (level_test.go:31)",
}


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    root = tmp_path_factory.mktemp("mined")
    commit(root / "stats", {"go.mod": GO_MOD, "level.go": BEFORE, "level_test.go": OLD_TEST})
    change = {"level.go": AFTER, "level_test.go": OLD_TEST.replace("n3", "L3") + NEW_TESTS}
    commit(root / "stats", change, f"{SUBJECT}\n\nFixes #12, see https://example.com/12\n")
    mine(root / "stats", root / "tasks", TaskSettings(runs=1, go=GO))
    return load(next((root / "tasks").glob("stats-*")))


@pytest.fixture(scope="module")
def demands(mined, toolchain):
    base = sources.base_tree(mined)
    parsed = solution.parse(toolchain, base, apply.apply(base, mined.reference), mined.contract)
    return Demands(mined, parsed, by_tests_alone(mined, 10))


def judged(demands, mined, statement):
    prompt = as_text(mined.prompt)
    return list(demands.judge(prompt.replace(statement_of(prompt), statement), is_draft=False))


def statement_without(left_out):
    return " ".join(["`Level` reads a number.", *(each for each in SENTENCES if each != left_out)])


def test_a_full_statement_has_no_finding(demands, mined):
    assert judged(demands, mined, statement_without(None)) == []


@pytest.mark.parametrize("sentence", SENTENCES)
def test_each_omission_is_named_with_its_place(demands, mined, sentence):
    [finding] = judged(demands, mined, statement_without(sentence))
    assert finding.severity == "warning" and SENTENCES[sentence] in finding.message


@pytest.mark.parametrize("statement", ["Make the parser faster.", "Fix it."])
def test_a_statement_about_something_else(demands, mined, statement):
    first = judged(demands, mined, statement)[0]
    assert first.message.startswith("the prompt says nothing of what is new in TestLabel (level_test.go:6), ")


def test_a_special_case_that_no_test_needs_is_not_demanded(task_folder, toolchain):
    task = load(task_folder)
    base = sources.base_tree(task)
    solved = apply.apply(base, task.reference)
    unneeded = b"\tif most == 0 {\n\t\treturn 0, nil\n\t}\n\treturn least"
    solved["clamp.go"] = solved["clamp.go"].replace(b"\treturn least", unneeded)
    demands = Demands(task, solution.parse(toolchain, base, solved, task.contract), by_tests_alone(task, 10))
    found = [
        each.message for each in demands.judge("Add `Clamp`.", is_draft=False) if "speak" in each.message
    ]
    assert found == [
        "the prompt does not speak of negative values, and TestClamp (clamp_test.go:5) fails without that "
        "(clamp.go:6 of the reference)"
    ]


def test_a_special_case_that_an_edited_line_already_had_is_not_new(toolchain):
    before = "package a\n\nfunc F(s string) string {\n\treturn strings.ToUpper(s)\n}\n"
    after = before.replace("(s)\n", "(strings.TrimSpace(s))\n")
    parsed = solution.parse(toolchain, encoded({"a.go": before}), encoded({"a.go": after}), {})
    assert [probe.what for probe in probes.find(parsed)] == ["white space"]


def test_a_mined_subject_is_a_fault_and_a_sealed_review_shows_only_codes(mined, tmp_path):
    folder = shutil.copytree(mined.folder, tmp_path / "task")
    write(folder, {"task.toml": 'partition = "final"\n' + (folder / "task.toml").read_text()})
    write(folder, {"controls/no-ErrRange.patch": mined.reference})
    locker.lock(folder, runs=1)
    options = "--runs", 2, "--mutants", 0, "--no-tampering"
    shown = riido("task", "check", folder, *options, expect=1).stdout
    assert "fault: not shown, since the task is sealed (prompt_is_subject)" in shown
    assert "(behaviour_not_in_prompt)" in shown and "(value_not_in_prompt)" in shown
    assert not [word for word in ("evel", "L3", "ErrRange", "review") if word in shown]
    assert "controls/3: accepted" in shown


def test_whoever_holds_a_sealed_task_can_ask_to_see_its_review(task_folder):
    sealed = 'partition = "final"\n' + (task_folder / "task.toml").read_text()
    locker.lock(write(task_folder, {"task.toml": sealed, "prompt.md": "Cap a value.\n"}), runs=1)
    options = "--runs", 2, "--mutants", 0, "--no-tampering", "--show-sealed"
    shown = riido("task", "check", task_folder, *options, expect=1).stdout
    assert "the words `the bound is negative`, which the prompt omits (clamp_test.go:12)" in shown


@pytest.mark.parametrize(
    ("statement", "is_draft", "has_clone", "is_fault"),
    [
        (f"{SUBJECT}\n\nFixes #12, see https://example.com/12", True, True, True),
        (f"{SUBJECT} (#7)\n\n* {SUBJECT}\n\n---------", True, True, True),
        (f"{SUBJECT}\n\nLevel must take a percent sign.", True, True, False),
        ("Fix #12, second attempt\n\nAdd a test to verify it", True, True, True),
        ("Fix #12, second attempt\n\nAdd a test of a percent sign", True, True, False),
        ("Add One\n\nIt returns 1.", True, True, False),
        # To remove the draft's mark is not to write a prompt.
        (f"{SUBJECT}.", False, True, True),
        (SUBJECT, False, False, True),
        ("Have Level take a percent sign", False, True, False),
        ("Have `Level` take a percent sign.", False, False, False),
        ("", False, True, True),
    ],
)
def test_what_is_only_a_subject(mined, tmp_path, statement, is_draft, has_clone, is_fault):
    source = mined.definition.source.model_copy(update={} if has_clone else {"git": str(tmp_path)})
    task = replace(mined, definition=mined.definition.model_copy(update={"source": source}))
    found = [(each.severity, each.code) for each in subject.judge(statement, task, is_draft=is_draft)]
    assert found == ([("fault", "prompt_is_subject")] if is_fault else [])


def test_the_statement_is_the_same_as_any_editor_saves_it(task_folder):
    prompt = load(task_folder).prompt
    assert b"## Declarations" in prompt and b"## Messages" in prompt
    saved = b"\xef\xbb\xbf" + prompt.replace(b"\n", b"\r\n") + b"\r\nA note.\r\n"
    assert statement_of(as_text(saved)).split() == [*prompt.decode().partition("##")[0].split(), "A", "note."]


def test_the_first_versions_of_shipped_tasks_lack_only_conditions(toolchain):
    for name in "go53-humanize-ordinal64", "go53-uuid-canonical-parse":
        task = load(name)
        base = sources.base_tree(task)
        parsed = solution.parse(toolchain, base, apply.apply(base, task.reference), task.contract)
        found = fairness.judge(task, parsed, by_tests_alone(task, 10))
        assert {finding.code for finding in found} == {"condition_not_in_prompt"}
