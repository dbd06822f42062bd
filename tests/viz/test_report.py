import shutil

import numpy as np
import pandas as pd
import pytest

from aptabm.results.metrics import METRICS
from aptabm.results.statistics import Estimate
from aptabm.viz import findings, style
from aptabm.viz.report import report_page
from tests.results.timelines import AWKWARD_NAMES, binned, daily, scenario_of, story

MODEL = "name => Bokeh.documents.map(d => d.get_model_by_name(name)).find(Boolean)"


def report_of(timeline):
    scenario, estimates = timeline.scenario, dict.fromkeys(METRICS, Estimate(*[None] * 5))
    estimates["data_at_risk"] = Estimate(0.425, 0.01, 0.4, 0.45, 0.43)
    shares = timeline.exposure(0, scenario.horizon)
    words = (
        findings.finding(scenario, estimates),
        *findings.details(scenario, estimates, shares, 20),
    )
    tables = {
        "Metrics": pd.DataFrame([estimates["data_at_risk"]], ["data_at_risk"]),
        "Devices": findings.exposed_table(scenario, {"time_compromised": shares}),
    }
    return report_page(scenario.name, words, tables, {}, ["Scans <never> miss."], timeline)


class Reader:
    """A reader of one report, who notes the page's errors, warnings and requests."""

    def __init__(self, browser, path):
        self.page = page = browser.new_page(viewport={"width": 1200, "height": 1800}, offline=True)
        self.problems = []
        page.set_default_timeout(20_000)
        page.on("console", lambda line: line.type != "log" and self.problems.append(line.text))
        page.on("pageerror", lambda error: self.problems.append(error))
        page.on("dialog", lambda dialog: (self.problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url != path.as_uri() and self.problems.append(r.url))
        page.goto(path.as_uri())
        page.evaluate(f"() => {{ window.model = {MODEL} }}")
        self.until("Bokeh.documents.length == 2 && Bokeh.documents.every(d => d.is_idle)")
        self.until("document.getElementById('moment').textContent")

    def until(self, condition):
        self.page.wait_for_function(condition)

    def pixel(self, plot, x, y):
        return self.page.evaluate(
            """([name, x, y]) => {
                const {el, frame} = Bokeh.index.find_one(model(name))
                const box = el.getBoundingClientRect()
                return [box.x + frame.x_scale.compute(x), box.y + frame.y_scale.compute(y)]
            }""",
            [plot, x, y],
        )

    def hover(self, plot, x, y, words):
        self.page.mouse.move(*self.pixel(plot, x, y), steps=3)
        tooltip = self.page.locator(".bk-tooltip-content", has_text=words)
        tooltip.wait_for()
        return tooltip.inner_text()

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=4)
        self.page.mouse.up()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def read(browser, tmp_path):
    readers = []

    def open_report(html):
        (tmp_path / "report.html").write_text(html, encoding="utf-8")
        readers.append(Reader(browser, tmp_path / "report.html"))
        return readers[-1]

    yield open_report
    for reader in readers:
        reader.page.close()
        assert reader.problems == []


def test_hover_and_the_slider_work_and_names_stay_text(read):
    script = [{"at": 8, "do": "scan"}]
    reader = read(report_of(story(AWKWARD_NAMES, name="</title><i>x</i>", script=script)))
    page = reader.page
    assert page.inner_text("h1") == "</title><i>x</i>"
    assert "held 42.5% of the data" in page.inner_text(".finding")
    assert set(AWKWARD_NAMES) <= set(page.locator("td").all_text_contents())
    assert page.inner_text("li") == "Scans <never> miss."

    reader.until("model('bands').get_length() > 0")
    tooltip = reader.hover("timeline", 4, 0, "Attacker holds")
    assert AWKWARD_NAMES[0] in tooltip and "2 to 5 days" in tooltip
    for lane in (1, 5, 6):
        assert AWKWARD_NAMES[lane] in reader.hover("timeline", 1, -lane, AWKWARD_NAMES[lane])

    reader.until("model('nodes').data.what[0] == 'Attacker holds'")
    assert page.evaluate("model('taken').get_length()") == 1
    handle = page.locator(".noUi-handle, .bk-handle").first.bounding_box()
    reader.drag((handle["x"] + 5, handle["y"] + 5), (1, handle["y"] + 5))
    reader.until("model('nodes').data.what.every(state => state == 'Defender holds')")
    assert page.evaluate("model('taken').get_length()") == 0
    x, y = page.evaluate("[model('nodes').data.x[0], model('nodes').data.y[0]]")
    assert AWKWARD_NAMES[0] in reader.hover("network", x, y, "30.0%")


def test_a_year_of_300_devices_is_a_small_heat_map_that_zooms_into_lanes(read):
    html = report_of(daily(300, 365))
    assert len(html.encode()) < 10e6
    reader = read(html)
    assert "50%" in reader.hover("timeline", 100, -150, "device-150")
    reader.drag(reader.pixel("timeline", 100, -140), reader.pixel("timeline", 120, -160))
    reader.until("!model('heat').visible")
    assert "109.5 to 110 days" in reader.hover("timeline", 109.75, -150, "Attacker holds")


def test_ten_times_the_devices_give_no_larger_a_report():
    held = np.random.default_rng(0).random((3000, 365))
    html = report_of(binned(scenario_of(3000, 365), held, 1))
    assert len(html.encode()) < 4e6
    assert "Showing 1,200 of 3,000 devices" in html


def test_a_study_report_escapes_its_words_and_shortens_long_tables():
    table = pd.DataFrame({"<a>": ["<b>"] * 250, "share": 1 / 3, "agrees": True, "gap": np.nan})
    png = style.png_of(style.new_figure((1, 1)))
    html = report_page("<c>", ["<d>"], {"<e>": table}, {'"<f>': png}, ["<g>"])
    assert all(f"<{tag}>" not in html and f"&lt;{tag}&gt;" in html for tag in "abcdefg")
    assert all(f">{cell}</td>" in html for cell in ("0.3333", "yes", "–"))
    assert "The first 200 of 250 rows" in html
    assert "data:image/png;base64,iVBOR" in html and "<script" not in html
