"""The look that all pictures share, which gives way to the user's `rcParams` and changes none."""

import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC
from functools import cache
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import dates, font_manager, rcParams, rcParamsDefault
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter
from matplotlib.transforms import ScaledTranslation, offset_copy

from aptabm.arrays import Ints
from aptabm.scenario.quantities import DAY
from aptabm.scenario.resolved import Fleet
from aptabm.scenario.scenario import Scenario
from aptabm.viz.palette import GRID, HEAT, INK, MUTED, RULE
from aptabm.viz.wording import axis_unit, calendar_start, is_share, one_line, short_names

Size = tuple[float, float]  # inches
Look = dict[str, Any]  # keywords for an artist

HELD_COLORMAP = LinearSegmentedColormap.from_list("held", HEAT)
DPI = 150
_KEY: Look = {"loc": "lower left", "bbox_to_anchor": (0, 1), "frameon": False, "borderpad": 0}
_KEY |= {"borderaxespad": 0, "labelspacing": 0.25, "columnspacing": 1.2}
_KEY |= {"handlelength": 1.5, "handletextpad": 0.4}

# Tried in turn for the characters that Matplotlib's own font lacks.
_WIDER_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Arial Unicode MS",
    "WenQuanYi Zen Hei",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Nirmala UI",
    "Segoe UI Emoji",
)


@contextmanager
def _without_font_warnings() -> Iterator[None]:
    """A character that no font has is drawn as a box, so the warning adds nothing."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def setting(key: Any, ours: Any) -> Any:
    """The user's value of a Matplotlib setting if they changed it, and otherwise ours."""
    return ours if rcParams[key] == rcParamsDefault[key] else rcParams[key]


def ink() -> Any:
    return setting("text.color", INK)


def grid(ax: Axes, axis: Any = "y", which: Any = "major") -> None:
    ax.grid(axis=axis, which=which, color=setting("grid.color", GRID))


def points(share: float) -> float:
    """A size of text, as a share of the user's."""
    return share * rcParams["font.size"]


def new_figure(size: Size = (8, 4.5)) -> Figure:
    """A figure that pyplot does not know of, so it opens no window and needs no closing."""
    return Figure(figsize=size, layout=_padded_layout())


def axes_for(ax: Axes | None, size: Size = (8, 4.5)) -> Axes:
    """The user's axes, or those of a new figure, in the house style."""
    if ax is None:
        return dress(new_figure(size).add_subplot())
    figure = figure_of(ax)
    is_placed = (
        figure.subplotpars.left != rcParams["figure.subplot.left"] or not ax.get_subplotspec()
    )
    if figure.axes == [ax] and not figure.get_layout_engine() and not is_placed:
        figure.set_layout_engine("constrained")  # Matplotlib's fixed margins would cut the names
    return dress(ax)


def shown_axes(ax: Axes | None, size: Size = (8, 4.5)) -> Axes:
    """Like `axes_for`, but a new figure is one that `pyplot.show` and notebooks display."""
    if ax is None:
        from matplotlib import pyplot

        size = setting("figure.figsize", size)
        ax = pyplot.figure(figsize=size, layout=_padded_layout()).add_subplot()
    return axes_for(ax)


def _padded_layout() -> ConstrainedLayoutEngine:
    return ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.06)


def figure_of(ax: Axes) -> Figure:
    return ax.figure.figure  # the first may be a subfigure


def dress(ax: Axes) -> Axes:
    """Quieten the frame and ticks, so that the data stand out."""
    ax.spines[["top", "right"]].set_visible(False)
    rule = setting("axes.edgecolor", RULE)
    ax.spines[["left", "bottom"]].set_color(rule)
    ax.tick_params(color=rule, labelcolor=ink(), labelfontfamily=fonts())
    for name, axis in (("x", ax.xaxis), ("y", ax.yaxis)):
        axis.set_tick_params(labelsize=setting(f"{name}tick.labelsize", points(0.9)))
        axis.label.set(color=setting("axes.labelcolor", MUTED), fontfamily=fonts())
        axis.label.set(fontsize=setting("axes.labelsize", points(0.95)), wrap=name == "x")
    ax.set_axisbelow(True)
    return ax


@_without_font_warnings()
def add_title(ax: Axes, text: str, keys: list[Artist] | None = None) -> None:
    """A heading above the axes, and under it a key to the labelled artists, or to `keys`.

    Both break into as many lines as the width needs, so call this last.
    `text` may hold a user's words.
    """
    figure, room = figure_of(ax), inches(ax)[0]
    names = max(ax.bbox.x0 - (ax.yaxis.get_tightbbox() or ax.bbox).x0, 0) / figure.dpi
    # In a narrow picture they also use the room above the names at the left.
    shift, room = (names, room - 0.05) if is_narrow(ax) else (0, room - names)
    keys = ax.get_legend_handles_labels()[0] if keys is None else keys
    pad = _add_key(ax, keys, shift, room) if keys else 6.0
    look: Look = {"fontsize": setting("axes.titlesize", points(1 if is_narrow(ax) else 1.2))}
    look |= {"fontweight": setting("axes.titleweight", "bold"), "fontfamily": fonts()}
    title = ax.set_title("", loc="left", y=1, pad=pad, color=ink(), **look)
    title.set_transform(
        title.get_transform() + ScaledTranslation(-shift, 0, figure.dpi_scale_trans)
    )
    for letters in range(len(text := plain(text, 140)), 8, -3):
        title.set_text(textwrap.fill(text, letters))
        if title.get_window_extent().width <= room * figure.dpi:
            return
    title.set_text(text)


def _add_key(ax: Axes, keys: list[Artist], shift: float, room: float) -> float:
    """A legend above the axes, in as few rows as fit. Returns its height in points."""
    figure, size = figure_of(ax), setting("legend.fontsize", points(0.8 if is_narrow(ax) else 0.9))
    look: Look = _KEY | {"labelcolor": ink(), "prop": {"size": size, "family": fonts()}}
    look["bbox_transform"] = offset_copy(ax.transAxes, figure, -shift, 0.07)
    for rows in range(1, len(keys) + 1):
        box = ax.legend(handles=keys, ncols=-(-len(keys) // rows), **look).get_window_extent()
        if box.width <= room * figure.dpi:
            break
    return 11 + 72 * box.height / figure.dpi


def write(
    ax: Axes, text: str, xy: Any, offset: Size = (0, 0), scale: float = 0.8, **look: Any
) -> None:
    """Small text, `offset` points from `xy`. `look` is as for `Axes.annotate`."""
    look = {"color": ink(), "family": fonts(), "size": points(scale)} | look
    ax.annotate(text, xy, offset, textcoords="offset points", **look)


def metric_ticks(axis: Axis, metric: str, is_change: bool = False) -> None:
    """Label an axis as the findings speak: shares in percent, and their changes in points."""
    if is_share(metric):
        axis.set_major_formatter(PercentFormatter(1, symbol="" if is_change else "%"))
    else:  # in full, because Matplotlib's "1e6" would stand where the key does
        axis.set_major_formatter("{x:,.12g}")


def plain(text: object, width: int = 32) -> str:
    """A user's words as a label: one line of at most `width`, never read as mathematics."""
    return one_line(text, width).replace("$", r"\$")


def fonts() -> list[str]:
    return list(dict.fromkeys([*rcParams["font.family"], *_spare_fonts()]))


@cache
def _spare_fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _WIDER_FONTS if name in installed)]


def drawable(text: str) -> bool:
    """Whether the fonts have every character of the text."""
    return text.isascii() or set(map(ord, text)) <= _characters(*fonts())


@cache
def _characters(*families: str) -> frozenset[int]:
    paths = (font_manager.findfont(font_manager.FontProperties(family=[name])) for name in families)
    return frozenset(code for path in paths for code in font_manager.get_font(path).get_charmap())


def time_axis(ax: Axes, scenario: Scenario, start: float, end: float) -> None:
    """Label the x axis with dates, or in a fitting unit. Its data stay in time units."""
    name, length = axis_unit(end - start, scenario.time_unit)
    ax.set_xlim(start, end)
    if not (first := calendar_start(scenario)):
        ax.xaxis.set_major_locator(_RoundInUnit(length))
        ax.xaxis.set_major_formatter(lambda time, _: f"{time / length:,.12g}")
        ax.set_xlabel(f"Time ({name})")
        return
    zero, days = dates.date2num(first), scenario.time_unit / DAY
    there_and_back: Any = (lambda time: zero + time * days, lambda date: (date - zero) / days)
    below = ax.secondary_xaxis("bottom", there_and_back)
    ticks = dates.AutoDateLocator(UTC, minticks=2, maxticks=max(int(1.3 * inches(ax)[0]), 5))
    dress(below).xaxis.set_major_locator(ticks)  # type: ignore[arg-type]
    below.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks, UTC, show_offset=False))
    ax.set_xticks([])
    ax.set_xlabel(
        f"Date, from {dates.num2date(zero + start * days, UTC):%a %Y-%m-%d}", labelpad=points(2.2)
    )


class _RoundInUnit(MaxNLocator):
    """Ticks at round multiples of a unit that is `length` long."""

    def __init__(self, length: float) -> None:
        super().__init__(nbins="auto", steps=[1, 2, 5, 10])
        self._length = length

    def tick_values(self, vmin: float, vmax: float) -> list[float]:
        ticks = super().tick_values(vmin / self._length, vmax / self._length)
        return [tick * self._length for tick in ticks]


@_without_font_warnings()
def png_of(figure: Figure) -> bytes:
    figure.savefig(buffer := BytesIO(), format="png", dpi=DPI)
    return buffer.getvalue()


def device_labels(fleet: Fleet, rows: Ints, width: int = 26) -> list[str]:
    """The devices' names, or their ids where no installed font could show the name."""
    names = zip(fleet.name[rows], fleet.id[rows], strict=True)
    return labels([name if drawable(name) else device for name, device in names], width)


def labels(names: Iterable[object], width: int) -> list[str]:
    return [plain(name, width) for name in short_names(names, width)]


def inches(ax: Axes) -> Size:
    """The room that the axes have, with their labels."""
    spec = ax.get_subplotspec()
    if not spec or spec.get_topmost_subplotspec() != spec or not figure_of(ax).get_layout_engine():
        return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi
    grid: Any = spec.get_gridspec()
    across, down = grid.get_width_ratios(), grid.get_height_ratios()
    width, height = np.array(ax.figure.bbox.size) / ax.figure.dpi
    width *= sum(across[column] for column in spec.colspan) / sum(across)
    return width - 0.2, height * sum(down[row] for row in spec.rowspan) / sum(down) - 0.15


def is_narrow(ax: Axes) -> bool:
    return bool(inches(ax)[0] < 5.2)


def name_width(ax: Axes, most: int = 30) -> int:
    """How many letters a name may have, to leave two thirds of the width to the data."""
    return int(np.clip(38 * inches(ax)[0] / points(0.9), 8, most))


def share_keys(top: float) -> list[Artist]:
    """The key to the colours of the shares from 0 to `top`."""
    words = [f"{25 * top * step:g}%" for step in range(len(HEAT))]
    words[0], words[-1] = "Held 0", f"{words[-1]} of the time"
    return [Patch(color=color, label=label) for color, label in zip(HEAT, words, strict=True)]
