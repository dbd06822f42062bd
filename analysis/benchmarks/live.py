"""The live view."""

import tempfile
from collections.abc import Iterator

from bokeh.document import Document
from bokeh.protocol import Protocol

import aptabm
from analysis.benchmarks.measure import Row, timed
from aptabm.ui.page import Page
from aptabm.ui.session import Session
from aptabm.viz.style import png_of

FRAMES = 300


def rows() -> Iterator[Row]:
    scenario = aptabm.Scenario(
        horizon="180d",
        replications=1,
        devices=1000,
        defaults={"scan_interval": "1w", "attack_duration": {"exponential": {"mean": "100d"}}},
        network={"generator": "watts_strogatz", "k": 4, "p": 0.03, "hop_rate": 0.12},
    )
    with tempfile.TemporaryDirectory() as folder:
        session = Session(str(scenario.save(folder)))
    session.estimations[0].join()
    page = Page(session, document := Document())
    document.on_change(lambda change: Protocol().create("PATCH-DOC", [change]).content_json)

    def play() -> None:
        session.restart()
        for _ in range(FRAMES):
            session.step()
            page.frame()

    frame, result = timed(play)[0] / FRAMES, aptabm.run(scenario)
    drawing, _ = timed(lambda: png_of(result.plot_timeline().figure))
    peer = f"its saved timeline {1000 * drawing:.0f} ms"
    yield Row("A frame for 1,000 devices", f"{1000 * frame:.1f} ms", peer, drawing / frame)
