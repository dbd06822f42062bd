"""Pictures of Blotto rounds: protection over time, who put CPUs where, and mixed strategies."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from aptabm.arrays import Floats, Ints
from aptabm.errors import InputError
from aptabm.results.rounds import RoundHistory
from aptabm.scenario.resolved import Fleet
from aptabm.viz import palette, style
from aptabm.viz.wording import number_words

_SIDES = (("Defender", palette.DEFENDER), ("Attacker", palette.ATTACKER))
_NO_CPUS = "#f7f8fa"
ALLOCATIONS_SIZE = 8, 6.5
_MOST_POINTS, _MOST_LANES = 500, 8


def plot_protection(rounds: RoundHistory, ax: Axes | None = None) -> Axes:
    """Draw R by round, averaged over the replications, with the game's value if it is known."""
    if rounds.protection is None:
        raise InputError("Only a contest has a protection level. A race reports `data_at_risk`.")
    ax = style.axes_for(ax)
    numbers = _binned(np.arange(len(rounds.protection)), _MOST_POINTS)
    means, marker = _binned(rounds.protection, _MOST_POINTS), "o" if len(numbers) <= 20 else ""
    ax.plot(numbers, means, c=palette.DEFENDER, lw=1.3, marker=marker, ms=3, label="Simulated mean")
    if (value := rounds.value) is not None:
        ax.axhline(value, color=style.ink(), ls="--", lw=1, label=f"Game's value, {value:z.4f}")
    _count_rounds(ax)
    ax.set_ylabel("Protection level R")
    ax.margins(x=0.01, y=0.1)
    ax.ticklabel_format(axis="y", useOffset=False)
    style.grid(ax)
    style.add_title(ax, "Protection, round by round")
    return ax


def plot_allocations(rounds: RoundHistory, ax: Axes | None = None) -> Axes:
    """Draw the first replication's CPUs by round and device, the defender's above the attacker's.

    A third panel shows who had more. Where rounds or devices outnumber the pixels, neighbours are
    averaged.
    """
    ax = style.axes_for(ax, ALLOCATIONS_SIZE)
    played, devices = rounds.defender.shape
    width, room = style.inches(ax)
    height, tops = 3.3 * devices, 1.15 * devices * np.arange(3)
    labelled = np.arange(0, devices, -(-devices // max(int(1.8 * (room - 1.2)), 1)))
    lead = np.sign(rounds.defender - rounds.attacker)
    panels = [
        ("Defender's\nCPUs", [_NO_CPUS, palette.DEFENDER], rounds.defender),
        ("Attacker's\nCPUs", [_NO_CPUS, palette.ATTACKER], rounds.attacker),
        ("", [palette.HELD, palette.INK, palette.SAFE], lead),
    ]
    for (name, colors, splits), top in zip(panels, tops, strict=True):
        cells = _binned(_binned(splits, _MOST_POINTS).T, _MOST_POINTS // 2)
        low, high = (-1, 1) if splits is lead else (np.floor(cells.min()), np.ceil(cells.max()))
        shades = LinearSegmentedColormap.from_list("", colors, int(np.clip(high - low + 1, 2, 256)))
        extent = -0.5, played - 0.5, top + devices, top
        image = ax.imshow(cells, shades, aspect="auto", interpolation="nearest", extent=extent)
        image.set_clim(low - 0.5, high + 0.5)
        bar = ax.inset_axes((1.02, 1 - (top + devices) / height, 0.02, devices / height))
        ticks = MaxNLocator("auto", integer=True, min_n_ticks=1)
        scale = ax.figure.colorbar(image, cax=bar, ticks=ticks, label=name)
        if splits is lead:
            scale.set_ticks([-1, 0, 1], labels=["Attacker", "Tie", "Defender"])
        elif played <= 2.5 * (width - 2) and len(labelled) == devices:
            for (device, number), cpus in np.ndenumerate(splits.T):
                color = "white" if cpus - low >= 0.7 * (high - low) else palette.INK
                middle = number, top + device + 0.5
                style.write(ax, f"{cpus:,}", middle, color=color, ha="center", va="center")
        style.dress(bar).spines[:].set_visible(False)
        bar.yaxis.label.set(size=style.points(0.7 if room < 4 else 0.95))
    labels = style.labels(rounds.devices[labelled], style.name_width(ax, 24))
    ax.set_yticks(np.add.outer(tops, labelled + 0.5).ravel(), labels * 3)
    ax.set_ylim(height, 0)
    ax.spines["left"].set_visible(False)
    _count_rounds(ax)
    style.add_title(ax, "Where the CPUs went in the first replication, and who had more")
    return ax


def plot_marginals(
    fleet: Fleet, defender: Floats, attacker: Floats, ax: Axes | None = None
) -> Axes:
    """Draw each side's chance of placing at least so many CPUs, a lane for each device.

    Devices that are played alike share a lane. Of many, a few span the range of data.
    """
    ax = style.axes_for(ax, marginals_size(fleet))
    most = int(np.clip(2.5 * (style.inches(ax)[1] - 1.2), 1, _MOST_LANES))
    described = np.column_stack([-fleet.data, defender, attacker]).round(9)
    _, rows, counts = np.unique(described, axis=0, return_index=True, return_counts=True)
    shown = np.linspace(0, len(rows) - 1, min(len(rows), most)).round().astype(int)
    floors = -1.2 * np.arange(len(shown))
    reach = 1
    for (name, color), marginals in zip(_SIDES, (defender, attacker), strict=True):
        for floor, chances in zip(floors, marginals[rows[shown]], strict=True):
            at_least = np.cumsum(chances[::-1])[::-1]
            at_least = at_least[at_least > 1e-6]
            reach = max(reach, len(at_least))
            outline = floor + at_least, np.arange(len(at_least) + 1) - 0.5
            look = {"baseline": floor, "color": color}
            ax.stairs(*outline, fill=True, alpha=0.15, **look)
            ax.stairs(*outline, lw=1.3, label=name if floor == 0 else None, **look)
    names = style.device_labels(fleet, rows[shown], style.name_width(ax, 22))
    labels = [
        f"{name}{f' and {count - 1:,} more' if count > 1 else ''}\ndata {number_words(data)}"
        for name, count, data in zip(names, counts[shown], fleet.data[rows[shown]], strict=True)
    ]
    ax.set_yticks(floors + 0.5, labels)
    ax.tick_params(axis="y", length=0)
    ax.hlines(floors, -0.5, reach, color=palette.RULE, lw=0.8)
    scale = style.dress(ax.secondary_yaxis("right"))  # type: ignore[arg-type]
    scale.set_yticks([0, 1], ["0", "100%"])
    ax.set(xlim=(-0.5, reach), ylim=(floors[-1], 1.1), xlabel="CPUs on the device")
    ax.locator_params(axis="x", integer=True)
    style.add_title(ax, "Chance of placing at least so many CPUs")
    return ax


def marginals_size(fleet: Fleet) -> style.Size:
    return 8, max(3.2, 1.5 + 0.6 * min(len(fleet), _MOST_LANES))


def _count_rounds(ax: Axes) -> None:
    ax.set_xlabel("Round")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
    ax.xaxis.set_major_formatter("{x:,.0f}")


def _binned(rows: Floats | Ints, most: int) -> Floats:
    """Means of neighbouring rows, so that at most `most` are left."""
    starts = np.arange(0, len(rows), -(-len(rows) // most))
    return (np.add.reduceat(rows, starts).T / np.diff(starts, append=len(rows))).T
