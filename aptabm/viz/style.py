"""The look that all pictures share. Nothing here needs a display or changes `rcParams`."""

from __future__ import annotations

import warnings
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator

from aptabm.arrays import Ints
from aptabm.scenario.parts import Fleet
from aptabm.viz.palette import HEAT, INK, MUTED, RULE
from aptabm.viz.wording import axis_unit, one_line

Size = tuple[float, float]  # inches
Look = dict[str, Any]  # keywords for an artist

HELD_COLORMAP = LinearSegmentedColormap.from_list("held", HEAT)
DPI = 150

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


def new_figure(size: Size = (8, 4.5)) -> Figure:
    """A figure that pyplot does not know of, so it opens no window and needs no closing."""
    return Figure(figsize=size, layout=_padded_layout(), facecolor="white")


def axes_for(ax: Axes | None, size: Size = (8, 4.5)) -> Axes:
    """The user's axes, or those of a new figure, in the house style."""
    return dress(new_figure(size).add_subplot() if ax is None else ax)


def shown_axes(ax: Axes | None, size: Size = (8, 4.5)) -> Axes:
    """Like `axes_for`, but a new figure is one that `pyplot.show` and notebooks display."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size, layout=_padded_layout(), facecolor="white").add_subplot()
    return dress(ax)


def _padded_layout() -> ConstrainedLayoutEngine:
    return ConstrainedLayoutEngine(w_pad=0.12, h_pad=0.1)


def figure_of(ax: Axes) -> Figure:
    return ax.figure.figure  # the first may be a subfigure


def dress(ax: Axes) -> Axes:
    """Quieten the frame and ticks, so that the data stand out."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(RULE)
    ax.tick_params(color=RULE, labelcolor=INK, labelsize=9, length=3, labelfontfamily=fonts())
    for label in (ax.xaxis.label, ax.yaxis.label):
        label.set(color=MUTED, fontsize=9.5, fontfamily=fonts())
    ax.set_axisbelow(True)
    return ax


def add_title(ax: Axes, text: str, **options: Any) -> None:
    """A heading above the axes. `text` may hold a user's words."""
    style: Look = {"color": INK, "fontsize": 12, "fontweight": "bold", "fontfamily": fonts()}
    ax.set_title(plain(text, 90), loc="left", **style | options)


def add_legend(ax: Axes, *handles_and_labels: Any, **options: Any) -> None:
    """A frameless legend; the arguments are those of `Axes.legend`."""
    style: Look = {"frameon": False, "labelcolor": INK, "prop": {"size": 9, "family": fonts()}}
    ax.legend(*handles_and_labels, **style | options)


def plain(text: object, width: int = 32) -> str:
    """A user's words as a label: one line of at most `width`, never read as mathematics."""
    return one_line(text, width).replace("$", r"\$")


@cache
def fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _WIDER_FONTS if name in installed)]


def drawable(text: str) -> bool:
    """Whether the installed fonts have every character of the text."""
    return text.isascii() or all(ord(character) in _characters() for character in text)


@cache
def _characters() -> frozenset[int]:
    paths = (font_manager.findfont(font_manager.FontProperties(family=name)) for name in fonts())
    return frozenset(code for path in paths for code in font_manager.get_font(path).get_charmap())


def time_axis(ax: Axes, time_unit: float, start: float, end: float) -> None:
    """Label the x axis in hours, days or the like. Its data stay in the scenario's time units.

    `time_unit` is in seconds.
    """
    name, length = axis_unit(end - start, time_unit)
    ax.set_xlim(start, end)
    ax.xaxis.set_major_locator(_RoundInUnit(length))
    ax.xaxis.set_major_formatter(lambda time, _: f"{time / length:,.12g}")
    ax.set_xlabel(f"Time ({name})")


class _RoundInUnit(MaxNLocator):
    """Ticks at round multiples of a unit that is `length` long."""

    def __init__(self, length: float) -> None:
        super().__init__(nbins="auto", steps=[1, 2, 5, 10])
        self._length = length

    def tick_values(self, vmin: float, vmax: float) -> list[float]:
        ticks = super().tick_values(vmin / self._length, vmax / self._length)
        return [tick * self._length for tick in ticks]


def save_figure(figure: Figure, target: Path | IO[bytes], format: str = "png") -> None:
    with warnings.catch_warnings():
        # A character that no font has shows as a box, which says as much as the warning.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(target, format=format, dpi=DPI)


def png_of(figure: Figure) -> bytes:
    buffer = BytesIO()
    save_figure(figure, buffer)
    return buffer.getvalue()


def device_labels(fleet: Fleet, rows: Ints, width: int = 26) -> list[str]:
    """The devices' names, or their ids where no installed font could show the name."""
    names = zip(fleet.name[rows], fleet.id[rows], strict=True)
    return [plain(name if drawable(name) else device, width) for name, device in names]


def inches(ax: Axes) -> Size:
    """Roughly how large the axes will be drawn."""
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def add_share_scale(bar: Axes, colored: ScalarMappable, label: str) -> None:
    """Fill the slim axes `bar` with the key to the colours of shares."""
    top = colored.get_clim()[1]
    scale = bar.figure.colorbar(colored, cax=bar, orientation="horizontal")
    scale.set_ticks([0, top / 2, top], labels=["0", f"{50 * top:g}%", f"{100 * top:g}%"])
    bar.spines[:].set_visible(False)
    bar.tick_params(length=0, pad=2, labelsize=8, labelcolor=MUTED)
    bar.text(-0.03, 0.45, label, transform=bar.transAxes, ha="right", va="center", size=9, c=INK)
