"""Each replication's own metrics: their percentiles, and the bad runs among them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from aptabm.arrays import Floats
from aptabm.results.statistics import CONFIDENCE

PERCENTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99}
MAX_ROWS, MAX_CELLS = 100_000, 5_000_000
# Bad runs dominate where this share of the risk falls in at most this share of the replications.
_MOST_OF_THE_RISK, _FEW_RUNS = 0.9, 0.25


class Outcomes:
    """A row for each of the first replications, as many as fit."""

    def __init__(self, names: list[str], cells: int = MAX_CELLS) -> None:
        self._names, self._room = names, min(MAX_ROWS, cells // len(names))
        self._blocks: list[Floats] = []
        self._recorded: list[Mapping[str, float]] = []
        self._cells, self._own_names = cells, set[str]()

    def add(self, values: Floats) -> None:
        """Take in a row for each name, and a column for each replication."""
        if self._room:
            self._blocks.append(values[:, : self._room].copy())
            self._room -= self._blocks[-1].shape[1]

    def add_recorded(self, recorded: Mapping[str, float]) -> None:
        """Take in the user's own metrics of the replication that is added next."""
        if not self._room:
            return
        self._own_names.update(recorded)
        rows = len(self._recorded)
        if rows and (rows + 1) * (len(self._names) + len(self._own_names)) > self._cells:
            self._room = 0
        else:
            self._recorded.append(recorded)

    def columns(self) -> dict[str, Floats]:
        self._blocks = [np.concatenate(self._blocks, axis=1)]
        columns = dict(zip(self._names, self._blocks[0], strict=True))
        for name in dict.fromkeys(name for row in self._recorded for name in row):
            columns[name] = np.array([row.get(name, np.nan) for row in self._recorded])
        return columns


def percentiles(columns: Floats) -> Floats:
    """Each row's PERCENTILES, leaving out NaN. They interpolate, as NumPy's do."""
    ordered = np.sort(columns, axis=1)
    last = np.maximum((~np.isnan(ordered)).sum(axis=1, keepdims=True) - 1, 0)
    rows, places = np.arange(len(ordered))[:, None], last * np.array([*PERCENTILES.values()])
    low, high = ordered[rows, places.astype(int)], ordered[rows, np.ceil(places).astype(int)]
    return low + (high - low) * (places % 1)


def percentile_interval(values: Floats, share: float, bounds: tuple[float, float]) -> list[float]:
    """A 95% interval from order statistics. Too few values leave an end at the metric's bound."""
    from scipy.special import bdtr  # scipy.stats takes most of a second to import

    ordered = np.concatenate([bounds[:1], np.sort(values[~np.isnan(values)]), bounds[1:]])
    count, tail = len(ordered) - 2, (1 - CONFIDENCE) / 2
    low, high = bdtr(np.arange(count + 1), count, share).searchsorted([tail, 1 - tail])
    return ordered[[low, high + 1]].tolist()


def chance_interval(hits: int, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval."""
    from scipy.special import betaincinv

    tail = (1 - CONFIDENCE) / 2
    low = betaincinv(hits, trials - hits + 1, tail) if hits else 0.0
    return float(low), float(betaincinv(hits + 1, trials - hits, 1 - tail) if hits < trials else 1)


class BadRuns(NamedTuple):
    """The few replications that carry most of the risk: those with `metric` at least `size`."""

    metric: str
    size: float
    hits: int
    trials: int
    example: int  # a typical one


def bad_runs(columns: Mapping[str, Floats]) -> BadRuns | None:
    risk = columns.get("data_at_risk", np.zeros(0))
    if len(risk) < 10 or not risk.sum() > 0:
        return None
    ranked = np.argsort(-risk, kind="stable")
    worst = ranked[: np.searchsorted(risk[ranked].cumsum(), _MOST_OF_THE_RISK * risk.sum()) + 1]
    for metric in ("data_reached", "data_at_risk"):
        if metric not in columns:
            continue
        size = _rounded_down(float(np.quantile(columns[metric][worst], 0.2, method="lower")))
        hits = int((columns[metric] >= size).sum())
        if max(hits, len(worst)) <= _FEW_RUNS * len(risk):
            return BadRuns(metric, size, hits, len(risk), int(worst[len(worst) // 2]))
    return None


def run_that_lost_an_asset(columns: Mapping[str, Floats], assets: list[str]) -> int | None:
    """A typical one of the replications that lost the first of these that few lost."""
    for asset in assets:
        lost = np.flatnonzero(columns[f"{asset}.chance_held"])
        if 0 < len(lost) <= _FEW_RUNS * len(held := columns[f"{asset}.time_held"]):
            return int(lost[np.argsort(held[lost], kind="stable")[len(lost) // 2]])
    return None


def typical_run(risk: Floats) -> int | None:
    """The replication nearest the mean, if the first is off it by more than a factor of 3."""
    if not len(risk) or (mean := risk.mean()) / 3 <= risk[0] <= 3 * mean:
        return None
    return int(abs(risk - mean).argmin()) or None


def _rounded_down(share: float) -> float:
    """To two digits."""
    scale = 10.0 ** (1 - np.floor(np.log10(share)))
    return float(np.floor(share * scale) / scale)
