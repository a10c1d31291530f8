import pytest

from riido.experiments.ledger.storage import CANDIDATE, STDOUT, VERDICT
from riido.reports.experiment import page as experiment_page
from riido.reports.experiment.report import Report
from tests.browser import opened
from tests.reports.experiment.samples import CONTROL, MODELS, new_file, plan_of, run_of, verdict_with

MARKUP = '</noscript></pre><script>alert(1)</script><img src="x">&lt;'
TASKS = ["alike", "differs", "partly-run", "unsolved"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    kept = {
        CANDIDATE: new_file(MARKUP, MARKUP),
        VERDICT: verdict_with({MARKUP: MARKUP}, ["TestKept"]),
        STDOUT: f"{MARKUP}\x1b[31m\u202e https://bob:hunter2@example.com".encode(),
    }
    changes = {slot: {"agent_seconds": 2.5} for slot in range(1, 25)}
    changes |= {1: {"agent_seconds": 10.0}, 9: {"served_model": MARKUP, "agent_seconds": 7.5}}
    plan = plan_of(["alike", "differs", "unsolved", "partly-run"], {**MODELS, "idle": CONTROL}, repeats=2)
    run = run_of(plan, "++ ++ --  ++ -+ --  -- -- --  +?", changes, ledger=folder, kept={9: kept})
    (folder / "page.html").write_bytes(b"".join(experiment_page.render(Report([run]))))
    return folder / "page.html"


@pytest.fixture(scope="module")
def browser_page(path):
    with opened(path) as page:
        yield page


@pytest.fixture
def page(browser_page, path):
    browser_page.goto("about:blank")
    browser_page.emulate_media(media="screen", color_scheme="light")
    browser_page.set_viewport_size({"width": 1200, "height": 700})
    browser_page.goto(path.as_uri())
    return browser_page


def shown_tasks(page):
    return page.locator("#grid tbody th:visible").all_inner_texts()


def place_on(axis, part):
    """Where it starts and ends, as shares of the axis."""
    whole, box = axis.bounding_box(), part.bounding_box()
    return [(x - whole["x"]) / whole["width"] for x in (box["x"], box["x"] + box["width"])]


def test_the_result_comes_first_and_its_plots_are_true(page):
    assert page.inner_text("main").startswith("a solved 62.5% to 75.0% of 4 tasks; b solved 37.5% to 62.5%.")
    assert [name.split("\n")[0] for name in page.locator(".result tbody th").all_inner_texts()] == [
        "a",
        "b",
        "idle control",
    ]
    bar = page.locator(".result td svg").nth(1)
    assert place_on(bar, bar.locator(".solved")) == pytest.approx([0, 0.375], abs=0.01)
    assert place_on(bar, bar.locator(".open")) == pytest.approx([0.375, 0.625], abs=0.01)
    axis = page.locator(".plot .axis")
    labels = {tick.text_content(): sum(place_on(axis, tick)) / 2 for tick in axis.locator("text").all()}
    assert labels == pytest.approx({f"{seconds} s": seconds / 10 for seconds in range(0, 11, 2)}, abs=0.005)
    times = page.locator(".plot svg").nth(1)
    assert place_on(times, times.locator(".whisker")) == pytest.approx([0.25, 0.75], abs=0.005)


def test_a_task_is_found_by_name_and_by_outcome(page):
    cells = page.locator("#grid tbody tr").nth(2).locator("td")
    assert (shown_tasks(page), cells.all_inner_texts()) == (TASKS, ["✓?", "··", "··"])
    page.get_by_label("Profiles differ").check()
    assert shown_tasks(page) == ["differs"]
    page.get_by_label("No model solved").check()
    assert shown_tasks(page) == ["unsolved"]
    page.check("#show-all")
    page.fill("#find", "RUN part")
    assert (shown_tasks(page), page.inner_text("#found")) == (["partly-run"], "1 of 4 shown")


def test_an_attempt_opens_by_keyboard_and_its_text_stays_text(page):
    page.focus("#mark-1")
    for key in "ArrowRight", "ArrowRight", "ArrowDown":
        page.keyboard.press(key)
    assert page.locator(":focus").get_attribute("aria-label") == "b, rejected: tests failed"
    scrolled = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    attempt = page.locator("article:visible")
    assert attempt.locator("summary code").all_inner_texts() == [
        f"{MARKUP} in example.com/sample",
        MARKUP,
        "standard output",
    ]
    test, diff, steps = attempt.locator("pre").all_inner_texts()
    assert (test, diff.split("\n")[-2]) == (MARKUP, f"+{MARKUP}")
    assert steps == f"{MARKUP}\\x1b[31m\\u202e https://[secret removed]@example.com"
    assert "Passed 0 of 1 that it had to fix, and 1 of 1 that it had to keep." in attempt.inner_text()
    page.keyboard.press("Tab")
    assert page.inner_text(":focus") == "Close"
    page.keyboard.press("Escape")
    assert (attempt.count(), page.locator(":focus").get_attribute("id")) == (0, "mark-9")
    assert page.evaluate("scrollY") == scrolled
    page.go_back()
    page.reload()
    assert MARKUP in attempt.inner_text()
    page.mouse.click(20, 300)
    assert attempt.count() == 0


def test_it_reads_filters_and_opens_without_its_script(page, path):
    policy = page.get_attribute("meta[http-equiv]", "content")
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy
    assert page.locator("a:not([href^='#']), [src]").count() == 0
    with page.context.browser.new_context(java_script_enabled=False, offline=True) as context:
        plain = context.new_page()
        plain.goto(path.as_uri())
        assert plain.inner_text("#result") == page.inner_text("#result")
        assert not plain.is_visible("#find")
        plain.get_by_label("Profiles differ").check()
        assert shown_tasks(plain) == ["differs"]
        plain.click("#mark-9")
        assert plain.locator("article:visible pre").first.inner_text() == MARKUP
        plain.click("article:visible a")
        assert plain.locator("article:visible").count() == 0


def test_it_fits_a_phone_and_prints_dark_on_light(page):
    background = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) == "rgb(17, 21, 26)"
    for width in 340, 700, 900:
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.set_viewport_size({"width": 340, "height": 700})
    page.click("#mark-9")
    assert page.eval_on_selector("#slot-9", "attempt => attempt.scrollWidth <= attempt.clientWidth")
    page.emulate_media(media="print")
    assert page.evaluate(background) == "rgb(255, 255, 255)"
    assert page.is_visible("#slot-9 pre >> nth=0") and not page.is_visible("#result")
