"""One live replication, to pause, watch and steer."""

from aptabm.engine.simpy.controls import Controls
from aptabm.engine.simpy.model import FleetModel
from aptabm.errors import InputError
from aptabm.results.accumulator import Accumulator
from aptabm.results.history import History
from aptabm.rules.events import END, moment
from aptabm.scenario.scenario import Source, as_scenario
from aptabm.studies.choices import with_classes
from aptabm.studies.execution import Job
from aptabm.studies.inputs import Extension
from aptabm.studies.run.conclusion import conclude
from aptabm.studies.run.result import Result


class Simulation(Controls):
    """One replication on the SimPy engine. Left alone, it gives the events of `run`.

    Args:
        scenario: A `Scenario`, a path, or the name of a bundled one.
        replication: Which one to play, from 0.
        model: A subclass of `FleetModel`.

    Example:
        >>> simulation = aptabm.Simulation("quickstart")
        >>> simulation.advance("1w")
        >>> simulation.breach("orders")
        >>> simulation.run().metrics
    """

    def __init__(
        self, scenario: Source, replication: int = 0, *, model: type[FleetModel] | None = None
    ) -> None:
        self._job = Job(with_classes(as_scenario(scenario)), "simpy", Extension(model=model))
        self._result: Result | None = None
        super().__init__(self._job.setup, self._job.setup.whole(replication, timeline=True), model)

    def advance(self, until: float | str) -> None:
        """Run up to this time, its scans included, and pause."""
        tick = self.scenario.ticks(self.scenario.duration(until))
        if tick < self.env.tick:
            raise InputError(f"The simulation is at time {self.now:g}, already past {until}.")
        self._run.advance(moment(min(tick, self._job.setup.horizon), END))

    def run(self) -> Result:
        """Run on to the horizon."""
        if self._result is None:
            outcome = self.finish()
            run = Accumulator(self._job.possible)
            history = History(self.scenario, replication=self.model.replication)
            run.add(outcome)
            history.add(outcome)
            self._result = Result(**conclude(self._job, run, history))
        return self._result
