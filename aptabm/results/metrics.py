"""The metrics. Each is declared once, by its formula on a device's tallies."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.rules.calendars import hours_in_ticks, ticks_open, week_of
from aptabm.rules.state import TALLY
from aptabm.scenario.scenario import Scenario

COUNTS = ("scans", "launches", "breaches", "hops")
RISE = "(rise)"  # in the risk from the first half of a run to the second; not shown as a metric


class Tallies:
    """What some devices added up, as the formulas read it. The last axis is the devices'.

    The tallies are those of single replications, or their means over all. A ratio of two means
    is then a sum over all replications divided by a sum over all replications.
    """

    def __init__(self, scenario: Scenario, rows: Any, tallies: Any) -> None:
        self.scenario, self.rows, self._tallies = scenario, rows, tallies
        self.ticks = scenario.ticks(scenario.horizon) - scenario.ticks(scenario.warmup)
        self.span = self.ticks / scenario.ticks_per_unit

    def __getitem__(self, tally: str) -> Any:
        return self._tallies[tally]

    def field(self, name: str) -> Floats:
        return getattr(self.scenario.fleet, name)[self.rows]

    def time(self, tally: str) -> Floats:
        return self[tally] / self.scenario.ticks_per_unit

    def cost(self, price: str, tally: str) -> Floats:
        """Per time unit."""
        return self.field(price) / self.span * self[tally]

    @cached_property
    def held(self) -> Floats:
        return self["ticks_held"] / self.ticks

    @cached_property
    def offline(self) -> Floats:
        return self["ticks_offline"] / self.ticks

    @cached_property
    def loss(self) -> Floats:
        """Per cycle, so NaN where none was scored."""
        return self["loss"] / self["cycles"]

    @cached_property
    def interval(self) -> Floats:
        return self.time("cycle_ticks") / self["cycles"]


Formula = Callable[[Tallies], Floats]


class Metric(NamedTuple):
    """A device's value is `formula`, over `per` if that is given. NaN stands for undefined."""

    meaning: str
    formula: Formula | None
    # The fleet's value: a mean over devices, that weighted by data, or a sum. With `per`, it is
    # the sum of `formula` over the sum of `per`.
    fleet: Literal["mean", "by data", "sum"] = "mean"
    bounds: tuple[float, float] = (0.0, 1.0)
    per: Formula | None = None
    in_contest: Formula | None = None  # the formula in a Blotto contest
    is_gain: bool = False  # for the defender
    is_total: bool = False  # whether it grows with the length of the run
    # Without one of these fields above 0 it only repeats other metrics, and is not printed.
    needs: tuple[str, ...] = ()
    is_optional: bool = False  # and then it is not even worked out


def _held(t: Tallies) -> Floats:
    return t.held


def _margin(t: Tallies) -> Floats:
    return t["margin"] / t["rounds"]


def _delay(meaning: str, pool: str, ticks: str, count: str) -> Metric:
    metric = Metric(f"mean time {meaning}", lambda t: t.time(ticks), "sum", (0.0, np.inf))
    return metric._replace(per=lambda t: t[count], needs=(pool,), is_optional=True)


def _busy(pool: str, ticks: str) -> Metric:
    def formula(t: Tallies) -> Floats:
        scenario, servers, week = t.scenario, getattr(t.scenario, pool), week_of(t.scenario)
        ends = scenario.ticks(scenario.warmup), scenario.ticks(scenario.horizon)
        hours = ticks_open(hours_in_ticks(servers.hours, week), *ends, week)
        return t[ticks] / (servers.count * float(hours))

    meaning = f"share of their hours for which the {pool} are at work"
    return Metric(meaning, formula, "sum", needs=(pool,), is_optional=True)


_ANY = -np.inf, np.inf
METRICS = {
    "attack_rate": Metric(
        "share of a scan cycle for which the attacker holds the device",
        lambda t: np.where(t["cycles"] > 0, t.loss, t.held),
        in_contest=_held,
    ),
    "time_compromised": Metric(
        "share of time for which the attacker holds the device", _held, in_contest=_held
    ),
    "data_at_risk": Metric(
        "share of time held, weighted by data", _held, "by data", in_contest=_held
    ),
    "time_offline": Metric(
        "share of time offline for scans and restores",
        lambda t: t.offline,
        needs=("scan_downtime", "restore_downtime", "responders"),
    ),
    "defender_utility": Metric(
        "the defender's utility per cycle or round",
        lambda t: 1 - t.loss + t.field("interval_gain") * t.interval,
        "sum",
        _ANY,
        in_contest=lambda t: t.field("data") * _margin(t),
        is_gain=True,
        needs=("interval_gain", "attack_cost"),
    ),
    "attacker_utility": Metric(
        "the attacker's utility per cycle or round",
        lambda t: t.loss - 1 - t.field("attack_cost") * t["cycle_launches"] / t["cycles"],
        "sum",
        _ANY,
        in_contest=lambda t: 0.0 - t.field("data") * _margin(t),
        needs=("interval_gain", "attack_cost"),
    ),
    "defender_benefit": Metric(
        "data kept less the price of scans, per time unit",
        lambda t: t.field("data") * (1 - t.held - t.offline) - t.cost("scan_price", "scans"),
        "sum",
        _ANY,
        is_gain=True,
        needs=("scan_price", "launch_price"),
    ),
    "attacker_benefit": Metric(
        "data held less the price of launches, per time unit",
        lambda t: t.field("data") * t.held - t.cost("launch_price", "launches"),
        "sum",
        _ANY,
        needs=("scan_price", "launch_price"),
    ),
    "dwell_time": Metric(
        "time held per breach",
        lambda t: t.time("ticks_held"),
        "sum",
        (0.0, np.inf),
        per=lambda t: t["breaches"] + t["hops"],
    ),
    "protection_level": Metric(
        "data won less data lost, as a share, per Blotto round",
        None,
        "by data",
        (-1.0, 1.0),
        in_contest=_margin,
        is_gain=True,
    ),
    "data_reached": Metric(
        "share of the data on devices that were held at some time",
        lambda t: t["with_hold"],
        "by data",
    ),
    "damage": Metric(
        "the sum of breach_cost over all breaches and hops",
        lambda t: t["damage"],
        "sum",
        (0.0, np.inf),
        needs=("breach_cost",),
        is_optional=True,
        is_total=True,
    ),
    "scan_delay": _delay(
        "from when a scan is due to its start", "scanners", "ticks_queued", "scans_started"
    ),
    "scanners_busy": _busy("scanners", "ticks_scanning"),
    "response_delay": _delay(
        "from finding a breach to a responder's start",
        "responders",
        "ticks_unanswered",
        "responses",
    ),
    "responders_busy": _busy("responders", "ticks_responding"),
}


_OF_ASSETS = {
    "time_held": Metric("share of time for which the attacker holds the asset", None),
    "chance_held": Metric(
        "chance that the attacker holds the asset at some time", None, is_total=True
    ),
}


def tallies_of(scenario: Scenario) -> list[str]:
    """The tallies that the scenario's metrics and notes can read. The others are not added up."""
    is_needed = {
        "cycle": False,
        "damage": scenario.uses("breach_cost"),
        "launches_blocked": scenario.attacker.traits.aims,
        **dict.fromkeys(("rounds", "margin"), scenario.is_contest),
        **dict.fromkeys(("scans_started", "ticks_queued", "ticks_scanning"), scenario.scanners),
        **dict.fromkeys(("responses", "ticks_unanswered", "ticks_responding"), scenario.responders),
    }
    return [name for name in TALLY.names or () if is_needed.get(name, True)]


def check_own_name(name: object) -> None:
    """Refuse a name that a user's own metric cannot have."""
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise InputError(f"A metric's name is a line of text, not {name!r:.60}.")
    if name in (*METRICS, "replication", RISE) or name.endswith(
        (".time_held", ".chance_held", ".first_held")
    ):
        raise InputError(f"The name {name!r} is taken. Choose another for your own metric.")


def metrics_of(scenario: Scenario) -> dict[str, Metric]:
    """The metrics that a scenario has."""
    return formulas_of(scenario) | asset_metrics(scenario)


def formulas_of(scenario: Scenario) -> dict[str, Metric]:
    """Those that come from devices' tallies, each with the formula that applies."""
    metrics = METRICS
    if scenario.is_contest:
        metrics = {name: each._replace(formula=each.in_contest) for name, each in metrics.items()}
    return {
        name: metric
        for name, metric in metrics.items()
        if metric.formula and (not metric.is_optional or says_something(name, scenario))
    }


def asset_metrics(scenario: Scenario) -> dict[str, Metric]:
    return {
        f"{asset.id}.{name}": metric
        for asset in scenario.assets
        for name, metric in _OF_ASSETS.items()
    }


def rise_of(headline: str) -> Metric:
    return METRICS[headline]._replace(
        formula=lambda t: 4 * t["ticks_held_late"] / t.ticks - 2 * t.held, bounds=(-1.0, 1.0)
    )


def says_something(name: str, scenario: Scenario) -> bool:
    """Whether a metric is worth printing. In the long run, whatever can be reached is."""
    if name == "data_reached" or name.endswith(".chance_held"):
        return not scenario.settling_time
    if name not in METRICS or not METRICS[name].needs or scenario.is_contest:
        return True
    return any(map(scenario.uses, METRICS[name].needs))


@np.errstate(invalid="ignore", divide="ignore")
def device_metrics(tallies: Tallies) -> dict[str, Floats]:
    """Each device's value of the metrics that it has, then its mean interval and counts."""
    columns = {}
    for name, (_, formula, fleet, _, per, *_) in formulas_of(tallies.scenario).items():
        if formula and fleet != "by data":
            values = formula(tallies)
            columns[name] = np.where(per(tallies), values / per(tallies), np.nan) if per else values
    if not tallies.scenario.is_contest:
        columns["mean_interval"] = tallies.interval
    return columns | {name: tallies[name] for name in COUNTS}


@np.errstate(invalid="ignore", divide="ignore")
def fleet_terms(metrics: list[Metric], tallies: Tallies, is_summed: bool = True) -> Floats:
    """Metrics × 2 × …: the numerator and denominator of each, over these devices or one by one.

    A device on which a metric is undefined adds to neither.
    """
    total: Any = partial(np.add.reduce, axis=-1) if is_summed else np.asarray
    data, shape = tallies.field("data"), tallies.held.shape
    terms = np.empty((len(metrics), 2, *(shape[:-1] if is_summed else shape)))
    terms[:, 1], all_data = len(data) if is_summed else 1, total(data)

    def values_of(metric: Metric) -> Floats:
        assert metric.formula
        values = metric.formula(tallies)
        return values * data if metric.fleet == "by data" else values

    for place, metric in enumerate(metrics):
        terms[place, 0] = total(values_of(metric))
        if metric.per or metric.fleet == "by data":
            terms[place, 1] = total(metric.per(tallies)) if metric.per else all_data
    # Only metrics per cycle or round can be undefined, and they seldom are.
    for place in set(np.isnan(terms[:, 0]).nonzero()[0].tolist()):
        is_defined = ~np.isnan(values := values_of(metrics[place]))
        weights = data if metrics[place].fleet == "by data" else 1.0
        terms[place] = total(np.where(is_defined, values, 0.0)), total(is_defined * weights)
    return terms


@np.errstate(invalid="ignore", divide="ignore")
def fleet_values(metrics: list[Metric], sums: Floats) -> Floats:
    """Metrics × …, from the sums of `fleet_terms` over the devices."""
    is_sum = np.array([metric.fleet == "sum" and not metric.per for metric in metrics])
    above, below = sums[:, 0].T, sums[:, 1].T
    return np.where(below > 0, above / np.where(is_sum, 1.0, below), np.nan).T
