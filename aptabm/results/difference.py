"""One run less another, replication by replication, so that the luck that they share cancels."""

from collections.abc import Mapping

import numpy as np

from aptabm.arrays import Floats
from aptabm.results.metrics import METRICS, RISE, Metric
from aptabm.results.recorded import Recorded
from aptabm.results.statistics import Estimate, Moments, estimate, scarcity
from aptabm.results.summary import Summary


class Difference:
    """Of the metrics that both runs have. Unless they `may_differ`, nothing is left unseen."""

    def __init__(
        self, first: Mapping[str, Metric], second: Mapping[str, Metric], may_differ: bool
    ) -> None:
        self._shared = {
            name: each for name, each in first.items() if name in second and name != RISE
        }
        places = ({name: place for place, name in enumerate(side)} for side in (first, second))
        self._places = [[side[name] for name in self._shared] for side in places]
        self._may_differ, self._replications = may_differ, 0
        self._moments, self._recorded = Moments(len(self._shared), 4), Recorded()
        self._unequal = np.zeros(len(self._shared))

    def add(self, first: Floats, second: Floats) -> None:
        """Take in what `Accumulator.add` returned for the same block of replications."""
        first, second = first[self._places[0]], second[self._places[1]]
        self._moments.add_block(np.concatenate([first - second, second], axis=1))
        self._unequal += (first != second).any(axis=1).sum(axis=1)
        self._replications += first.shape[2]

    def add_recorded(self, first: Mapping[str, float], second: Mapping[str, float]) -> None:
        """Take in the user's own metrics of one replication."""
        self._recorded.add({name: first[name] - second[name] for name in first if name in second})

    def estimates(self, first: Summary, second: Summary) -> dict[str, Estimate]:
        one, other = self._places
        slopes = np.hstack([first.slopes[one], first.slopes[one] - second.slopes[other]])
        stderrs, counts = self._moments.stderrs(slopes)
        unseen = np.maximum(first.unseen[one], second.unseen[other, ::-1])
        # Two runs may see plenty, and yet differ only in what is rare.
        if (rare := scarcity(self._unequal, self._replications)).any():
            rare *= np.maximum(first.one_hold[one], second.one_hold[other])
            unseen = np.maximum(unseen, rare[:, None])
        means, unseen = first.values[one] - second.values[other], unseen * self._may_differ
        found = dict.fromkeys(METRICS, Estimate())
        for place, (name, metric) in enumerate(self._shared.items()):
            widest = metric.bounds[1] - metric.bounds[0]
            row = means.item(place), stderrs.item(place), counts.item(place)
            found[name] = estimate(*row, unseen[place].tolist(), (-widest, widest))
        return found | self._recorded.estimates(is_signed=True)
