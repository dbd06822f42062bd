import shutil
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aptabm
from aptabm.results.rounds import RoundHistory
from aptabm.rules.events import HELD, ROUND
from aptabm.viz import style
from aptabm.viz.report import report_page
from aptabm.viz.view import ShownRun
from aptabm.viz.wording import in_file, short_names
from tests.results.timelines import (
    AWKWARD_NAMES,
    binned,
    daily,
    queued,
    scenario_of,
    story,
    timeline_of,
)

MODEL = "name => Bokeh.documents.map(d => d.get_model_by_name(name)).find(Boolean)"
STORED = Path(__file__).parents[1] / "studies" / "format-1"
# What reaches past the page's edge, or past that of a box that would scroll or clip it.
CUT = """() => [...document.querySelectorAll("main, main *")].filter((each) =>
    each.checkVisibility() && each.tagName != "INPUT" && (
        each.getBoundingClientRect().right > innerWidth + 1 ||
        each.matches(".rows, figure") && each.scrollWidth > each.clientWidth + 1
    )).map((each) => each.outerHTML.slice(0, 80))"""


def report_of(timeline):
    means = np.full(len(timeline.held), 0.125)
    tables = {"Devices": pd.DataFrame({"name": timeline.scenario.fleet.name[:20]})}
    words = ["A finding."], tables, {}, ["Scans <never> miss."]
    return report_page(timeline.scenario.name, *words, ShownRun(timeline, means))


class Reader:
    """A reader of reports, who notes the pages' errors, warnings and requests."""

    def __init__(self, browser, has_touch):
        self.page = page = browser.new_page(offline=True, has_touch=has_touch)
        self.problems, self.url = [], None
        page.set_default_timeout(20_000)
        page.on("console", lambda line: line.type != "log" and self.problems.append(line.text))
        page.on("pageerror", lambda error: self.problems.append(error))
        page.on("dialog", lambda dialog: (self.problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url != self.url and self.problems.append(r.url))
        page.add_init_script(f"window.model = {MODEL}")

    def open(self, path, width):
        self.problems, self.url = [], path.as_uri()
        self.page.goto("about:blank")
        self.page.emulate_media(media="null")
        self.page.set_viewport_size({"width": width, "height": 1200})
        self.page.mouse.move(0, 0)
        self.page.goto(self.url)
        if self.page.locator("#timeline").count():
            self.until("Bokeh.documents.length == 2 && Bokeh.documents.every(d => d.is_idle)")
            self.until("document.getElementById('moment').textContent")
        return self

    def rows(self, where="main"):
        cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        return self.page.locator(f"{where} tbody tr:not([hidden])").evaluate_all(cells)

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
        self.page.locator(
            "#network" if plot == "network" else "#timeline"
        ).scroll_into_view_if_needed()
        self.page.mouse.move(*self.pixel(plot, x, y), steps=2)
        tooltip = self.page.locator(".bk-tooltip-content", has_text=words)
        tooltip.wait_for()
        return tooltip.inner_text()

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=4)
        self.page.mouse.up()


@pytest.fixture(scope="module")
def reader_with():
    """A tab with touch and one without. They are kept, because a new one takes seconds."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield cache(partial(Reader, browser))


@pytest.fixture
def read(reader_with, tmp_path):
    readers = []

    def open_report(html, width=1200):
        (tmp_path / "report.html").write_text(html, encoding="utf-8")
        readers.append(reader_with(has_touch=width < 600).open(tmp_path / "report.html", width))
        return readers[-1]

    yield open_report
    assert [problem for reader in readers for problem in reader.problems] == []


def test_hover_and_the_slider_work_and_names_stay_text(read):
    script = [{"at": 8, "set": {"scan_interval": "12h"}}]
    assets = [{"id": "books", "devices": AWKWARD_NAMES[:2], "needs": 2}]
    reader = read(
        report_of(story(AWKWARD_NAMES, name="</title><i>x</i>", script=script, assets=assets))
    )
    page = reader.page
    assert page.inner_text("h1") == "</title><i>x</i>"
    assert set(AWKWARD_NAMES) <= set(page.locator("td").all_text_contents())
    assert page.inner_text("li") == "Scans <never> miss."

    reader.until("model('bands').get_length() > 0")
    tooltip = reader.hover("timeline", 4, 0, "Attacker holds")
    assert AWKWARD_NAMES[0] in tooltip and "2 to 5 days" in tooltip
    for lane in (5, 6):
        assert AWKWARD_NAMES[lane] in reader.hover("timeline", 1, -lane, AWKWARD_NAMES[lane])

    assert f"hop from {AWKWARD_NAMES[0]}" in reader.hover("timeline", 6, -1, "3 to 10 days")
    assert "day 8" in reader.hover("timeline", 8, -3, "scan interval 12 hours")

    assert reader.hover("assets", 4, 0, "Held from").split()[2::3] == ["3", "5"]

    assert page.evaluate("model('nodes').data.what[1]").endswith(f"hop from {AWKWARD_NAMES[0]}")
    page.locator("#network").scroll_into_view_if_needed()
    reader.until("model('nodes').data.what[0] == 'Attacker holds'")
    assert page.evaluate("model('taken').get_length()") == 1
    handle = page.locator(".noUi-handle, .bk-handle").first.bounding_box()
    reader.drag((handle["x"] + 5, handle["y"] + 5), (1, handle["y"] + 5))
    reader.until("model('nodes').data.what.every(state => state == 'Defender holds')")
    assert page.evaluate("model('taken').get_length()") == 0
    x, y = page.evaluate("[model('nodes').data.x[0], model('nodes').data.y[0]]")
    tooltip = reader.hover("network", x, y, "30.0% of this replication")
    assert AWKWARD_NAMES[0] in tooltip and "12.5% on average" in tooltip


def test_tooltips_agree_with_intervals_csv_under_missed_scans(read, tmp_path):
    defaults = {"attack_duration": {"exponential": {"mean": 1}}, "detection": 0.3}
    scenario = aptabm.Scenario(devices=2, horizon=20, replications=1, defaults=defaults)
    folder = aptabm.run(scenario).save(tmp_path / "results")
    events, intervals = (pd.read_csv(folder / f"{name}.csv") for name in ("events", "intervals"))
    assert len(events.query("event == 'scan' and state == 'held'")) > 3
    reader = read((folder / "report.html").read_text(encoding="utf-8"))

    def ends(words):
        return [float(words.split()[place]) for place in (0, 2)]

    bands = reader.page.evaluate("model('bands').data")
    assert bands["device"] == intervals["device"].tolist()
    assert [what.split()[0].lower() for what in bands["what"]] == intervals["holder"].tolist()
    expected = intervals[["start", "end"]].to_numpy()
    assert np.array([*map(ends, bands["when"])]) == pytest.approx(expected, abs=6e-4)
    held = intervals.query("holder == 'attacker' and device == 'device-1'")
    row = (held["end"] - held["start"]).idxmax()
    reader.hover("timeline", expected[row] @ (0.9, 0.1), 0, bands["when"][row])


def test_a_device_among_3000_is_found_and_the_strip_follows_the_lanes(read):
    reader = read(report_of(daily(3000, 4)))
    page = reader.page
    reader.hover("timeline", 1.9, -1500, "its neighbours")
    page.fill("#find", "VICE-150")
    assert "11 devices match" in page.inner_text("#matches")
    page.fill("#find", "device-1500")
    assert reader.rows("#device")[1] == [
        "0.5",
        "1",
        "12 hours",
        "Attacker holds",
        "Taken by a breach",
    ]
    reader.until("!model('heat').visible")
    assert not page.locator(".bk-tooltip-content", has_text="its neighbours").is_visible()
    assert "1.5 to 2 days (12 hours)" in reader.hover("timeline", 1.75, -1500, "device-1500")
    strip = page.evaluate("model('held').data")
    at = np.searchsorted(strip["x"], [0.49, 0.5001, 0.51]) - 1
    assert np.array(strip["y"])[at] == pytest.approx([0, 6 / 11, 1])


def test_a_long_run_is_told_in_days_and_hours(read):
    html = report_of(daily(2, 1825))
    reader = read(html)
    reader.page.evaluate("model('timeline').x_range.setv({start: 1467, end: 1470})")
    reader.hover("timeline", 1467.75, 0, "1,467.5 to 1,468 days (12 hours)")


def test_a_tie_is_called_one(read):
    blotto = {"round": 5, "defender": {"cpus": 100}, "attacker": {"cpus": 100}}
    scenario = aptabm.Scenario(devices=2, horizon=10, blotto=blotto)
    splits = np.array([[99, 1], [50, 50]]), np.array([[100, 0], [50, 50]])
    rounds = RoundHistory(scenario.fleet.id, 5.0, None, *splits, None)
    timeline = replace(timeline_of(scenario, [(0, 0, -1, ROUND, HELD)]), rounds=rounds)
    reader = read(report_of(timeline))
    assert "Attacker holds" in reader.hover("timeline", 2, 0, "Round 0: the defender has 99 CPUs")
    assert "Round 1" in reader.hover("timeline", 7, 0, "A tie, which a coin gave to the attacker")


def test_operations_show_with_their_dates(read):
    reader = read(report_of(queued()))
    tooltip = reader.hover("timeline", 1.5, -1.25, "Waiting for a scanner")
    assert "1 to 2 days (24 hours), Tue 2027-01-05 00:00 to Wed 2027-01-06 00:00" in tooltip
    what = reader.page.evaluate("model('streaks').data.what")
    assert set(what) == {"Waiting for a scanner", "Being scanned", "Waiting for a responder"}


def test_a_table_searches_and_sorts_rows_that_it_does_not_show(read):
    every = ["never", "36 hours", "2 days", *["1,000 days"] * 597]
    table = pd.DataFrame({"id": [f"node-{n}" for n in range(600)], "every": every[::-1]})
    reader = read(report_page("", ["."], {"Plan": in_file(table, "schedule.csv")}, {}, []))
    assert "500 of 600 rows; schedule.csv has them all" in reader.page.inner_text(".table")
    reader.page.click("th >> text=planned interval")
    assert [row[1] for row in reader.rows()[:3]] == ["36 hours", "2 days", "1,000 days"]
    reader.page.fill("input", "NEVER")
    assert reader.rows() == [["node-599", "never"]]


@pytest.mark.parametrize("kind", sorted(each.name for each in STORED.iterdir() if each.is_dir()))
def test_every_kind_of_report_scrolls_on_a_phone_and_prints_whole(read, kind):
    reader = read(aptabm.load_result(STORED / kind).drawings()["report.html"].decode(), 390)
    page = reader.page
    assert page.evaluate(CUT) == []
    if kind == "run":
        page.set_viewport_size({"width": 390, "height": 700})
        page.locator("#timeline").scroll_into_view_if_needed()
        (x, y), before = reader.pixel("timeline", 1, 0), page.evaluate("scrollY")
        window = "[model('timeline').x_range.start, model('timeline').x_range.end]"
        shown, touch = page.evaluate(window), page.context.new_cdp_session(page)
        for phase, rise in (("Start", 0), ("Move", 40), ("Move", 120), ("End", None)):
            points = [] if rise is None else [{"x": x + rise / 4, "y": y - rise}]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{phase}", "touchPoints": points})
        reader.until(f"scrollY > {before + 50}")
        assert page.evaluate(window) == shown
        page.pdf(format="A4")
    page.set_viewport_size({"width": 688, "height": 1000})  # A4, less the margins
    page.emulate_media(media="print")
    assert page.evaluate(CUT) == []
    assert page.locator(".printed canvas:visible").count() == 2 * (kind == "run")


def test_a_wide_table_is_cut_neither_on_a_phone_nor_on_paper(read):
    table = pd.DataFrame({"id": "x" * 60, **{f"types.store.key_{n}": [0.1234] for n in range(8)}})
    page = read(report_page("", ["."], {"Wide": table}, {}, []), 390).page
    assert page.evaluate(CUT) == []
    page.set_viewport_size({"width": 688, "height": 1000})
    page.emulate_media(media="print")
    assert page.evaluate(CUT) == []


def test_a_binned_fleet_gives_a_small_report_that_still_finds_a_device(read):
    held = np.random.default_rng(0).random((3000, 365))
    html = report_of(binned(scenario_of(3000, 365), held, 1))
    assert len(html.encode()) < 4e6
    assert "Showing 1,200 of 3,000 devices" in html
    page = read(html).page
    page.fill("#find", "device-2999")
    assert f"device-2999 for {held[2998].mean():.1%}" in page.inner_text("#device")


def test_a_study_report_escapes_its_words_and_names_the_file_of_a_long_table():
    table = pd.DataFrame({"<a>": ["<b>"] * 6000, "share": 1 / 3, "agrees": True, "gap": np.nan})
    png = style.png_of(style.new_figure((1, 1)))
    html = report_page("<c>", ["<d>"], {"<e>": in_file(table, "all.csv")}, {'"<f>': png}, ["<g>"])
    assert all(f"<{tag}>" not in html and f"&lt;{tag}&gt;" in html for tag in "abcdefg")
    assert all(f">{cell}</td>" in html for cell in ("0.3333", "yes", "–"))
    assert "500 of 6,000 rows; all.csv has them all" in html
    assert "data:image/png;base64,iVBOR" in html and "Bokeh.embed" not in html


@pytest.mark.parametrize("width", [14, 30])
def test_names_that_differ_only_in_the_middle_look_different(width):
    names = [
        f"datacenter-{site}-storage-rack-{n:04}-of-the-primary-pool"
        for site in ("west", "east")
        for n in range(300)
    ]
    short = short_names(names, width)
    assert len(set(short)) == len(names) and max(map(len, short)) <= width


def test_a_blotto_report_has_budgets_strategies_and_rounds_won():
    sides = {
        "defender": {"cpus": 6, "strategy": "proportional"},
        "attacker": {"cpus": 4, "strategy": "proportional"},
    }
    scenario = aptabm.Scenario(devices=2, horizon=3, replications=1, blotto=sides)
    html = aptabm.run(scenario, engine="simpy").drawings()["report.html"].decode()
    assert "The defender has 6 CPUs and plays <code>proportional</code>" in html
    assert "the defender won more data in 3, the attacker in 0" in html
    assert "Its CPUs, round by round" in html


def test_a_plans_report_lists_every_device_and_says_where_its_figures_come_from():
    plan = aptabm.plan(aptabm.Scenario(devices=300, defaults={"attack_duration": 0.5}), "700/week")
    html = plan.drawings()["report.html"].decode()
    assert all(f"<td>device-{number}</td>" in html for number in range(1, 301))
    assert "The simulated figures check them" in html and "Before and after" in html


def test_the_picture_of_a_validation_says_which_of_the_checks_it_shows():
    validation = aptabm.load_result(STORED / "validate")
    title = validation.plot(style.axes_for(None)).get_title("left")
    assert title.startswith(f"All {len(validation.checks)} checks agree") and "are drawn" in title
