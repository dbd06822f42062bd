"""`run` in the background, so that the view plays on meanwhile."""

from concurrent.futures import CancelledError
from threading import Thread

from aptabm.errors import AptabmError
from aptabm.results.statistics import Estimate
from aptabm.rules.random.streams import Stream
from aptabm.scenario.distributions import Kind
from aptabm.scenario.scenario import Scenario
from aptabm.studies.run.study import run
from aptabm.viz.findings import pool_words


class Estimation(Thread):
    """Estimates a scenario's risk. It starts at once, and gives up once `is_wanted` is False."""

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(daemon=True)
        self.scenario, self.is_wanted = scenario, True
        self.estimate, self.words = Estimate(), "Simulating…"
        # Load the samplers that play needs first: Numba loads one kernel at a time, and this
        # run's would hold them up.
        stream = Stream(int(Kind.EXPONENTIAL), 1.0, 0.0, 0, 0, 0)
        stream.remainder(stream.draw(), 0.5)
        self.start()

    def run(self) -> None:
        try:
            result = run(self.scenario, max_events=0, progress=self._progress)
            metric = "data_at_risk" if self.scenario.fleet.data.any() else "time_compromised"
            # Only the queues explain why more scans can raise the risk.
            self.words = " ".join([result.finding, *pool_words(self.scenario, result.estimates)])
            self.estimate = result.estimates[metric]
        except (AptabmError, CancelledError) as error:
            self.words = str(error)

    def _progress(self, share: float) -> None:
        if not self.is_wanted:
            raise CancelledError
        self.words = f"Simulating… {share:.0%}"
