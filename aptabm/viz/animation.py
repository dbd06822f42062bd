"""The picture of the network, played over time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from PIL import Image

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.files import replacing
from aptabm.results.timeline import Timeline
from aptabm.rules.events import HELD, SAFE
from aptabm.viz import palette, style
from aptabm.viz.graph import color_by_state, plot_graph, state_key
from aptabm.viz.layout import MOST_NAMES, lay_out
from aptabm.viz.view import Time, choose_view
from aptabm.viz.wording import axis_unit, one_line, run_words

_SIZE, _DPI = (7.2, 4.4), 100
_FRAMES_PER_SECOND, _MOST_SECONDS = 10, 60
_TRAIL = 0.04  # of the whole time, for which a hop stays in sight
_SUFFIXES = (".gif", ".png", ".webp")


def animate(
    timeline: Timeline, path: Path, start: Time | None, end: Time | None, seconds: float
) -> Path:
    """Write what `Result.animate` describes."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"An animation's name must end in {', '.join(_SUFFIXES)}, not {path}.")
    if not isinstance(seconds, int | float) or not 0.2 <= seconds <= _MOST_SECONDS:
        raise InputError(f"seconds must be from 0.2 to {_MOST_SECONDS}, not {seconds!r}.")
    view = choose_view(timeline, start=start, end=end, sort="listed", group=False)
    times = np.linspace(view.start, view.end, round(seconds * _FRAMES_PER_SECOND))
    first, *others = _frames(timeline, times)
    with replacing(path) as staging:
        timing: style.Look = {"duration": 1000 // _FRAMES_PER_SECOND, "loop": 0}
        first.save(staging / path.name, save_all=True, append_images=others, **timing)
    return path


def _frames(timeline: Timeline, times: Floats) -> Iterator[Image.Image]:
    scenario, layout = timeline.scenario, lay_out(timeline.scenario)
    figure = style.new_figure(_SIZE)
    figure.set_dpi(_DPI)
    canvas, ax = FigureCanvasAgg(figure), plot_graph(timeline, at=0, ax=figure.add_subplot())
    [discs] = (each for each in ax.collections if isinstance(each, PathCollection))
    width = 3.5 if len(layout.rows) <= MOST_NAMES else 0.5
    ax.add_collection(hops := LineCollection([], color=palette.HELD, lw=width, zorder=2))
    states = timeline.states_at(times, layout.rows)
    hop_times, hop_ends = layout.hops(timeline)
    keys: list[Any] = [state_key(state) for state in np.union1d(states, [SAFE, HELD])]
    keys += [Line2D([], [], color=palette.HELD, lw=3, label="Hop")] * bool(len(hop_times))
    style.add_title(ax, f"{one_line(scenario.name, 40)}: {run_words(timeline.replication)}", keys)
    clock = ax.text(1, 0, "", transform=ax.transAxes, ha="right", va="bottom", c=style.ink())
    unit, length = axis_unit(times[-1] - times[0], scenario.time_unit)
    trail = (times[-1] - times[0]) * max(_TRAIL, 1 / (len(times) - 1))
    colors = _colors(figure.get_facecolor())
    for time, now in zip(times, states.T, strict=True):
        color_by_state(discs, now)
        recent = (time - trail < hop_times) & (hop_times <= time)
        hops.set_segments(list(layout.position[np.unique(hop_ends[recent], axis=0)]))
        clock.set_text(f"{time / length:,.1f} {unit}: {np.count_nonzero(now == HELD):,} held")
        canvas.draw()
        figure.set_layout_engine("none")  # once is enough, and the picture must not shake
        frame = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        yield frame.quantize(palette=colors, dither=Image.Dither.NONE)


def _colors(background: Any) -> Image.Image:
    """With one palette for all frames, a file need hold only the pixels that change."""
    marks = (*palette.STATE_FILLS, *palette.STATE_RINGS, style.ink(), palette.MUTED, palette.RULE)
    tints = 255 * np.linspace(to_rgba_array(background), to_rgba_array(marks), 6)[..., :3]
    image = Image.new("P", (1, 1))
    image.putpalette(np.unique(tints.reshape(-1, 3).round().astype(np.uint8), axis=0).tobytes())
    return image
