"""A rough model of any fleet's risk against its rates of scans, and the rates that it favours.

Each device is held independently of its neighbours, with odds of (outside + hops) / recovery.
That overstates spread on small networks and knows nothing of scans in step, so its optimum is a
proposal for a simulation to judge.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from aptabm.arrays import Floats, Ints
from aptabm.scenario.distributions import Distributions, Kind
from aptabm.scenario.resolved import EVERY_SCAN, Links
from aptabm.scenario.scenario import Scenario
from aptabm.theory.distributions.laws import Law, limits_allowed
from aptabm.theory.game.replies import deterring_intervals
from aptabm.theory.planning.knapsack import priced_choices
from aptabm.theory.renewal.longrun import long_run
from aptabm.theory.renewal.play import Play, play_of

_STEPS, _SWEEPS = 30, 50
_MOST_ODDS = 1e9
_CUT_WORK, _MOST_CUTS, _CUTS_PROPOSED = 200_000, 1000, 16  # the first is in arcs × cuts tried

Cut = tuple[int, ...]  # ascending rows of the links


class MeanField:
    """Devices choose among `levels`, which are ascending rates of scans. `span` may be infinite."""

    @limits_allowed
    def __init__(self, scenario: Scenario, levels: Floats, span: float) -> None:
        fleet, count = scenario.fleet, len(scenario.fleet)
        self.levels, self.weights = levels, fleet.data / fleet.data.sum()
        self.links = usual_links(scenario)
        source, target, rate = self.links.arcs()
        self.hops = csr_array((rate, (target, source)), (count, count))
        # A breach at a random moment lasts half an interval, and a whole one for each missed scan.
        cleaning = levels / (1 / fleet.detection[:, None] - 0.5)
        # The end of the run cuts it short too, after half the span on average.
        self.recovery = np.maximum(cleaning + 2 / span, levels[-1] / _MOST_ODDS)

        play = _play_as_scripted(scenario)
        held = _held_alone(scenario, play, levels)
        attacks = 1 / (play.wait.mean + play.duration.mean)[:, None]
        outside = np.where(np.isnan(held), attacks, held / (1 - held) * cleaning)
        for step in scenario.script:
            if step.do == "breach" and step.at < scenario.horizon:
                outside[step.devices] += 1 / scenario.horizon
        self.outside = np.fmin(outside / self.recovery, _MOST_ODDS)

    def best_rates(self, budget: float, hop_share: float) -> Floats:
        """Rates that add up to at most `budget`, with hops slowed to `hop_share` of their rate.

        Each step prices a device by the data that falls through it, lets all devices answer to one
        price of scans, and moves part of the way there.
        """
        hops, count = self.hops * hop_share, len(self.weights)
        if not hops.count_nonzero():
            return self._cheapest(self.weights[:, None] * _share(self.outside), budget)
        back = hops.T.tocsr()
        rates, held, worth = np.full(count, budget / count), np.ones(count), self.weights
        best, least_risk = rates, np.inf
        for step in range(_STEPS):
            outside, recovery = self._at(rates, self.outside), self._at(rates, self.recovery)
            for _ in range(_SWEEPS):
                held = _share(outside + hops @ held / recovery)
                # Capped, because it diverges at the threshold of an epidemic.
                worth = np.minimum(self.weights + back @ (worth * (1 - held) ** 2 / recovery), 1e6)
            if (risk := self.weights @ held) < least_risk:
                best, least_risk = rates, risk
            shares = _share(self.outside + (hops @ held)[:, None] / self.recovery)
            answer = self._cheapest(worth[:, None] * shares, budget)
            rates = rates + (answer - rates) * 2 / (step + 4)
        # What is left of the even start would only be an absurdly long interval.
        return np.where(best < self.levels[1], self.levels[0], best)

    def best_cuts(self, rates: Floats, count: int, hop_share: float) -> list[Cut]:
        """Sets of up to `count` links whose closing leaves least risk, best first.

        A beam search: each step extends the best sets by the links on which their risk hangs most.
        """
        source, target, rate = self.links.both_ways()
        outside, recovery = (self._at(rates, t)[:, None] for t in (self.outside, self.recovery))
        arcs, shape = np.arange(len(rate)), (len(rates), len(rate))
        into, out_of = (csr_array((rate * hop_share, (e, arcs)), shape) for e in (target, source))
        room = int(np.clip(_CUT_WORK // (len(rate) * min(count, 20)), 4, _MOST_CUTS))
        width = max(int(room**0.5), room // len(self.links))
        cuts: list[Cut] = [()]
        while True:
            is_open = np.tile((self.links.hop_rate > 0)[:, None], len(cuts))
            for column, cut in enumerate(cuts):
                is_open[list(cut), column] = False
            is_open = np.tile(is_open, (len(rate) // len(self.links), 1))
            held = np.zeros((len(rates), len(cuts)))  # so that what no breach reaches stays safe
            for _ in range(_SWEEPS):
                held = _share(outside + into @ (is_open * held[source]) / recovery)
            best = np.argsort(self.weights @ held, kind="stable")[: width if count else None]
            cuts, held, is_open = [cuts[i] for i in best], held[:, best], is_open[:, best]
            if not count:
                return cuts[:_CUTS_PROPOSED]
            worth, slope = np.zeros(held.shape), (1 - held) ** 2 / recovery
            for _ in range(_SWEEPS):
                onward = out_of @ (is_open * (worth * slope)[target])
                worth = np.minimum(self.weights[:, None] + onward, 1e6)
            gains = is_open * rate[:, None] * held[source] * (worth * slope)[target]
            gains = gains.reshape(-1, len(self.links), len(cuts)).sum(axis=0)
            sure, longer = count // 10, []  # a large cut takes its clearest links together
            for cut, gain in zip(cuts, gains.T, strict=True):
                links = np.argsort(-gain, kind="stable")[: np.count_nonzero(gain)].tolist()
                cut += tuple(links[:sure])
                longer += [(*cut, link) for link in links[sure:][: room // len(cuts)]] or [cut]
            cuts = list(dict.fromkeys(tuple(sorted(cut)) for cut in longer))
            count -= sure + 1

    @limits_allowed
    def _at(self, rates: Floats, table: Floats) -> Floats:
        """Each device's entry at its rate, between the two nearest levels."""
        place = np.interp(rates, self.levels, np.arange(len(self.levels)))
        below: Ints = np.minimum(place.astype(int), len(self.levels) - 2)
        rows, part = np.arange(len(rates)), place - below
        # At a level itself, the other one's 0/0 counts for nothing.
        return 1 / np.nansum([(1 - part) / table[rows, below], part / table[rows, below + 1]], 0)

    def _cheapest(self, risks: Floats, budget: float) -> Floats:
        """Each device's best level, at the lowest price of scans that keeps within the budget."""
        rates = np.broadcast_to(self.levels, risks.shape)
        return self.levels[priced_choices(risks, rates, budget, span=45, bisections=20)[0]]


def usual_links(scenario: Scenario) -> Links:
    """With each `hop_rate` averaged over the measured time, as the script changes it.

    Aimed launches count as hops.
    """
    aims = scenario.spreading_links.hop_rate - scenario.widest_links.hop_rate
    rates = scenario.links.hop_rate + aims * ~scenario.closed_links
    total, since = np.zeros(len(rates)), np.full(len(rates), scenario.warmup)
    for step in scenario.script:
        if (rows := step.links) is not None:
            now = max(step.at, scenario.warmup)
            total[rows] += rates[rows] * (now - since[rows])
            rates[rows], since[rows] = step.hop_rate + aims[rows] * (step.hop_rate > 0), now
    total = total + rates * (scenario.horizon - since)
    return replace(scenario.links, hop_rate=total / (scenario.horizon - scenario.warmup))


def _share(odds: Floats) -> Floats:
    return odds / (1 + odds)


def _play_as_scripted(scenario: Scenario) -> Play:
    """With the quickest waits and durations that the script brings, and no wait for a learner."""
    play, quickest = play_of(scenario), {}
    for name in "attack_wait", "attack_duration":
        column = getattr(scenario.fleet, name)
        for step in scenario.script:
            if name in step.set and step.at < scenario.horizon:
                new = Distributions.of([step.set[name]])  # type: ignore[list-item]
                rows = step.devices[column.mean[step.devices] > new.mean[0]]
                column = column.put(rows, new.take(np.zeros(len(rows), int)))
        quickest[name] = Law.of(column)
    is_scheduled = scenario.attacker.traits.scheduled
    wait = quickest["attack_wait"] if is_scheduled else Law.certain(np.zeros(len(play)))
    return replace(play, wait=wait, duration=quickest["attack_duration"])


def _held_alone(scenario: Scenario, play: Play, levels: Floats) -> Floats:
    """Devices × levels: the long-run share of time held without hops; NaN where it is unknown."""
    # An exponential wait has a closed form under every sight, so it stands in where others do not.
    vague = play.is_flipit | (play.spans_scans & play.wait.continuous)
    kind = np.where(vague, np.int8(Kind.EXPONENTIAL), play.wait.kind)
    wait = replace(play.wait, kind=kind, first=np.where(vague, play.wait.mean, play.wait.first))
    play = replace(play, wait=wait, sees=np.where(vague, EVERY_SCAN, play.sees))
    rows, index = play.distinct()
    pairs = play.take(np.repeat(rows, len(levels)))
    pairs = replace(pairs, interval=Law.certain(np.tile(1 / levels, len(rows))))
    held = long_run(pairs, np.full(len(pairs), True))[0].held.reshape(len(rows), -1)[index]
    if scenario.attacker.traits.replies:
        held[1 / levels <= deterring_intervals(scenario.fleet, scenario.attacker)[:, None]] = 0
    return held
