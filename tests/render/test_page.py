"""The step-through page, most of it in a real browser."""

import re
import shutil

import pytest

from trivium import steps
from trivium.render import page as page_module
from trivium.render.cells import plain


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a record's page offline, and fails the test on any script error or request."""
    context, trouble = browser.new_context(offline=True), []
    tab, path = context.new_page(), tmp_path / "page.html"
    tab.clock.install()
    tab.on("pageerror", lambda error: trouble.append(error))
    tab.on("console", lambda message: trouble.append(message))
    tab.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def open_page(record):
        path.write_text(record.to_html(), encoding="utf-8")
        tab.goto(path.as_uri())
        return tab

    yield open_page
    context.close()
    assert not trouble


def marked(tab):
    return tab.locator("tr[aria-current] td").first.inner_text()


def sentence(tab):
    return " ".join(tab.locator(".story p:visible").inner_text().split())


def test_buttons_and_keys_move_the_line_the_sentence_and_the_drawing(visit, records):
    tab = visit(records["perceptron"])
    assert (marked(tab), sentence(tab)) == ("0", "Start from w = (0, 0), b = 0.")
    assert tab.is_disabled("#previous")
    tab.click("#next")
    tab.keyboard.press("ArrowRight")
    assert marked(tab) == "2"
    assert "x3 has y = -1 and scores 7" in sentence(tab)
    assert tab.locator("svg text:visible", has_text="Update").text_content().startswith("Update 2, on x3")
    tab.keyboard.press("ArrowLeft")
    assert marked(tab) == "1"
    tab.click("#previous")
    assert marked(tab) == "0"
    tab.locator(".lines tbody tr").nth(7).click()
    assert "w = (1, 1), b = -3" in sentence(tab)
    assert tab.is_disabled("#next")


def test_play_runs_pauses_and_stops_at_the_end(visit, records):
    tab = visit(records["descent"])
    tab.clock.pause_at(tab.evaluate("Date.now()") / 1000 + 60)
    tab.click("#play")
    tab.clock.run_for(4000)
    assert (marked(tab), tab.inner_text("#play")) == ("2", "Pause")
    tab.click("#play")
    tab.clock.run_for(4000)
    assert marked(tab) == "2"
    tab.click("#play")
    tab.clock.run_for(60_000)
    assert (marked(tab), tab.inner_text("#play")) == ("4", "Play")


def test_building_leads_into_searching_and_all_fits_a_phone_and_a_projector(visit, records):
    tab = visit(records["kdtree"])
    assert tab.inner_text("h1:visible") == "Building the kd-tree"
    tab.keyboard.press("End")
    assert tab.inner_text("h1:visible") == "Searching the kd-tree"
    assert "nothing on its right can be nearer" in sentence(tab)
    for width, height in [(375, 667), (1024, 768), (1920, 1080)]:
        tab.set_viewport_size({"width": width, "height": height})
        tab.keyboard.press("End")
        assert tab.evaluate("document.documentElement.scrollWidth") == width
        controls = tab.locator("nav").bounding_box()
        assert controls["y"] + controls["height"] <= height
        for part in ("svg:visible", ".story:visible", "tr[aria-current]"):
            box = tab.locator(part).first.bounding_box()
            assert 0 < box["y"] < box["y"] + box["height"] <= controls["y"], (width, part)


def test_a_split_stays_from_its_step_on_and_is_drawn_once(visit, records):
    tab = visit(records["large tree"])
    drawing = tab.locator("svg").first
    assert drawing.locator("[data-since] use").count() == 17
    for key, n_points in [("Home", 1), ("End", 17), ("ArrowLeft", 16)]:
        tab.keyboard.press(key)
        assert drawing.locator("[data-since] use:visible").count() == n_points


def test_labels_stay_text(visit, marked_up_records, markup):
    tab = visit(marked_up_records[3])
    assert tab.locator("b").count() == 0
    assert plain(markup) in tab.inner_text(".lines")


def test_each_line_has_a_sentence_and_each_id_one_owner(records):
    for name in ("threshold", "three classes", "score", "vote", "mixed", "contours", "knn"):
        page = records[name].to_html("zh")
        for stage in page.split("<section")[1:]:
            lines = stage.split("<tbody>")[1].split("</tbody>")[0]
            assert lines.count("<tr>") == stage.count("<p data-frame") > 0, name
            assert '<g data-frame="0"' in stage, name
        ids = re.findall(r' id="([^"]+)"', page)
        assert len(ids) == len(set(ids)), name


def test_a_long_table_is_stepped_in_part_and_printed_whole(monkeypatch):
    monkeypatch.setattr(page_module, "MOST_STEPS", 3)
    page = steps.nand().to_html()
    assert "the first 3 of 36 lines" in page
    assert page.count("<p data-frame") == 3
    assert ">36</td>" in page.split("<article>")[1]
