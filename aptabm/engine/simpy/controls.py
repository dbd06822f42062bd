"""What a user's own SimPy processes work with."""

from collections.abc import Generator
from typing import Any

import simpy

from aptabm.engine.driver import Progress
from aptabm.engine.setup import Batch, Setup
from aptabm.engine.simpy.model import FleetModel, build_model
from aptabm.errors import InputError
from aptabm.rules.outcome import Outcome

_OF_THE_MODEL = ("request_scan", "breach", "launch", "set", "set_link", "observe", "record")


class Controls:
    """One replication, as a study passes it to the user's `setup` function.

    It also has the model's `request_scan`, `breach`, `launch`, `set`, `set_link`, `observe` and
    `record`, and as `rng` a NumPy generator of this replication's own.
    """

    def __init__(self, setup: Setup, batch: Batch, model: type[FleetModel] | None = None) -> None:
        self.model, self._run = build_model(setup, batch, model)
        self.scenario, self.env, self.rng = setup.scenario, self.model.env, self.model.rng

    def __getattr__(self, name: str) -> Any:
        if name not in _OF_THE_MODEL:
            raise AttributeError(f"a simulation has no attribute {name!r}")
        return getattr(self.model, name)

    @property
    def now(self) -> float:
        """The time, in time units."""
        return self.env.now

    def timeout(self, duration: float | str) -> simpy.Timeout:
        """An event to yield. It comes before whatever else the model does at that instant."""
        return self.env.timeout(duration)

    def process(self, generator: Generator[simpy.Event, Any, Any]) -> simpy.Process:
        """Start a SimPy process, as in `simulation.process(audit())`."""
        if not isinstance(generator, Generator):
            raise InputError("process takes a generator: write process(audit()) and use `yield`.")
        return self.env.process(generator)

    def state(self, id: str) -> str:
        """The true state: `safe`, `attacked`, `held` or `offline`."""
        return self.model.device(id).state

    def finish(self, progress: Progress | None = None) -> Outcome:
        """Run on to the horizon, by the model's own steps if it has any."""
        model, run = self.model, self._run
        run.progress = progress or run.progress
        while model.running and type(model).step is not FleetModel.step:
            before = run.env.tick
            model.step()
            if model.running and run.env.tick == before:
                raise InputError(f"{type(model).__name__}.step must call super().step().")
        return run.finish()
