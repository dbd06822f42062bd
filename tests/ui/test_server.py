"""Every request here goes to the server that the test starts."""

import asyncio
import http.client
import re
import shutil
import socket
from contextlib import suppress
from pathlib import Path
from queue import Queue
from threading import Thread
from urllib.parse import urlsplit

import pytest
import yaml

import aptabm
from aptabm.ui import server

NAME = "<img src=x onerror=alert(1)> $$x$$"
SCENARIO = {
    "horizon": "2y",
    "replications": 4,
    "defaults": {"scan_interval": "1w", "attack_wait": "never", "attack_duration": "3d"},
    "devices": [{"id": "a", "attack_wait": 0}, "b", {"id": "c", "name": NAME}],
    "network": {"edges": [["a", "b"], ["b", "c"]], "hop_rate": 0.1},
}
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "YXB0YWJtIGxpdmUgdmlldw==",
}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    path = tmp_path_factory.mktemp("live") / "own.yaml"
    path.write_text(yaml.safe_dump(SCENARIO))
    aptabm.run(path)  # so that the browser does not wait for the compiler
    started, loop = Queue(), asyncio.new_event_loop()
    task = loop.create_task(server.serve(str(path), 0, started.put))

    def serve():
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(task)

    thread = Thread(target=serve, daemon=True)
    thread.start()
    yield started.get(timeout=120)
    loop.call_soon_threadsafe(task.cancel)
    thread.join()


def status(address, path, headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=60)
    connection.request("GET", path, headers=headers)
    code = connection.getresponse().status
    connection.close()
    return code


def test_it_listens_on_the_loopback_address_alone(monkeypatch):
    sockets, bind = [], server.bind_sockets
    monkeypatch.setattr(server, "bind_sockets", lambda *a: sockets.extend(bind(*a)) or sockets)
    bound = []

    def look(address):
        bound.extend(each.getsockname()[0] for each in sockets)
        raise InterruptedError

    with pytest.raises(InterruptedError):
        asyncio.run(server.serve("quickstart", 0, look))
    assert bound == ["127.0.0.1"]


@pytest.mark.parametrize("path", ["/", "/autoload.js", "/static/js/bokeh.min.js", "/ws"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "other.example:{port}", "Origin": "http://other.example:{port}"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_hosts_and_origins_are_refused(address, path, headers, monkeypatch):
    monkeypatch.setenv("BOKEH_ALLOW_WS_ORIGIN", "*")
    headers = {name: text.format(port=urlsplit(address).port) for name, text in headers.items()}
    assert status(address, path, headers | (UPGRADE if path == "/ws" else {})) == 403


def test_its_own_pages_are_served(address):
    assert status(address, "/", {"Host": f"localhost:{urlsplit(address).port}"}) == 200
    assert status(address, "/ws", UPGRADE | {"Origin": address.rstrip("/")}) == 101


def test_no_file_is_served_by_name(address, tmp_path):
    (own := tmp_path / "own.txt").write_text("private")
    for path in (own, f"/static/{own}", f"/static/{'../' * 20}{own}"):
        assert status(address, str(path), {}) in (403, 404)


def test_a_port_in_use_and_a_missing_scenario_are_explained(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        code, _, errors = command("ui", "--no-browser", "--port", port)
    assert (code, f"Cannot listen on port {port}" in errors) == (2, True)
    code, _, errors = command("ui", "missing.yaml", "--no-browser")
    assert (code, "no such file" in errors) == (2, True)


class Tab:
    def __init__(self, browser, address):
        self.page = page = browser.new_page(viewport={"width": 1100, "height": 700})
        self.problems = problems = []
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(address) or problems.append(r.url))
        page.add_init_script("window.model = name => Bokeh.documents[0].get_model_by_name(name)")
        page.goto(address)
        self.until("Bokeh.documents[0]?.is_idle")

    def until(self, condition):
        self.page.wait_for_function(condition, polling=100)

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def sees(self, words):
        shown = self.page.get_by_text(words)
        shown.wait_for()
        return shown.inner_text()

    def click_between(self, a, b):
        place = """([a, b]) => {
            const {el, frame} = Bokeh.index.find_one(model("network")), {x, y} = model("nodes").data
            const box = el.getBoundingClientRect()
            return [box.x + frame.x_scale.compute((x[a] + x[b]) / 2),
                    box.y + frame.y_scale.compute((y[a] + y[b]) / 2)]
        }"""
        self.page.wait_for_timeout(400)  # any sooner, and Bokeh takes two clicks for a double one
        self.page.mouse.click(*self.page.evaluate(place, [a, b]))

    def send(self, name, value):
        self.page.evaluate("([name, value]) => { model(name).value = value }", [name, value])


def test_playing_in_chromium(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        tab = Tab(browser, address)
        tab.press("Click to breach")
        tab.click_between(2, 2)
        tab.sees(f"Ordered a breach of {NAME}.")
        tab.until("model('nodes').data.state[2] == 2")
        tab.click_between(0, 1)
        tab.sees("Closed the link between a and b.")
        tab.until("model('closed').data_source.get_length() == 1")

        tab.press("Play")
        tab.until("model('bands').data_source.data.right[0] > 1")
        tab.press("Pause")
        tab.page.get_by_role("button", name="Play").wait_for()
        tab.page.locator(".noUi-target").first.click(position={"x": 1, "y": 4})
        tab.sees("Scan interval changed, from now on.")
        tab.sees("Now: 0%")  # scans now come sooner than an attack can finish
        moment = tab.sees("Replication 0, after")

        tab.send("detection", 7)
        tab.sees("Detection: 7 is off the slider.")
        tab.until("model('detection').value == 1")
        (named := tmp_path / "named.yaml").write_text(yaml.safe_dump(SCENARIO))
        tab.send("scenario", str(named))
        tab.sees("is not one of the scenarios on offer")

        tab.page.reload()
        assert tab.sees("Replication 0, after") == moment
        second = Tab(browser, address)
        assert second.page.evaluate("model('scan_interval').value") == -3
        second.press("Save scenario")
        saved = aptabm.load(Path(tab.sees("Saved ").removeprefix("Saved ")))
        assert saved.fleet.scan_interval.mean.tolist() == [7 / 8] * 3

        second.page.close()
        tab.page.get_by_role("combobox").select_option("flipit")
        tab.sees("after 0.0 of 60 days")
        tab.press("Step")
        tab.sees(re.compile(r"after 0\.[1-9] of 60 days"))
        assert tab.problems + second.problems == []
